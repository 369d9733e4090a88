"""Power of a crossed study from a pilot's variance components (Hillis, Obuchowski and Berbaum, 2011)."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from analysis.stats.errors import AnalysisError
from analysis.stats.grid import Grid
from analysis.stats.marginal import reader_means
from analysis.stats.mrmc import orh
from analysis.stats.mrmc.scores import MEASURES, score_reads
from analysis.stats.plan import Plan, check_choice, make_plan
from analysis.stats.power.sizes import (
    CASE_COUNTS,
    READER_COUNTS,
    Power,
    check_size,
    reader_t_power,
    size_table,
    t_power,
)
from analysis.stats.reads import check_reads
from analysis.stats.tables import Table
from analysis.stats.wording import margin_in_words

NOT_CROSSED = (
    "A pilot needs at least two readers who each read the same cases in both arms. For another design, "
    "find the power from stated assumptions."
)


@dataclass(frozen=True)
class Pilot:
    """`effect` is the difference to be detected: the pilot's own, unless another was asked for."""

    measure: str
    components: orh.Components
    readers: int
    cases: int
    effect: float
    margin: float | None = None

    def power(self, readers: int, cases: int) -> Power:
        """For a study with the pilot's mix of cases. Components estimated below zero count as zero."""
        check_size(readers, cases)
        parts, scale = self.components, self.cases / cases
        interaction, shared = max(parts.reader_by_arm, 0), max(parts.cov2 - parts.cov3, 0)
        own = max(parts.error - parts.cov1 - shared, 0)
        between = interaction + scale * own
        of_cases = scale * (own + readers * shared)
        if min(between, of_cases) < 1e-14:
            raise AnalysisError(
                "The pilot's readers did not differ between the arms, so it cannot give a power."
            )
        hillis_df = (readers - 1) * ((interaction + of_cases) / between) ** 2
        general = t_power(self.effect, 2 * (interaction + of_cases) / readers, hillis_df, self.margin)
        if self.measure == "correct":
            general = reader_t_power(
                self.effect, 2 * between / readers, 2 * scale * shared, readers, self.margin
            )
        return Power(
            general=general,
            these_readers=t_power(self.effect, 2 * of_cases / readers, margin=self.margin),
        )


def measure_pilot(
    frame: pd.DataFrame,
    plan: Plan | None = None,
    *,
    measure: str = "auc",
    effect: float | None = None,
    positive: Sequence[object] | None = None,
    threshold: float | None = None,
) -> Pilot:
    """The components of the plan's primary comparison, or its first. `measure` may also be "correct"."""
    check_choice("measure", measure, ["correct", *MEASURES])
    if effect is not None and not -1 < effect < 1:
        raise AnalysisError(f"The difference must be a proportion (0.05 for five points), not {effect:g}.")
    plan = plan or make_plan(frame)
    pair = plan.primary or next(iter(plan.comparisons), None)
    reads = check_reads(frame, ["arm", *(["correct"] if measure == "correct" else [])])
    if not pair or not set(pair) <= set(reads["arm"]):
        raise AnalysisError(NOT_CROSSED)
    reads = reads[reads["arm"].isin(pair)]
    if measure == "correct":
        layers = Grid(reads, reads["correct"].to_numpy()).arms
        means = reader_means(layers[pair[0]], layers[pair[1]], paired=True)
        if means is None:
            raise AnalysisError(NOT_CROSSED)
        first, second, read = means.arm, means.baseline, means.used[0]
    else:
        scores = score_reads(reads, measure, positive, threshold)
        both = scores.usable(pair[0]) & scores.usable(pair[1])
        first, second = (scores.figures(arm, both) for arm in pair)
        read = ~np.isnan(scores.arms[pair[0]] + scores.arms[pair[1]])[both]
    read = read[read.any(axis=1)]
    # A few missing reads change the components little.
    if len(read) < 2 or read.mean() < 0.9:
        raise AnalysisError(NOT_CROSSED)
    return Pilot(
        measure=measure,
        components=orh.components(first, second),
        readers=len(read),
        cases=int(reads["case"].nunique()),
        effect=float((first - second).values.mean()) if effect is None else effect,
        margin=plan.margin if plan.primary_outcome in (None, measure) else None,
    )


def pilot_table(
    pilot: Pilot, readers: Sequence[int] = READER_COUNTS, cases: Sequence[int] = CASE_COUNTS
) -> Table:
    margin = margin_in_words(pilot.measure, pilot.margin) if pilot.margin else ""
    aim = f"To show non-inferiority within {margin}, given" if margin else "To detect"
    gain = f"{pilot.effect:.3f}" if pilot.measure == "auc" else f"{100 * pilot.effect:.1f} percentage points"
    note = (
        f"{aim} a true difference of {gain} in {MEASURES.get(pilot.measure, 'accuracy')}, when "
        f"every reader reads every case in both arms. Variances are from a pilot of {pilot.readers} readers and "
        f"{pilot.cases:,} cases (Hillis, Obuchowski and Berbaum); a small pilot's are rough."
    )
    return size_table(pilot.power, readers, cases, [note])
