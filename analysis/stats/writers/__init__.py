"""Tables and reads as files. In each format, what a user typed stays text."""

from collections.abc import Sequence
from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from analysis.stats.tables import Table

# File ending: what users call the format, and the module that writes it.
TABLE_FORMATS = {
    "csv": ("CSV", "delimited"),
    "xlsx": ("Excel", "excel"),
    "docx": ("Word", "word"),
    "tex": ("LaTeX", "latex"),
}


def write_tables(tables: "Sequence[Table]", file_format: str) -> bytes:
    """One file of tables: "csv" and "xlsx" keep full precision, "docx" and "tex" are set for print."""
    return import_module(f"{__name__}.{TABLE_FORMATS[file_format][1]}").write(tables)
