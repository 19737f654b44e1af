"""Text from a guest or a model, made safe to print."""


def plain(text: str, limit: int = 500) -> str:
    """One line of at most `limit` characters that a terminal shows and does not obey.

    Whatever is not printable (controls, newlines, bidi and other format characters, lone surrogates) is spelled
    out as Python would, and "..." marks a cut. Brackets are left alone, so give the result to rich only as `Text`.
    """
    shown = spelled(text[: limit + 1])
    return shown if len(shown) <= limit else f"{shown[: max(0, limit - 3)]}..."[:limit]


def spelled(text: str, keep: str = "") -> str:
    """All of `text`, with whatever is not printable spelled out, except for the characters in `keep`."""
    if text.isprintable():
        return text
    hidden = {ord(char): ascii(char)[1:-1] for char in set(text) if not char.isprintable() and char not in keep}
    return text.translate(hidden) if hidden else text


def counted(count: int, one: str, many: str = "") -> str:
    return f"{count} {one if count == 1 else many or f'{one}s'}"


def plain_lines(text: str) -> str:
    """Many lines that a terminal shows and does not obey, with nothing cut."""
    return spelled(text, keep="\n\t")
