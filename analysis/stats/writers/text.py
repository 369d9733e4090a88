import re

CONTROL_CHARACTERS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\ufffe\uffff]")
NARROWEST, WIDEST = 4, 34


def printable(text: str) -> str:
    """Without the control characters that XML and TeX refuse."""
    return CONTROL_CHARACTERS.sub("", text)


def column_widths(headings: list[str], rows: list[list[str]]) -> list[int]:
    """In characters. Headings and long text wrap; numbers and a heading's words, which are bold, do not."""
    return [
        min(max(NARROWEST, *(len(word) * 6 // 5 + 1 for word in heading.split()), *map(len, cells)), WIDEST)
        for heading, *cells in zip(headings, *rows, strict=True)
    ]
