"""One part of a report, and its stored form."""

import json
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from analysis.stats.errors import AnalysisError
from analysis.stats.figures.chart import Chart

if TYPE_CHECKING:
    from analysis.stats.tables import Table


@dataclass
class Section:
    """`lead` holds paragraphs, `problems` why a part is missing, and `results` the analyses as objects."""

    key: str
    title: str
    headline: str = ""
    lead: list[str] = field(default_factory=list)
    items: "list[Table | Chart]" = field(default_factory=list)
    problems: list[str] = field(default_factory=list)
    results: list[Any] = field(default_factory=list)

    @property
    def charts(self) -> list[Chart]:
        return [item for item in self.items if isinstance(item, Chart)]

    @property
    def tables(self) -> "list[Table]":
        return [item for item in self.items if not isinstance(item, Chart)]

    def add(self, *items: "Table | Chart | None") -> None:
        self.items += filter(None, items)

    @contextmanager
    def attempt(self) -> Iterator[None]:
        """A part that the data cannot give leaves its reason, and the rest goes on."""
        try:
            yield
        except AnalysisError as error:
            if str(error) not in self.problems:
                self.problems.append(str(error))

    def declare(self, declarations: Sequence[str]) -> None:
        """Write into every table and figure what must travel with it, such as that readers were simulated."""
        self.items = [
            item.stamped(*declarations) if isinstance(item, Chart) else item.with_notes(*declarations)
            for item in self.items
        ]

    def to_json(self) -> str:
        items = [
            vars(item) if isinstance(item, Chart) else vars(item) | {"frame": item.frame.to_dict("split")}
            for item in self.items
        ]
        return json.dumps(vars(self) | {"items": items, "results": []}, default=lambda array: array.tolist())

    @classmethod
    def from_json(cls, text: str) -> "Section":
        import pandas as pd

        from analysis.stats.tables import Table

        stored = json.loads(text)
        stored["items"] = [
            Table(**item | {"frame": pd.DataFrame(**item["frame"])}) if "frame" in item else Chart(**item)
            for item in stored["items"]
        ]
        return cls(**stored)
