"""One part of a report."""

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
