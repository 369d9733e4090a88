"""The default models: a mixed logit for correctness and a linear mixed model for log seconds."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from analysis.stats.errors import AnalysisError
from analysis.stats.mixed import LinearModel, LogitModel, MixedFit, RandomEffects
from analysis.stats.mixed.effects import INTERACTIONS
from analysis.stats.reads import counted, listed
from analysis.stats.terms import Terms

# The gain in log-likelihood at which each arm gets its own reader x arm variance. Sharing one wrongly
# costs false positives, most of all for time, where the reads' own noise hides less of the difference.
BY_ARM_GAIN = {"correct": 2.0, "seconds": 0.0}


@dataclass(frozen=True)
class Model:
    terms: Terms
    estimator: LogitModel | LinearModel
    random_terms: list[str]
    by_arm: bool
    penalised: bool
    notes: list[str]

    @property
    def fit(self) -> MixedFit:
        return self.estimator.fit

    @property
    def description(self) -> str:
        logit = isinstance(self.estimator, LogitModel)
        kind = "mixed logit (Laplace approximation)" if logit else "linear mixed model of log seconds (REML)"
        names = [term_name(term) for term in self.random_terms]
        random = (
            f"random effects for {listed(names)}" if names else "no random effect that could be estimated"
        )
        return f"a {kind} with {random}" + (", and a fixed effect of period" if self.terms.has_period else "")

    def total_variance(self, arm: str) -> float:
        """The variance of the random effects of one read in the arm."""
        variances = self.fit.variances
        return sum(variances[name] for name in variances if "[" not in name or name == f"reader:arm[{arm}]")


def term_name(term: str) -> str:
    name, _, arm = term.partition("[")
    return name.replace(":", " × ") + (f" in {arm[:-1]}" if arm else "")


def usable_reads(reads: pd.DataFrame, outcome: str, logged: bool = True) -> tuple[pd.DataFrame, list[str]]:
    """The reads that have the outcome, and a note of those that do not."""
    kept = reads[outcome] > 0 if outcome == "seconds" and logged else reads[outcome].notna()
    lacking = "no time" if outcome == "seconds" else "no score"
    if not kept.any():
        raise AnalysisError(f"Every read has {lacking}.")
    if kept.all():
        return reads, []
    return reads[kept], [f"Left out: {counted(int((~kept).sum()), 'read')} with {lacking}."]


def outcome_values(reads: pd.DataFrame, outcome: str) -> np.ndarray:
    values = reads[outcome].to_numpy(float)
    return np.log(values) if outcome == "seconds" else values


def separation_notes(terms: Terms, correct: np.ndarray) -> list[str]:
    if correct.min() == correct.max():
        raise AnalysisError(
            f"Every answer was {'right' if correct[0] else 'wrong'}, so the arms do not differ."
        )
    if not (separated := terms.separated(correct)):
        return []
    return [
        f"The estimates are penalised to keep them finite, because {listed(separated, '; ')}. The penalty "
        "adds half a right and half a wrong answer for each term."
    ]


def fit_mixed(reads: pd.DataFrame, outcome: str, terms: Terms, random: Sequence[str] | None = None) -> Model:
    values, design = outcome_values(reads, outcome), terms.matrix
    if len(values) < design.shape[1] + 2:
        raise AnalysisError(f"There are too few reads so far ({len(values)}) to fit a model.")
    notes = separation_notes(terms, values) if outcome == "correct" else []
    penalised = bool(notes)
    wanted = random or (*INTERACTIONS, *(["reader:case"] if outcome == "seconds" else []))

    def fitted(by_arm: bool) -> LogitModel | LinearModel:
        effects = RandomEffects(reads, wanted, by_arm)
        if outcome == "seconds":
            return LinearModel(values, design, effects)
        return LogitModel(values, design, effects, penalised)

    # One reader x arm variance serves two arms however it is shared between them. Over more arms it
    # would understate the error of a comparison in which readers differ more than in the rest.
    estimator, arms, by_arm = fitted(False), reads["arm"].nunique(), False
    if random is None and arms > 2 and estimator.variances.get("reader:arm"):
        separate = fitted(True)
        if by_arm := separate.log_likelihood - estimator.log_likelihood > BY_ARM_GAIN[outcome]:
            estimator = separate
            notes.append(
                "Each arm has its own reader × arm variance, since readers may differ more in some arms."
            )
    if zero := [term_name(name) for name, variance in estimator.variances.items() if not variance]:
        notes.append(
            f"The variance of {listed(zero)} was estimated as zero (a singular fit), as is common in "
            "small studies. The estimates stand."
        )
    return Model(terms, estimator, estimator.effects.terms, by_arm, penalised, notes)
