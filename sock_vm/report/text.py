"""Text from a guest or a model, made safe to print."""


def plain(text: str, limit: int = 500) -> str:
    """One line of at most `limit` characters that a terminal shows and does not obey.

    Whatever is not printable (controls, newlines, bidi and other format characters, lone surrogates) is spelled
    out as Python would, and "..." marks a cut. Brackets are left alone, so give the result to rich only as `Text`.
    """
    shown = "".join(char if char.isprintable() else ascii(char)[1:-1] for char in text[: limit + 1])
    return shown if len(shown) <= limit else f"{shown[: max(0, limit - 3)]}..."[:limit]
