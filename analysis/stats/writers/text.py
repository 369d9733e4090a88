import re

CONTROL_CHARACTERS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\ufffe\uffff]")
NARROWEST, WIDEST = 4, 34


def printable(text: str) -> str:
    """Without the control characters that XML and TeX refuse."""
    return CONTROL_CHARACTERS.sub("", text)


def column_widths(headings: list[str], rows: list[list[str]]) -> list[int]:
    """In characters. Headings and long text wrap; numbers do not."""
    return [
        min(max(NARROWEST, *map(len, heading.split()), *map(len, cells)), WIDEST)
        for heading, *cells in zip(headings, *rows, strict=True)
    ]
