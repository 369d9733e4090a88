"""What a part of the benchmark is given, and how it hands over its rows.

A part is a module with `measure(run: Run) -> None`, which calls `record` for each figure.
"""

import importlib
import json
import os
import time
import timeit
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

T = TypeVar("T")
EFFORTS = ("smoke", "quick", "full")
ROWS_FILE = "BENCHMARK_ROWS"  # A variable, because each part runs in a process of its own.
HEADINGS = ("Measure", "Through", "Size", "Result", "Target", "Peer", "Peer / ours")


class Skip(Exception):
    """Leaves a part out, and says why."""


@dataclass(frozen=True, kw_only=True)
class Run:
    effort: str
    work: Path
    data: Path | None = None
    label_studio: Path | None = None

    def real_data(self) -> Path:
        if self.data is None:
            raise Skip("it needs real images (--data).")
        return self.data

    def pick(self, smoke: T, quick: T, full: T) -> T:
        return (smoke, quick, full)[EFFORTS.index(self.effort)]

    def sizes(self, small: T, tenfold: T, *, quick: T | None = None) -> list[T]:
        """A small input and ten times the usual one. `quick` stands in where that takes minutes."""
        return self.pick([small], [small, tenfold if quick is None else quick], [small, tenfold])


class Peer(NamedTuple):
    name: str
    value: float
    recorded: bool = False


class Row(NamedTuple):
    what: str
    value: float
    unit: str
    size: str
    through: str
    peer: Peer | None
    target: float | None

    def cells(self) -> list[str]:
        target = peer = ratio = ""
        if self.target is not None:
            target = _number(self.target) + " (**missed**)" * bool(self.value > self.target)
        if self.peer:
            peer = f"{self.peer.name}: {_number(self.peer.value)}" + " (recorded)" * self.peer.recorded
            ratio = f"{self.peer.value / self.value:,.1f}" if self.value > 0 else ""
        result = f"{_number(self.value)} {self.unit}".strip()
        return [self.what, self.through, self.size, result, target, peer, ratio]


def record(
    what: str,
    value: float,
    unit: str,
    *,
    size: str = "",
    through: str = "code",
    peer: Peer | None = None,
    target: float | None = None,
) -> None:
    """Lower is better. The peer's value and the target, which is the most allowed, are in the same unit."""
    row = Row(what, float(value), unit, size, through, peer, target)
    print(" ", " | ".join(filter(None, row.cells())), flush=True)
    if ROWS_FILE in os.environ:
        with Path(os.environ[ROWS_FILE]).open("a") as file:
            print(json.dumps(row, default=float), file=file)


@contextmanager
def stopwatch(what: str, **about: Any) -> Iterator[None]:
    started = time.perf_counter()
    yield
    record(what, time.perf_counter() - started, "s", **about)


def least_cpu_seconds(work: Callable[[], object], repeats: int = 3) -> float:
    return min(timeit.repeat(work, timer=time.process_time, number=1, repeat=repeats))


def perform(module: str, run: Run, rows_file: Path) -> None:
    os.environ[ROWS_FILE] = str(rows_file)
    try:
        importlib.import_module(f"benchmarks.{module}").measure(run)
    except Skip as reason:
        rows_file.with_suffix(".skipped").write_text(str(reason))


def read_rows(rows_file: Path) -> list[Row]:
    """With the sizes of one measure next to each other."""
    lines = rows_file.read_text().splitlines() if rows_file.exists() else []
    rows = [Row(*json.loads(line)) for line in lines]
    order = [row.what for row in rows]
    rows.sort(key=lambda row: order.index(row.what))
    return [row._replace(peer=row.peer and Peer(*row.peer)) for row in rows]


def as_markdown(parts: dict[str, list[Row]]) -> str:
    lines = [list(HEADINGS)]
    for name, rows in parts.items():
        if rows:
            lines += [[f"**{name}**", *[""] * (len(HEADINGS) - 1)], *(row.cells() for row in rows)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    lines.insert(1, ["-" * width for width in widths])
    return "\n".join(f"| {' | '.join(map(str.ljust, line, widths))} |" for line in lines)


def _number(value: float) -> str:
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.{3 if abs(value) >= 1 else 2}g}"
