"""False-positive rate, coverage and power of the default tests, in simulated studies.

    python benchmarks/statistics_validity.py [--studies 1000] [--only NAME ...] [--outcome correct]

Each design is simulated with the reader x arm variance absent, present, and in one arm only, first with
no true effect and then with one. A design with several comparisons reports the worst of them.
"""

import argparse
import math
import time
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from analysis.stats.comparisons import Outcome
from analysis.stats.effects import ALPHA, Effect
from analysis.stats.mrmc import analyse_mrmc
from analysis.stats.plan import Plan
from analysis.stats.power import Assumptions, power_from_assumptions
from analysis.stats.simulate import SEVEN_ARMS, Population, Spread, simulate_study

BASELINES = (0.6, 0.67, 0.8)
TIME_RATIO = 0.85
# Standard deviations of reader x arm: in logits, and in log seconds.
INTERACTIONS = {"absent": (0.0, 0.0), "present": (0.3, 0.1), "one arm": (1.0, 0.3)}


@dataclass(frozen=True)
class Study:
    design: str
    groups: tuple[tuple[str, ...], ...]
    readers: int
    cases: int
    gain: float

    @property
    def pairs(self) -> list[tuple[str, str]]:
        groups = [sum(self.groups, ())] if self.design == "parallel" else self.groups
        return [(arm, group[0]) for group in groups for arm in group[1:]]

    def population(self, interaction: str, effect: bool) -> Population:
        logits, log_seconds = INTERACTIONS[interaction]
        baselines = dict(zip(dict.fromkeys(pair[1] for pair in self.pairs), BASELINES, strict=False))
        aided = {arm: baselines[baseline] + self.gain * effect for arm, baseline in self.pairs}

        def spread(usual: Spread, size: float) -> Spread:
            return replace(
                usual, reader_by_arm={self.pairs[0][0]: size} if interaction == "one arm" else size
            )

        return Population(
            baselines | aided,
            spread(Population.spread, logits),
            dict.fromkeys(aided, TIME_RATIO if effect else 1.0),
            spread(Population.time_spread, log_seconds),
        )


STUDIES = {
    "seven-arm": Study("rotating", SEVEN_ARMS, 4, 50, 0.13),
    "crossover": Study("crossover", (("a", "b"),), 20, 200, 0.05),
    "sequential": Study("sequential", (("a", "b"),), 10, 60, 0.10),
}
FURTHER_STUDIES = {
    "small-crossover": Study("crossover", (("a", "b"),), 4, 100, 0.10),
    "parallel": Study("parallel", (("a",), ("b",)), 6, 50, 0.15),
    "rotating": Study("rotating", (("a", "b"),), 10, 100, 0.10),
}


def covers(effect: Effect | None, truth: float) -> bool:
    """A missing interval is a miss."""
    return bool(
        effect
        and effect.lower is not None
        and effect.upper is not None
        and effect.lower <= truth <= effect.upper
    )


def one_study(study: Study, population: Population, outcome: str, seed: list[int]) -> list[list[bool]]:
    """For each comparison: whether it was significant, covered the truth (twice), and had no test."""
    reads = simulate_study(
        population,
        design=study.design,
        groups=study.groups,
        readers=study.readers,
        cases=study.cases,
        seed=seed,
        ratings=outcome == "auc",
    )
    plan, accuracy = Plan(study.pairs, None, study.design), population.accuracy
    results = []
    if outcome == "auc":
        for own in analyse_mrmc(reads, plan).differences:
            covered, p = covers(own.estimate, accuracy[own.arm] - accuracy[own.baseline]), own.estimate.p
            results.append([p is not None and p < ALPHA, covered, covered, p is None])
        return results
    for found in Outcome(reads, plan, outcome).comparisons():
        arm, baseline = found.arm, found.baseline
        if outcome == "seconds":
            covered = [covers(found.ratio, population.time_ratio[arm])] * 2
        else:
            odds = accuracy[arm] / (1 - accuracy[arm]) * (1 - accuracy[baseline]) / accuracy[baseline]
            if found.method == "mixed":
                odds = math.exp(population.logit(arm) - population.logit(baseline))
            covered = [
                covers(found.difference, accuracy[arm] - accuracy[baseline]),
                covers(found.ratio, odds),
            ]
        results.append([found.p is not None and found.p < ALPHA, *covered, found.p is None])
    return results


def one_row(study: Study, interaction: str, outcome: str, studies: int) -> dict[str, object]:
    started = time.process_time()

    def rates(real: bool) -> np.ndarray:
        population = study.population(interaction, real)
        return np.mean([one_study(study, population, outcome, [at, real]) for at in range(studies)], axis=0)

    effect = rates(real=True)
    # A time ratio only shifts log seconds, so a miss here is exactly a false positive with no effect.
    null = effect if outcome == "seconds" else rates(real=False)
    false_positives = 1 - effect[:, 1] if outcome == "seconds" else null[:, 0]
    predicted = None
    if outcome != "seconds" and interaction != "one arm":
        assumptions = Assumptions(
            study.design,
            baseline=BASELINES[0],
            gain=study.gain,
            arms=len(study.groups[0]),
            groups=len(study.groups),
            measure=outcome,
            reader_by_arm_sd=INTERACTIONS[interaction][0],
        )
        predicted = (
            100 * power_from_assumptions(assumptions, readers=study.readers, cases=study.cases).general
        )
    return {
        "reader x arm": interaction,
        "false positive %": 100 * false_positives.max(),
        "coverage %": 100 * effect[:, 1].min(),
        "ratio coverage %": 100 * effect[:, 2].min(),
        "power %": 100 * effect[0, 0],
        "predicted %": predicted,
        "untested %": 100 * max(null[:, 3].max(), effect[:, 3].max()),
        "CPU s": time.process_time() - started,
    }


def main() -> None:
    every = STUDIES | FURTHER_STUDIES
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--studies", type=int, default=1000)
    parser.add_argument("--only", nargs="+", choices=every, default=list(STUDIES))
    parser.add_argument(
        "--outcome", nargs="+", choices=["correct", "seconds", "auc"], default=["correct", "seconds"]
    )
    parser.add_argument("--interaction", nargs="+", choices=INTERACTIONS, default=list(INTERACTIONS))
    options = parser.parse_args()
    with threadpool_limits(1):
        for outcome in options.outcome:
            for name in options.only:
                rows = [one_row(every[name], size, outcome, options.studies) for size in options.interaction]
                print(f"\n{name}, {outcome}, {options.studies:,} simulated studies for each figure")
                print(pd.DataFrame(rows).round(1).to_string(index=False), flush=True)


if __name__ == "__main__":
    main()
