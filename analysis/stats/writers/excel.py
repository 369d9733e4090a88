"""A workbook with a sheet per table: real numbers, shown with a journal's rounding."""

import io
import re
from collections.abc import Sequence
from typing import Any

from openpyxl import Workbook
from openpyxl.cell import Cell
from openpyxl.styles import Alignment, Border, Font, Side
from openpyxl.utils import get_column_letter
from openpyxl.worksheet.worksheet import Worksheet

from analysis.stats.tables import LOWER, UPPER, Table, format_value
from analysis.stats.writers.text import column_widths, printable

HEADING_ROW = 3
RULE = Side(style="thin")
NUMBER_FORMATS = {
    "int": "#,##0",
    "p": '[<0.001]"<0.001";0.000',
    "percent": "0.0%",
    "points": "+0.0%;-0.0%;0.0%",
}


def write(tables: Sequence[Table]) -> bytes:
    book = Workbook()
    book.remove(book.worksheets[0])
    book.properties.creator = None
    for table in tables:
        _fill(book.create_sheet(re.sub(r"[^\w-]", "", table.key)[:29]), table)
    file = io.BytesIO()
    book.save(file)
    return file.getvalue()


def _fill(sheet: Worksheet, table: Table) -> None:
    def put(row: int, column: int, value: Any) -> Cell:
        cell = sheet.cell(row, column, printable(value) if isinstance(value, str) else value)
        if isinstance(value, str):
            cell.data_type = "s"  # openpyxl takes text that starts with "=" for a formula.
        return cell

    records = table.records()
    last_row = HEADING_ROW + len(records)
    put(1, 1, table.title).font = Font(bold=True, size=12)
    for column, name in enumerate(table.frame.columns, start=1):
        style = table.formats.get(name, table.formats.get(name.removesuffix(LOWER).removesuffix(UPPER)))
        values = [record[name] for record in records]
        is_text = all(value is None or isinstance(value, str) for value in values)
        heading = put(HEADING_ROW, column, name)
        heading.font, heading.border = Font(bold=True), Border(top=RULE, bottom=RULE)
        heading.alignment = Alignment("left" if is_text else "right", "bottom", wrap_text=True)
        for row, value in enumerate(values, start=HEADING_ROW + 1):
            cell = put(row, column, value)
            if style or isinstance(value, float):
                cell.number_format = _number_format(style or ".3f")
            if row == last_row:
                cell.border = Border(bottom=RULE)
        [width] = column_widths([name], [[format_value(value, style)] for value in values])
        sheet.column_dimensions[get_column_letter(column)].width = width + 4
    for row, line in enumerate([*table.footer, *([note] for note in table.notes)], start=last_row + 2):
        for column, text in enumerate(line, start=1):
            put(row, column, text)
    sheet.freeze_panes = sheet.cell(HEADING_ROW + 1, 1)


def _number_format(style: str) -> str:
    if decimals := re.search(r"\.(\d+)f", style):
        return f"{0:.{decimals[1]}f}"
    return NUMBER_FORMATS.get(style, "General")
