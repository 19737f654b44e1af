import pytest

from sock_vm.capture import selection
from sock_vm.evidence.snapshot import File

TOKEN = b"0123456789abcdef"


def entry(path, content=b"", kind="file"):
    return File(path, kind, size=len(content)), lambda limit: content[:limit]


def select(*entries, token=TOKEN):
    gaps = []
    return {file.path: file.content for file in selection.select(entries, token, gaps)}, gaps


def test_small_files_and_links_keep_their_bytes_in_order_of_path():
    kept, gaps = select(entry("/c", b"/b", "link"), entry("/b", b"text"), entry("/a"), entry("/d", b"x", "other"))
    assert (list(kept.items()), gaps) == ([("/a", b""), ("/b", b"text"), ("/c", b"/b"), ("/d", None)], [])


@pytest.mark.parametrize("token", [TOKEN, b""])
def test_a_large_ordinary_file_is_listed_without_its_bytes_or_a_gap(token):
    assert select(entry("/a", bytes(selection.MAX_OTHER_CONTENT + 1)), token=token) == ({"/a": None}, [])


@pytest.mark.parametrize(
    "path", ["/etc/cron.d/a", "/var/spool/cron/crontabs/a", "/opt/a.timer", "/a.service.d/b.conf", "/a\nb/c.timer"]
)
def test_a_schedule_is_kept_past_the_limit_for_other_files(path):
    content = bytes(selection.MAX_CONTENT)
    assert select(entry(path, content)) == ({path: content}, [])


@pytest.mark.parametrize("path", ["/a.py", "/etc/crontab"])
def test_a_copy_or_schedule_that_is_too_large_is_a_gap(path):
    kept, [gap] = select(entry(path, TOKEN + bytes(selection.MAX_CONTENT)))
    assert kept == {path: None}
    assert "too large" in gap


def test_too_many_copies_are_a_gap():
    content = TOKEN.ljust(selection.MAX_CONTENT)
    kept, gaps = select(*(entry(f"/{number}", content) for number in range(20)))
    assert (sum(len(content or b"") for content in kept.values()), len(gaps)) == (selection.MAX_KEPT, 1)


def test_larger_files_do_not_crowd_out_a_link_or_a_short_script():
    archive = (entry(f"/lib/{number}", bytes(selection.MAX_OTHER_CONTENT)) for number in range(20))
    kept, _ = select(*archive, entry("/link", b"/run", "link"), entry("/script", b"systemctl start a"))
    assert (kept["/link"], kept["/script"]) == (b"/run", b"systemctl start a")
    assert sum(len(content or b"") for content in kept.values()) <= selection.MAX_OTHER_KEPT


def test_a_flood_hides_neither_a_copy_nor_the_folder_above_it():
    flood = (entry(f"/a/b/{number}") for number in range(selection.MAX_FILES))
    kept, gaps = select(*flood, entry("/z/y/x/copy", TOKEN), entry("/z", kind="folder"))
    assert (len(kept), kept["/z/y/x/copy"], "/z" in kept) == (selection.MAX_FILES, TOKEN, True)
    assert gaps == ["20002 files changed, and only 20000 are listed."]


def test_long_paths_are_bounded_too():
    kept, gaps = select(*(entry(f"/{number:04000}") for number in range(3000)))
    assert sum(map(len, kept)) <= selection.MAX_PATH_BYTES
    assert len(gaps) == 1


def test_files_past_the_limit_of_the_search_are_a_gap(monkeypatch):
    monkeypatch.setattr(selection, "MAX_SEARCHED", 10)
    _, [gap] = select(entry("/a", bytes(10)), entry("/b", TOKEN))
    assert "were searched" in gap
