"""The one reader of users' CSV and XLSX tables. No Django here."""

import csv
import datetime
import functools
import io
import itertools
import math
import re
import unicodedata
import warnings
import zipfile
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from studyapp.cases.numbers import decimal_mark, parse_number
from studyapp.common.errors import Refusal

if TYPE_CHECKING:
    import pandas as pd

MAX_BYTES = 300_000_000
SUFFIXES = (".csv", ".tsv", ".xlsx", ".xls", ".ods")  # the last two only so as to say how to save them
MISSING = {"", "na", "n/a", "#n/a", "nan", "null", "-", "."}
SEPARATORS = ",;\t|"
HEADER_WITHIN = 30  # rows with something in them

NumberedRows = list[tuple[int, list[str]]]


def key(text: str) -> str:
    """What two spellings of a heading or label share: "Patient ID", "patient_id" and "patientId" agree."""
    return re.sub(r"[\s_.:/-]+", "", unicodedata.normalize("NFKC", text).casefold())


def is_spreadsheet_error(cell: str) -> bool:
    return bool(re.fullmatch(r"#[A-Z/0]+[!?]", cell))


def is_missing(cell: str) -> bool:
    return cell.lower() in MISSING


@dataclass(frozen=True)
class Table:
    """Cells are text without surrounding space. Every row is as long as `columns`."""

    name: str
    columns: list[str]
    rows: list[list[str]]
    row_numbers: list[int]  # as a spreadsheet shows them

    def find(self, *names: str) -> str | None:
        """The heading, as typed, of the first of `names` that the table has in any spelling."""
        headings = {key(column): column for column in self.columns}
        return next((headings[key(name)] for name in names if key(name) in headings), None)

    def cells(self, heading: str) -> list[str]:
        index = self.columns.index(heading)
        return [row[index] for row in self.rows]

    def records(self) -> Iterator[tuple[int, dict[str, str]]]:
        for number, row in zip(self.row_numbers, self.rows, strict=True):
            yield number, dict(zip(self.columns, row, strict=True))

    def where(self, row_number: int) -> str:
        return f"{self.name}, row {row_number}"

    def number(self, cell: str) -> float | None:
        """None for a missing value. The ValueError for anything else reads on from the column's name."""
        return None if is_missing(cell) else parse_number(cell, lambda: self._decimal_mark)

    def frame(self, *, numeric: Iterable[str] = ()) -> "pd.DataFrame":
        """Indexed by row number. The `numeric` columns are floats; the rest are text. Empty is NaN."""
        import pandas as pd

        problems = []
        values: dict[str, Any] = {}
        numeric = set(numeric)
        for column, cells in zip(self.columns, zip(*self.rows, strict=True), strict=True):
            if column not in numeric:
                values[column] = [cell or math.nan for cell in cells]
                continue
            numbers = []
            for row_number, cell in zip(self.row_numbers, cells, strict=True):
                try:
                    numbers.append(self.number(cell))
                except ValueError as error:
                    problems.append(f"{self.where(row_number)}: {column} {error}.")
            values[column] = pd.Series(numbers, dtype=float).to_numpy()
        if problems:
            raise Refusal(f"{self.name} has values that cannot be read as numbers.", problems)
        return pd.DataFrame(values, index=pd.Index(self.row_numbers, name="row"))

    @functools.cached_property
    def _decimal_mark(self) -> str | None:
        return decimal_mark(set(itertools.chain.from_iterable(self.rows)))


def read_table(source: Path | bytes, *, name: str = "", expected: Collection[str] = ()) -> Table:
    """Read a CSV or XLSX file as people save it, or raise Refusal.

    `expected` holds headings that the table is likely to have. They tell the header from a title above it,
    and the right sheet from the others.
    """
    name = name or (source.name if isinstance(source, Path) else "The table")
    data = _read_bytes(source, name)
    wanted = {key(heading) for heading in expected}
    if data.startswith(b"\xd0\xcf\x11\xe0"):
        raise Refusal(f"{name} is an old or password-protected Excel file. Save it as .xlsx or CSV UTF-8.")
    sheets = (
        _xlsx_sheets(data, name) if data.startswith(b"PK\x03\x04") else {"": _csv_rows(data, name, wanted)}
    )
    sheets = {title: rows[_header_index(rows, wanted) :] for title, rows in sheets.items() if rows}
    if not sheets:
        raise Refusal(f"{name} is empty.")
    return _table(name, _only_sheet(name, sheets, wanted))


def _only_sheet(name: str, sheets: dict[str, NumberedRows], wanted: set[str]) -> NumberedRows:
    """The one with the most expected headings. Another like it would be rows lost."""

    def kind(rows: NumberedRows) -> set[str]:
        headings = set(map(key, rows[0][1])) - {""}
        return headings & wanted if len(headings & wanted) > 1 else headings

    best = max(sheets.values(), key=lambda rows: (_matches(rows[0][1], wanted), len(rows) > 1))
    alike = [f'"{title}"' for title, rows in sheets.items() if len(rows) > 1 and kind(rows) == kind(best)]
    if len(alike) > 1:
        raise Refusal(
            f"{name} has the same headings on the sheets {', '.join(alike)}. "
            "Put all the rows on one sheet, and delete or hide the others."
        )
    return best


def _read_bytes(source: Path | bytes, name: str) -> bytes:
    try:
        if (len(source) if isinstance(source, bytes) else source.stat().st_size) > MAX_BYTES:
            raise _too_large(name)
        return source if isinstance(source, bytes) else source.read_bytes()
    except OSError as error:
        raise Refusal(f"{name} cannot be read: {error.strerror}.") from None


def _too_large(name: str) -> Refusal:
    return Refusal(f"{name} holds more than {MAX_BYTES // 1_000_000} MB, which is the limit for a table.")


def _numbered(rows: Iterable[Iterable[str]]) -> Iterator[tuple[int, list[str]]]:
    for number, row in enumerate(rows, start=1):
        cells = [cell.strip() for cell in row]
        if any(cells):
            yield number, cells


def _csv_rows(data: bytes, name: str, wanted: set[str]) -> NumberedRows:
    not_utf8 = Refusal(f'{name} is not UTF-8 text. In Excel, use Save As and choose "CSV UTF-8" or .xlsx.')
    try:
        text = unicodedata.normalize("NFC", data.decode("utf-8-sig"))
    except UnicodeDecodeError:
        raise not_utf8 from None
    if "\0" in text:
        raise not_utf8

    def split(text: str, separator: str, *, strict: bool) -> Iterator[tuple[int, list[str]]]:
        lines = io.StringIO(text, newline="")
        return _numbered(csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict))

    def fit(separator: str) -> tuple[int, int]:
        """How many expected headings it finds, then how many rows it cuts to the header's width."""
        sample = list(itertools.islice(split(text[:100_000], separator, strict=False), 100))
        header = sample[_header_index(sample, wanted)][1] if sample else []
        if len(header) < 2:
            return _matches(header, wanted), 0
        return _matches(header, wanted), sum(len(cells) == len(header) for _, cells in sample)

    rows: NumberedRows = []
    try:
        # On a tie the comma loses: every row of a semicolon table may hold one decimal comma.
        for row in split(text, max(reversed(SEPARATORS), key=fit), strict=True):
            rows.append(row)
    except csv.Error:
        after = rows[-1][0] if rows else 0
        raise Refusal(f'{name}, row {after + 1}: a quotation mark (") is out of place.') from None
    return rows


def _xlsx_sheets(data: bytes, name: str) -> dict[str, NumberedRows]:
    import openpyxl

    try:
        if sum(member.file_size for member in zipfile.ZipFile(io.BytesIO(data)).infolist()) > MAX_BYTES:
            raise _too_large(name)
        with warnings.catch_warnings(action="ignore"):  # about styles and extensions, which hold no values
            book = openpyxl.load_workbook(io.BytesIO(data), read_only=True, data_only=True)
            sheets = {}
            for sheet in book.worksheets:
                if sheet.sheet_state == "visible":
                    sheet.reset_dimensions()  # some programs write a wrong size, which would cut rows off
                    rows = list(_numbered(map(_cell_text, row) for row in sheet.iter_rows(values_only=True)))
                    width = max((len(cells) for _, cells in rows), default=0)
                    sheets[sheet.title] = [(n, cells + [""] * (width - len(cells))) for n, cells in rows]
    except Refusal:
        raise
    except Exception:  # openpyxl lets through whatever its zip and XML readers raise
        raise Refusal(f"{name} cannot be read as a workbook. Save it as .xlsx or CSV UTF-8.") from None
    return sheets


def _cell_text(value: Any) -> str:
    if isinstance(value, float):
        return f"{value:.15g}"
    if isinstance(value, datetime.datetime):
        return value.isoformat(" ").removesuffix(" 00:00:00")
    return "" if value is None else str(value)


def _matches(cells: list[str], wanted: set[str]) -> int:
    return len(wanted.intersection(map(key, cells)))


def _header_index(rows: NumberedRows, wanted: set[str]) -> int:
    """The first row with the most expected headings, among those too full to be a title."""
    top = [cells for _, cells in rows[:HEADER_WITHIN]]
    filled = [sum(map(bool, cells)) for cells in top]
    usual = sorted(filled)[len(filled) // 2]
    candidates = [index for index, count in enumerate(filled) if count >= min(usual, max(2, usual - 1))]
    best = max(range(len(top)), key=lambda index: (_matches(top[index], wanted), index in candidates, -index))
    # One expected word may be a mere value further down, where the real header has none.
    numbers_above = any(cell[:1].isdigit() for index in candidates if index < best for cell in top[index])
    return candidates[0] if _matches(top[best], wanted) < 2 and numbers_above else best


def _table(name: str, rows: NumberedRows) -> Table:
    (header_number, header), *body = rows
    headed = [index for index, heading in enumerate(header) if heading]
    columns = [" ".join(header[index].split()) for index in headed]
    repeats = Counter(map(key, columns))
    problems = [
        f'{name}, row {header_number}: more than one column is headed "{column}".'
        for column in dict.fromkeys(columns)
        if repeats[key(column)] > 1
    ]
    table = Table(name, columns, [], [])
    for number, cells in body:
        if any(cells[len(header) :]):
            problems.append(
                f"{name}, row {number}: there are {len(cells)} values under {len(header)} headings. "
                "A value that holds the separator, such as a decimal comma, needs quotation marks."
            )
        if len(cells) <= headed[-1]:
            problems.append(
                f"{name}, row {number}: there are values under only {len(cells)} of the {headed[-1] + 1} "
                "headings. An empty value still needs its separator."
            )
            continue
        if cells == header:  # where two files were pasted together
            continue
        if not len(cells) == len(header) == len(headed):
            cells = [cells[index] for index in headed]
        if any(cells):
            table.rows.append(cells)
            table.row_numbers.append(number)
    if problems:
        raise Refusal(f"{name} cannot be read as a table.", problems)
    if not table.rows:
        raise Refusal(f"{name} has no rows under its headings.")
    return table
