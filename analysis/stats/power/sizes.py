"""The power of a t test, and a table of it over study sizes."""

import bisect
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import chdtri, nctdtr, ndtr

from analysis.stats.effects import critical_value
from analysis.stats.errors import AnalysisError
from analysis.stats.tables import Table

READER_COUNTS = (4, 6, 8, 10, 15, 20, 30)
CASE_COUNTS = (50, 100, 200, 400)
TARGET = 0.8
MOST_CASES = 5000
QUANTILES = (np.arange(200) + 0.5) / 200


@dataclass(frozen=True)
class Power:
    """The chance of a significant result for readers and cases in general, and for these readers only."""

    general: float
    these_readers: float


def t_power(effect: float, variance: float, df: float = math.inf, margin: float | None = None) -> float:
    """Two-sided at 5% or, with a margin, of showing non-inferiority one-sided at 2.5%."""
    critical, shift = critical_value(df), (effect + (margin or 0)) / math.sqrt(variance)
    shifts = [shift] if margin else [shift, -shift]
    # SciPy's noncentral t gives NaN far out in its tails, where the normal is as good.
    tails = [(nctdtr(df, -at, -critical), ndtr(at - critical)) for at in shifts]
    return float(min(sum(normal if math.isnan(exact) else exact for exact, normal in tails), 1))


def averaged_power(
    effect: float, variance: float, estimates: np.ndarray, df: int, margin: float | None
) -> float:
    """The power of a t test whose estimate of the variance is equally likely to be each of `estimates`."""
    needed = critical_value(df) * np.sqrt(estimates)
    shifts = [effect + margin] if margin else [effect, -effect]
    return float(sum(ndtr((shift - needed) / math.sqrt(variance)).mean() for shift in shifts))


def reader_t_power(
    effect: float, between: float, of_cases: float, readers: int, margin: float | None
) -> float:
    """Of the paired comparison of accuracy, in which only the readers' part of the variance is rough."""
    estimates = between * chdtri(readers - 1, QUANTILES) / (readers - 1) + of_cases
    return averaged_power(effect, between + of_cases, estimates, readers - 1, margin)


def check_size(readers: int, cases: int) -> None:
    if readers < 2 or cases < 2:
        raise AnalysisError("Power needs at least two readers and two cases.")


def size_table(
    power: Callable[[int, int], Power], readers: Sequence[int], cases: Sequence[int], notes: list[str]
) -> Table:
    headings = {count: f"{count:,} cases" for count in sorted(set(cases))}
    needed = f"Cases for {TARGET:.0%}"
    rows = [
        {"Readers": count}
        | {heading: power(count, size).general for size, heading in headings.items()}
        | {needed: _cases_needed(power, count)}
        for count in sorted(set(readers))
    ]
    formats = dict.fromkeys(headings.values(), ".0%") | {needed: "int"}
    notes = [
        *notes,
        "Power is the chance of a significant result that holds for readers in general. A dash means that "
        f"even {MOST_CASES:,} cases are not enough: more readers are needed.",
    ]
    return Table("power", "Power by number of readers and cases", pd.DataFrame(rows), formats, notes)


def _cases_needed(power: Callable[[int, int], Power], readers: int) -> int | None:
    # Power can fall again as more cases leave only the readers' few degrees of freedom, so look for
    # the first doubling that is enough before bisecting.
    fewer = 2
    for more in (10, 20, 40, 80, 160, 320, 640, 1280, 2560, MOST_CASES):
        if power(readers, more).general >= TARGET:
            return bisect.bisect(range(more), TARGET, fewer, key=lambda cases: power(readers, cases).general)
        fewer = more
    return None
