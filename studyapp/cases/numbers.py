"""Numbers as spreadsheets in different countries write them."""

import math
import re
import unicodedata
from collections.abc import Callable, Iterable

PLAIN = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?", re.ASCII)
EITHER_WAY = re.compile(r"[+-]?[1-9]\d{0,2}([.,])\d{3}")  # 1,234 is a thousand or so, or one and a bit
GROUPED = re.compile(r"[+-]?[1-9]\d{0,2}([., '’])\d{3}(\1\d{3})*(?!\1)([.,]\d+)?")
FRACTION = re.compile(r"[+-]?\d*([.,])\d+%?")


def decimal_mark(cells: Iterable[str]) -> str | None:
    """The mark that a table's unambiguous numbers use, if they agree."""
    marks = {
        found[1] for cell in cells if (found := FRACTION.fullmatch(cell)) and not EITHER_WAY.fullmatch(cell)
    }
    return marks.pop() if len(marks) == 1 else None


def parse_number(cell: str, table_mark: Callable[[], str | None]) -> float:
    """`table_mark` is asked only when the cell alone cannot say what its comma or point means."""
    cell = unicodedata.normalize("NFKC", cell)  # full-width digits, and spaces that do not break
    text = cell.replace("−", "-").removesuffix("%").rstrip()
    if found := EITHER_WAY.fullmatch(text):
        mark, usual = found[1], table_mark()
        if (mark, usual) == (",", "."):
            text = text.replace(",", "")
        elif (mark, usual) in ((",", None), (".", ",")):
            whole, fraction = text.split(mark)
            raise ValueError(
                f'is "{cell}", which could mean {whole}{fraction} or a little over {whole}; '
                "write the table's numbers in one way, without thousands separators"
            )
    elif found := GROUPED.fullmatch(text):
        text = text.replace(found[1], "")
    text = text.replace(",", ".")
    if not PLAIN.fullmatch(text) or not math.isfinite(number := float(text)):
        raise ValueError(f'is "{cell}", which is not a number')
    return number / 100 if cell.endswith("%") else number
