"""Comparisons made from each reader's own means, with no model."""

from dataclasses import dataclass

import numpy as np
from scipy.special import logit

from analysis.stats.effects import Effect, wald
from analysis.stats.grid import reads_per_reader
from analysis.stats.mrmc.orh import Figures, mean_figures

# Every reader weighs the same, so one who has barely begun would swing the mean.
FEWEST_READS = 5


@dataclass(frozen=True)
class ReaderMeans:
    """Readers' means in an arm and its baseline, and which reads (readers x cases) went into each."""

    arm: Figures
    baseline: Figures
    used: tuple[np.ndarray, np.ndarray]

    def these_readers(self) -> Effect:
        """The difference with readers fixed and cases random, on t with the cases less one."""
        difference = self.arm.pooled() - self.baseline.pooled()
        cases = int((self.used[0] | self.used[1]).any(axis=0).sum())
        return wald(difference.values[0], float(np.sum(difference.pulls**2)), cases - 1)

    def difference(self, hillis: bool = False) -> Effect:
        return (self.arm - self.baseline).average(hillis=hillis)

    def log_odds_ratio(self) -> Effect:
        """Of the mean accuracies, by the delta method."""
        arm, arm_extra = _log_odds(self.arm, self.used[0])
        baseline, baseline_extra = _log_odds(self.baseline, self.used[1])
        effect = (arm - baseline).average(hillis=False)
        if self.difference().se is None:
            return Effect(effect.value)
        return _widened(effect, arm_extra + baseline_extra)

    def baseline_log_odds(self) -> Effect:
        figures, extra = _log_odds(self.baseline, self.used[1])
        return _widened(figures.average(hillis=False), extra)

    @property
    def penalised(self) -> bool:
        return any(figures.values.mean() in (0, 1) for figures in (self.arm, self.baseline))


def reader_means(arm: np.ndarray, baseline: np.ndarray, paired: bool) -> ReaderMeans | None:
    """From readers x cases, NaN where unread. With `paired`, only cases that a reader had in both count."""
    if paired:
        unpaired = np.isnan(arm + baseline)
        arm, baseline = np.where(unpaired, np.nan, arm), np.where(unpaired, np.nan, baseline)
    counts = np.array([reads_per_reader(arm), reads_per_reader(baseline)])
    if counts.min(axis=0).any():
        counts[:] = counts.min(axis=0)
    kept = counts >= np.clip(counts.max(axis=1).min(), 2, FEWEST_READS)
    if not kept.any(axis=1).all():
        return None
    used = ~np.isnan(arm) & kept[0][:, None], ~np.isnan(baseline) & kept[1][:, None]
    return ReaderMeans(mean_figures(arm[kept[0]]), mean_figures(baseline[kept[1]]), used)


def _log_odds(accuracies: Figures, used: np.ndarray) -> tuple[Figures, float]:
    """The readers' accuracies on the tangent to the logit at their mean, and any variance to add.

    An arm that is all right or all wrong gets half an answer each way, and Woolf's variance for them.
    """
    mean = observed = float(accuracies.values.mean())
    extra = 0.0
    if mean in (0, 1):
        reads = int(used.sum())
        mean, extra = (mean * reads + 0.5) / (reads + 1), 2 + 1 / (reads + 0.5)
    slope = 1 / (mean * (1 - mean))
    return Figures(logit(mean) + (accuracies.values - observed) * slope, accuracies.pulls * slope), extra


def _widened(effect: Effect, extra: float) -> Effect:
    if effect.se is None or effect.df is None:
        return effect
    return wald(effect.value, effect.se**2 + extra, effect.df)
