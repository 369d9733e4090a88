"""A section as JSON, and back. A page shows it without loading pandas, which takes longer than all the rest."""

import json
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from analysis.stats.figures.chart import Chart
from analysis.stats.report.section import Section

if TYPE_CHECKING:
    from analysis.stats.tables import Table


@dataclass(frozen=True)
class StoredTable:
    key: str
    title: str
    frame: dict[str, Any]
    formats: dict[str, str]
    notes: list[str]
    footer: list[tuple[str, str]]
    cells: tuple[list[str], list[list[str]], list[bool]]

    def printed(self) -> tuple[list[str], list[list[str]], list[bool]]:
        return self.cells

    def with_numbers(self) -> "Table":
        import pandas as pd

        from analysis.stats.tables import Table

        return Table(self.key, self.title, pd.DataFrame(**self.frame), self.formats, self.notes, self.footer)


class StoredSection:
    def __init__(self, data: bytes) -> None:
        stored = json.loads(data)
        self.key, self.headline = stored["key"], stored["headline"]
        self.lead, self.problems = stored["lead"], stored["problems"]
        self.items = [StoredTable(**item) if "frame" in item else Chart(**item) for item in stored["items"]]
        self.tables = [item for item in self.items if isinstance(item, StoredTable)]
        self.charts = [item for item in self.items if isinstance(item, Chart)]


def as_json(section: Section) -> bytes:
    items = [
        vars(item)
        if isinstance(item, Chart)
        else vars(item) | {"frame": item.frame.to_dict("split"), "cells": item.printed()}
        for item in section.items
    ]
    stored = vars(section) | {"items": items, "results": []}
    return json.dumps(stored, default=lambda array: array.tolist()).encode()
