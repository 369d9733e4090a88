"""Simulated reader studies with a known truth, for checking error rates and power."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache

import numpy as np
import pandas as pd
from scipy.optimize import brentq
from scipy.special import log_ndtr, ndtr, ndtri

from analysis.stats.comparisons import population_accuracy
from analysis.stats.plan import DESIGNS, PAIRED_DESIGNS, check_choice

SEVEN_ARMS = (("a", "e"), ("b", "f"), ("c", "d", "g"))
# The variance of the normal distribution that is closest to the logistic.
NOISE_VARIANCE = 1.7**2
# A reader who meets a case again tends to err the same way, above all straight after the first answer.
CARRY_OVER = {"crossover": 0.3, "sequential": 0.9}
TYPICAL_SECONDS = 20
SECONDS_NOISE = 0.35


@dataclass(frozen=True)
class Spread:
    """Standard deviations of the random effects. `reader_by_arm` may be given for each arm."""

    reader: float = 0.5
    case: float = 1.2
    reader_by_arm: float | Mapping[str, float] = 0.3
    case_by_arm: float = 0.6

    def of_arm(self, arm: str) -> float:
        return (
            self.reader_by_arm.get(arm, 0.0)
            if isinstance(self.reader_by_arm, Mapping)
            else self.reader_by_arm
        )

    def variance(self, arm: str) -> float:
        return self.reader**2 + self.case**2 + self.of_arm(arm) ** 2 + self.case_by_arm**2


@dataclass(frozen=True)
class Population:
    """`accuracy` is each arm's average over readers and cases in general, and `spread` is in logits.

    `time_ratio` is each arm's against a common time, and `time_spread` is in log seconds.
    """

    accuracy: Mapping[str, float]
    spread: Spread = Spread()
    time_ratio: Mapping[str, float] = field(default_factory=dict)
    time_spread: Spread = Spread(reader=0.25, case=0.2, reader_by_arm=0.1, case_by_arm=0.1)

    def logit(self, arm: str) -> float:
        """The arm's logit for a typical reader and case."""
        return _typical_logit(self.accuracy[arm], self.spread.variance(arm))


def simulate_study(
    population: Population,
    *,
    design: str,
    groups: Sequence[Sequence[str]],
    readers: int,
    cases: int,
    seed: int | Sequence[int],
    ratings: bool = False,
) -> pd.DataFrame:
    """Reads by `readers` simulated readers in each group of arms.

    With `ratings`, half the cases are positive, reads have a 0-100 rating in place of `correct` and
    `seconds`, and the population's accuracies are AUCs.
    """
    check_choice("design", design, DESIGNS)
    rng = np.random.default_rng(seed)
    arms = [arm for group in groups for arm in group]
    reader, case, arm, period = _schedule(design, groups, readers, cases)

    def effects(spread: Spread) -> tuple[np.ndarray, np.ndarray]:
        by_reader = rng.normal(size=(reader.max() + 1, len(arms))) * [spread.of_arm(name) for name in arms]
        by_reader += rng.normal(0, spread.reader, (len(by_reader), 1))
        by_case = rng.normal(0, spread.case_by_arm, (cases, len(arms))) + rng.normal(
            0, spread.case, (cases, 1)
        )
        return by_reader[reader, arm], by_case[case, arm]

    def noise(correlation: float) -> np.ndarray:
        shared = rng.normal(size=(reader.max() + 1, cases))[reader, case]
        return np.sqrt(correlation) * shared + np.sqrt(1 - correlation) * rng.normal(size=len(reader))

    reads = {
        "reader": np.array([f"r{at + 1}" for at in range(reader.max() + 1)], dtype=object)[reader],
        "case": np.array([f"c{at + 1}" for at in range(cases)], dtype=object)[case],
        "arm": np.array(arms, dtype=object)[arm],
        "period": np.array([str(at) for at in range(period.max() + 1)], dtype=object)[period],
    }
    spread, luck = population.spread, noise(CARRY_OVER.get(design, 0))
    by_reader, by_case = effects(spread)
    if ratings:
        truth = rng.permutation(cases)[case] % 2
        within = spread.case**2 + spread.case_by_arm**2 + NOISE_VARIANCE
        totals = [spread.variance(name) + NOISE_VARIANCE + within for name in arms]
        separation = ndtri([population.accuracy[name] for name in arms]) * np.sqrt(totals)
        latent = (truth - 0.5) * (separation[arm] + by_reader) + by_case + np.sqrt(NOISE_VARIANCE) * luck
        return pd.DataFrame(
            reads | {"truth": truth, "rating": np.round(100 * ndtr(latent / np.sqrt(2 * within)))}
        )
    logits = np.array([population.logit(name) for name in arms])[arm] + by_reader + by_case
    correct = logits > log_ndtr(luck) - log_ndtr(-luck)
    ratios = np.array([population.time_ratio.get(name, 1.0) for name in arms])[arm]
    log_time = sum(effects(population.time_spread)) + SECONDS_NOISE * noise(CARRY_OVER["crossover"])
    return pd.DataFrame(
        reads | {"correct": correct.astype(int), "seconds": TYPICAL_SECONDS * ratios * np.exp(log_time)}
    )


def _schedule(design: str, groups: Sequence[Sequence[str]], readers: int, cases: int) -> np.ndarray:
    """Rows of reader, case, arm and period, with one column for each read."""
    parts, first_arm = [], 0
    for at, group in enumerate(groups):
        turns = len(group) if design in PAIRED_DESIGNS else 1
        reader, case, turn = np.indices((readers, cases, turns)).reshape(3, -1)
        arm = {"sequential": turn, "crossover": reader + turn}.get(design, reader + case) % len(group)
        parts.append([at * readers + reader, case, first_arm + arm, 1 + turn * (design == "crossover")])
        first_arm += len(group)
    return np.hstack(parts)


@cache
def _typical_logit(accuracy: float, variance: float) -> float:
    return brentq(lambda logit: population_accuracy(np.array(logit), variance) - accuracy, -40, 40)
