"""A result table: full-precision numbers, and how a journal would print them."""

import math
from dataclasses import dataclass, field, replace
from typing import Any

import pandas as pd

MISSING = "–"
LOWER, UPPER = " lower", " upper"


@dataclass(frozen=True)
class Table:
    """One table of a report. The frame's column names are its headings; its index is ignored.

    `formats` maps a column to "int", "p", "percent" (0.5 prints as 50.0%), "points" (0.05 prints as
    +5.0) or a format specification such as ".2f". Floats without one print to three decimals.

    Columns "X lower" and "X upper" are an interval. In print they join "X" as "X (95% CI)", in its
    format, or stand as one column headed "X" where the frame has no "X". `footer` holds the summary
    lines under a model, such as ("N", "600").
    """

    key: str
    title: str
    frame: pd.DataFrame
    formats: dict[str, str] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    footer: list[tuple[str, str]] = field(default_factory=list)

    def __post_init__(self) -> None:
        object.__setattr__(self, "notes", list(dict.fromkeys(self.notes)))

    def printed(self) -> tuple[list[str], list[list[str]], list[bool]]:
        """The headings, the rows as text, and whether each column holds numbers."""
        frame = self.frame
        columns: list[tuple[str, list[str], bool]] = []
        for name in frame.columns:
            stem = name.removesuffix(LOWER).removesuffix(UPPER)
            if stem + LOWER not in frame or stem + UPPER not in frame:
                numeric = name in self.formats or pd.api.types.is_numeric_dtype(frame[name])
                columns.append((name, self._cells(name, name), numeric))
            elif name == stem:
                cells = zip(self._cells(name, name), self._intervals(stem), strict=True)
                joined = [value if span == MISSING else f"{value} ({span})" for value, span in cells]
                columns.append((f"{stem} (95% CI)", joined, True))
            elif name == stem + LOWER and stem not in frame:
                columns.append((stem, self._intervals(stem), True))
        rows = [list(row) for row in zip(*(cells for _, cells, _ in columns), strict=True)]
        return [name for name, _, _ in columns], rows, [numeric for _, _, numeric in columns]

    def small_print(self) -> list[str]:
        """The paragraphs under a printed table: its footer, and its notes."""
        summary = "; ".join(f"{name}: {value}" for name, value in self.footer)
        return list(filter(None, [summary, " ".join(self.notes)]))

    def with_notes(self, *notes: str) -> "Table":
        return replace(self, notes=[*self.notes, *notes])

    def records(self) -> list[dict[str, Any]]:
        """The rows as plain Python values, with None where there is no number."""
        frame = self.frame.replace([math.inf, -math.inf], math.nan).astype(object)
        return frame.where(frame.notna(), None).to_dict("records")

    def __str__(self) -> str:
        headings, rows, numeric = self.printed()
        widths = [max(map(len, column)) for column in zip(headings, *rows, strict=True)]
        lines = [
            "  ".join(
                cell.rjust(width) if right else cell.ljust(width)
                for cell, width, right in zip(row, widths, numeric, strict=True)
            ).rstrip()
            for row in [headings, *rows]
        ]
        footer = [f"{name}: {value}" for name, value in self.footer]
        return "\n".join([self.title, *lines, *footer, *self.notes])

    def _cells(self, column: str, formatted_as: str) -> list[str]:
        style = self.formats.get(column, self.formats.get(formatted_as))
        return [format_value(value, style) for value in self.frame[column].tolist()]

    def _intervals(self, stem: str) -> list[str]:
        limits = zip(self._cells(stem + LOWER, stem), self._cells(stem + UPPER, stem), strict=True)
        return [MISSING if MISSING in pair else " to ".join(pair).replace("%", "") for pair in limits]


def format_value(value: Any, style: str | None = None) -> str:
    """One cell as a journal prints it: never "nan", and no p-value of 0."""
    if isinstance(value, str):
        return value
    if pd.isna(value):
        return MISSING
    if isinstance(value, bool):
        return "yes" if value else "no"
    if math.isinf(value):
        return "∞" if value > 0 else "−∞"
    if style == "p":
        return "<0.001" if value < 0.001 else f"{value:.3f}"
    if style == "int" or (style is None and isinstance(value, int)):
        return f"{round(value):,}".replace("-", "−")
    # A limit just below zero keeps its sign, which decides whether the interval includes zero.
    value = value if abs(value) > 1e-12 else 0.0
    value *= 1 + 1e-12  # Python rounds 6.25 to 6.2. Excel, and so our own workbook, shows 6.3.
    if style == "points":
        value, style = 100 * value, "+.1f"
    return format(value, ".1%" if style == "percent" else style or ".3f").replace("-", "−")
