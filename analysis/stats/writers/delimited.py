"""CSV that a spreadsheet opens without running anything. Light enough for the web process."""

import csv
import io
import itertools
import re
from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from analysis.stats.tables import Table

FORMULA = re.compile(r"[\t\r]|\s*[=+\-@](?!\d*\.?\d+\Z)")
ROWS_AT_ONCE = 2000


def inert(value: Any) -> Any:
    """Put an apostrophe before text that a spreadsheet would run as a formula."""
    return "'" + value if isinstance(value, str) and FORMULA.match(value) else value


def csv_chunks(rows: Iterable[Iterable[Any]]) -> Iterator[bytes]:
    """UTF-8, behind the byte-order mark without which Excel garbles accents."""
    remaining, encoding = iter(rows), "utf-8-sig"
    while batch := list(itertools.islice(remaining, ROWS_AT_ONCE)):
        text = io.StringIO()
        csv.writer(text).writerows(map(inert, row) for row in batch)
        yield text.getvalue().encode(encoding)
        encoding = "utf-8"


def write(tables: "Sequence[Table]") -> bytes:
    rows: list[list[Any]] = []
    for table in tables:
        if len(tables) > 1:
            rows += [[], [table.title]] if rows else [[table.title]]
        # Values are proportions here, where a printed table has percentage points.
        headings = [str(name).replace(", points", ", as a proportion") for name in table.frame.columns]
        rows += [headings, *(list(row.values()) for row in table.records())]
        if below := [*map(list, table.footer), *([note] for note in table.notes)]:
            rows += [[], *below]
    return b"".join(csv_chunks(rows))
