"""The fixed part of a regression: its design matrix, and the contrasts that a table prints."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from analysis.stats.errors import AnalysisError
from analysis.stats.plan import Plan, arm_groups, readers_by_arm
from analysis.stats.reads import in_order, listed

LEVEL_CHOICES = ("none", "covariate", "interaction")
MOST_COEFFICIENTS = 150


@dataclass(frozen=True)
class Contrast:
    """One row of a table. `kind` is "baseline", "comparison", "level", "interaction" or "period"."""

    name: str
    kind: str
    weights: dict[tuple[str, ...], float]
    reader_df: int
    arm: str | None = None
    baseline: str | None = None


@dataclass
class Terms:
    """Columns are coded as R codes them: an intercept, then each label against the first."""

    columns: dict[tuple[str, ...], np.ndarray]
    contrasts: list[Contrast] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    # Sets of reads with a coefficient of their own, which is infinite if all are right or all wrong.
    cells: dict[str, np.ndarray] = field(default_factory=dict)

    @property
    def matrix(self) -> np.ndarray:
        return np.column_stack(list(self.columns.values())).astype(float)

    @property
    def has_period(self) -> bool:
        return any(key[0] == "period" for key in self.columns)

    def vector(self, weights: Mapping[tuple[str, ...], float]) -> np.ndarray:
        """A reference label has no column, so its weight drops out."""
        return np.array([weights.get(key, 0.0) for key in self.columns])

    def add(self, columns: dict[tuple[str, ...], np.ndarray]) -> bool:
        """Add the columns, unless the reads cannot tell them from those already there."""
        if len(self.columns) + len(columns) > MOST_COEFFICIENTS:
            raise AnalysisError(
                f"The model would have more than {MOST_COEFFICIENTS} terms. Check that the columns for arm, "
                "level and period hold a few labels each."
            )
        wider = Terms(self.columns | columns).matrix
        if np.linalg.matrix_rank(wider.T @ wider) < wider.shape[1]:
            return False
        self.columns |= columns
        return True

    def separated(self, correct: np.ndarray) -> list[str]:
        """A sentence's first half for each cell whose answers are all right or all wrong."""
        shares = {name: correct[cell].mean() for name, cell in self.cells.items()}
        return [
            f"every answer was {'right' if share else 'wrong'} {name}"
            for name, share in shares.items()
            if share in (0, 1)
        ]


def planned_terms(reads: pd.DataFrame, plan: Plan, level: str = "none", mixed: bool = True) -> Terms:
    """A mean for each arm, printed as each arm against its own baseline."""
    arms, readers = _indicators(reads, "arm"), readers_by_arm(reads)
    terms = Terms({("intercept",): np.ones(len(reads))})
    terms.add({("arm", arm): arms[arm] for arm in list(arms)[1:]})
    terms.cells = {f"in arm {plan.label(arm)}": cell for arm, cell in arms.items()}
    pairs = [pair for pair in plan.comparisons if set(pair) <= set(arms)]
    compared = {arm for arm, _ in pairs}
    for arm in arms:
        if arm not in compared:
            weights = {("intercept",): 1.0, ("arm", arm): 1.0}
            name = f"{plan.label(arm)} (constant)"
            terms.contrasts.append(Contrast(name, "baseline", weights, len(readers[arm]) - 1, arm))
        for other in (other for other, baseline in pairs if baseline == arm):
            weights = {("arm", other): 1.0, ("arm", arm): -1.0}
            df = min(len(readers[other]), len(readers[arm])) - 1
            terms.contrasts.append(Contrast(plan.name(other, arm), "comparison", weights, df, other, arm))
    between_df = reads["reader"].nunique() - len(arm_groups(readers))
    if level != "none":
        levels = _add_levels(terms, reads, between_df)
        if level == "interaction":
            if not mixed or all(len(own) > len(levels) for own in readers.values()):
                _add_interactions(terms, arms, levels, plan)
            else:
                aided = np.any([cell & (arm in compared) for arm, cell in arms.items()], axis=0)
                _add_shared_interactions(terms, aided, levels, between_df - len(levels) + 1)
    if plan.design == "crossover" and "period" in reads:
        _add_periods(terms, reads, between_df - 1)
    return terms


def pooled_terms(reads: pd.DataFrame, features: Mapping[str, Sequence[str]], level: str) -> Terms:
    """The published table: a term for each thing that some arms show, against all the other arms."""
    if level == "interaction":
        raise AnalysisError("The pooled table takes reader level as a covariate only.")
    arms, df = _indicators(reads, "arm"), reads["reader"].nunique() - 1
    terms = Terms({("intercept",): np.ones(len(reads))})
    terms.contrasts.append(Contrast("Constant", "baseline", {("intercept",): 1.0}, df))
    for feature, shown_in in features.items():
        if unknown := [arm for arm in shown_in if arm not in arms]:
            raise AnalysisError(f"There are no reads in arm {listed(unknown)}. The arms are {listed(arms)}.")
        cell = reads["arm"].isin(shown_in).to_numpy()
        if not terms.add({("feature", feature): cell}):
            raise AnalysisError(
                f'"{feature}" must be shown in some arms and not in others, unlike any other term.'
            )
        terms.cells |= {f"with {feature}": cell, f"without {feature}": ~cell}
        terms.contrasts.append(Contrast(feature, "comparison", {("feature", feature): 1.0}, df))
    if (neither := terms.matrix.sum(axis=1) == 1).any():
        terms.cells["in the pooled baseline"] = neither
    if level == "covariate":
        _add_levels(terms, reads, df)
    terms.notes.append(
        "For replication only. This table pools different baselines, so a term also measures which images "
        "and which readers its arms had, and is often significant when there is no true effect."
    )
    return terms


def _indicators(reads: pd.DataFrame, column: str) -> dict[str, np.ndarray]:
    labels = in_order(reads[column])
    if len(labels) > MOST_COEFFICIENTS:
        raise AnalysisError(
            f'The column "{column}" has {len(labels):,} different labels; a model needs a few.'
        )
    codes = pd.Index(labels).get_indexer(reads[column])
    return {label: codes == at for at, label in enumerate(labels)}


def _add_levels(terms: Terms, reads: pd.DataFrame, between_df: int) -> dict[str, np.ndarray]:
    if len(lacking := reads.loc[reads["level"].isna(), "reader"].unique()):
        raise AnalysisError(f"These readers have no level: {listed(lacking)}.")
    levels = _indicators(reads, "level")
    first, *others = levels
    if not others:
        raise AnalysisError(f"Every reader has the level {first}, so levels cannot be compared.")
    if not terms.add({("level", name): levels[name] for name in others}):
        raise AnalysisError(
            "The levels read different arms, so the effects of level and arm cannot be separated."
        )
    terms.cells |= {f"at level {name}": cell for name, cell in levels.items()}
    df = between_df - len(others)
    terms.contrasts += [
        Contrast(f"Level {name} vs {first}", "level", {("level", name): 1.0}, df) for name in others
    ]
    terms.notes.append(f"Constants are for level {first}.")
    return levels


def _add_interactions(
    terms: Terms, arms: dict[str, np.ndarray], levels: dict[str, np.ndarray], plan: Plan
) -> None:
    cells = {
        f"at level {name} in arm {plan.label(arm)}": arms[arm] & levels[name]
        for arm in arms
        for name in levels
    }
    if empty := [name for name, cell in cells.items() if not cell.any()]:
        raise AnalysisError(
            f"An interaction needs every level in every arm, but nobody read {listed(empty)}."
        )
    first, *others = levels
    terms.add({("both", arm, name): arms[arm] & levels[name] for arm in list(arms)[1:] for name in others})
    terms.cells |= cells
    rows = []
    weights: dict[tuple[str, ...], float]
    for row in (row for row in terms.contrasts if row.arm):
        df = row.reader_df - len(others)
        rows.append(Contrast(f"{row.name}, level {first}", row.kind, row.weights, df, row.arm, row.baseline))
        for name in others:
            if row.baseline:
                weights = {("both", str(row.arm), name): 1.0, ("both", row.baseline, name): -1.0}
                rows.append(Contrast(f"{row.name} × level {name}", "interaction", weights, df))
            else:
                weights = {("both", str(row.arm), name): 1.0, ("level", name): 1.0}
                label = f"Level {name} vs {first}, in {plan.label(str(row.arm))}"
                rows.append(Contrast(label, "level", weights, df))
    terms.contrasts = rows
    terms.notes[-1] = f"A row with × is how much the comparison differs at that level from level {first}."


def _add_shared_interactions(terms: Terms, aided: np.ndarray, levels: dict[str, np.ndarray], df: int) -> None:
    first, *others = levels
    if df < 1 or not terms.add({("aided", name): aided & levels[name] for name in others}):
        raise AnalysisError(
            "An interaction with level needs more readers than levels, each reading a compared arm or its "
            "baseline. Use level as a covariate."
        )
    for name, cell in levels.items():
        both = {
            f"at level {name} in the compared arms": cell & aided,
            f"at level {name} at baseline": cell & ~aided,
        }
        terms.cells |= {label: part for label, part in both.items() if part.any()}
    terms.contrasts += [
        Contrast(f"Any comparison × level {name}", "interaction", {("aided", name): 1.0}, df)
        for name in others
    ]
    terms.notes[-1] = (
        f"Constants and comparisons are for level {first}. An arm has too few readers to tell a level from "
        "a person, so all the comparisons share one interaction with level."
    )


def _add_periods(terms: Terms, reads: pd.DataFrame, df: int) -> None:
    periods = _indicators(reads, "period")
    if len(periods) < 2:
        return
    first, *others = periods
    if reads["period"].isna().any():
        terms.notes.append("Some reads have no period, so the model does not allow for period.")
    elif terms.add({("period", name): periods[name] for name in others}):
        terms.cells |= {f"in period {name}": cell for name, cell in periods.items()}
        terms.contrasts += [
            Contrast(f"Period {name} vs {first}", "period", {("period", name): 1.0}, df) for name in others
        ]
    else:
        terms.notes.append(
            "The arms came in one order for everyone, so practice cannot be told from the arm's effect."
        )
