import random
import subprocess
import sys
import unicodedata

from sock_vm.text import plain


def test_ordinary_text_is_left_alone():
    assert plain("café 日本語 [bold] <b> 'a' \\n") == "café 日本語 [bold] <b> 'a' \\n"


def test_fault_26_controls_bidi_and_surrogates_are_spelled_out():
    assert plain("\x1b[2J\0\r\n\x9b\u202e\ud800\u2028") == r"\x1b[2J\x00\r\n\x9b\u202e\ud800\u2028"


def test_only_text_past_the_limit_is_cut():
    assert (plain("abcdef", 6), plain("abcdefg", 6)) == ("abcdef", "abc...")


def test_any_text_comes_out_bounded_and_inert():
    rng = random.Random(5)
    for _ in range(1000):
        text = "".join(chr(rng.randrange(rng.choice([0xA0, 0x2100, 0x110000]))) for _ in range(rng.randint(0, 40)))
        limit = rng.randint(0, 200)
        shown = plain(text, limit)
        assert len(shown) <= limit
        assert not {unicodedata.category(char) for char in shown} & {"Cc", "Cf", "Cs", "Zl", "Zp"}
        assert plain(shown, limit) == shown


def test_imports_no_library():
    code = "import sys, sock_vm.text; print({'rich', 'msgspec'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"
