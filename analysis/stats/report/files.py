"""A report's tables and figures as files."""

from collections.abc import Iterator, Sequence

from analysis.stats.report.section import Section
from analysis.stats.writers import TABLE_FORMATS, write_tables


def section_files(section: Section) -> Iterator[tuple[str, bytes]]:
    """Each table and figure in each format, with its path."""
    for table in section.tables:
        for ending in TABLE_FORMATS:
            yield f"tables/{table.key}.{ending}", write_tables([table], ending)
    for chart in section.charts:
        for ending, data in chart.render_each().items():
            yield f"figures/{chart.key}.{ending}", data


def combined_files(sections: Sequence[Section]) -> Iterator[tuple[str, bytes]]:
    """All the tables in one workbook, one Word file and one LaTeX file."""
    if tables := list({table.key: table for section in sections for table in section.tables}.values()):
        for ending in ("xlsx", "docx", "tex"):
            yield f"tables.{ending}", write_tables(tables, ending)
