"""Word tables as journals set them: three rules, no grid, a heading row that repeats."""

import io
from collections.abc import Sequence
from typing import Any

import docx
from docx.enum.section import WD_ORIENT
from docx.enum.text import WD_ALIGN_PARAGRAPH
from docx.oxml import OxmlElement
from docx.oxml.ns import qn
from docx.shared import Mm, Pt

from analysis.stats.tables import Table
from analysis.stats.writers.text import column_widths, printable

PAPER_MM, MARGIN_MM = (210, 297), 18
TEXT_PT, SMALLEST_PT = 9.0, 6.0
CHARACTER_MM_PER_PT, PADDING_MM = 0.172, 4.4
KEPT_TOGETHER = 30  # rows


def write(tables: Sequence[Table]) -> bytes:
    document = docx.Document()
    document.core_properties.author = document.core_properties.comments = ""
    normal = document.styles["Normal"]
    normal.font.name, normal.font.size = "Times New Roman", Pt(TEXT_PT)
    normal.paragraph_format.space_before = normal.paragraph_format.space_after = Pt(1.5)
    normal.paragraph_format.line_spacing = 1
    section, was_landscape = document.sections[0], None
    for number, table in enumerate(tables, start=1):
        headings, rows, _ = table.printed()
        landscape = (
            sum(_widths_mm(column_widths(headings, rows), TEXT_PT - 1.5)) > PAPER_MM[0] - 2 * MARGIN_MM
        )
        if was_landscape not in (None, landscape):
            section = document.add_section()
        was_landscape = landscape
        width, height = PAPER_MM[::-1] if landscape else PAPER_MM
        section.orientation = WD_ORIENT.LANDSCAPE if landscape else WD_ORIENT.PORTRAIT
        section.page_width, section.page_height = Mm(width), Mm(height)
        for side in ("left", "right", "top", "bottom"):
            setattr(section, f"{side}_margin", Mm(MARGIN_MM))
        _add_table(document, table, f"Table {number}. " if len(tables) > 1 else "", width - 2 * MARGIN_MM)
    file = io.BytesIO()
    document.save(file)
    return file.getvalue()


def _widths_mm(characters: list[int], size: float) -> list[float]:
    return [count * size * CHARACTER_MM_PER_PT + PADDING_MM for count in characters]


def _add_table(document: Any, table: Table, label: str, room_mm: float) -> None:
    headings, rows, numeric = table.printed()
    characters, size = column_widths(headings, rows), TEXT_PT
    while size > SMALLEST_PT and sum(_widths_mm(characters, size)) > room_mm:
        size -= 0.5
    widths = _widths_mm(characters, size)
    stretch = min(room_mm / sum(widths), 1.6)

    caption = document.add_paragraph()
    _run(caption, label + table.title, 10).bold = True
    caption.paragraph_format.keep_with_next = True
    caption.paragraph_format.space_before, caption.paragraph_format.space_after = Pt(14), Pt(4)

    grid = document.add_table(rows=0, cols=len(headings))
    grid.autofit = False
    for column, width in zip(grid.columns, widths, strict=True):
        column.width = Mm(width * stretch)
    for index, texts in enumerate([headings, *rows]):
        row = grid.add_row()
        properties = row._tr.get_or_add_trPr()
        properties.extend(map(OxmlElement, ["w:cantSplit"] if index else ["w:cantSplit", "w:tblHeader"]))
        for cell, text, right in zip(row.cells, texts, numeric, strict=True):
            [paragraph] = cell.paragraphs
            _run(paragraph, text, size).bold = index == 0 or None
            if right:
                paragraph.alignment = WD_ALIGN_PARAGRAPH.RIGHT
            if len(rows) <= KEPT_TOGETHER or index == 0:
                paragraph.paragraph_format.keep_with_next = True
            if index in (0, len(rows)):
                _rule(cell, ["bottom"] if index else ["top", "bottom"])
    for line in table.small_print():
        _run(document.add_paragraph(), line, 8)
    document.add_paragraph()


def _run(paragraph: Any, text: str, size: float) -> Any:
    run = paragraph.add_run(printable(text).replace("95% CI", "95%\N{NO-BREAK SPACE}CI"))
    if size != TEXT_PT:
        run.font.size = Pt(size)
    return run


def _rule(cell: Any, sides: list[str]) -> None:
    borders = OxmlElement("w:tcBorders")
    borders.extend(OxmlElement(f"w:{side}", {qn("w:val"): "single", qn("w:sz"): "6"}) for side in sides)
    cell._tc.get_or_add_tcPr().append(borders)
