"""The Obuchowski-Rockette-Hillis method, for any figure that each reader has in each arm."""

import math
from dataclasses import dataclass

import numpy as np

from analysis.stats.effects import NO_VARIATION, Effect, wald


@dataclass(frozen=True)
class Figures:
    """One figure for each reader, and each case's pull on it (zero for a case that was not read).

    The pulls are scaled so that `pulls @ pulls.T` is the figures' covariance over samples of cases.
    """

    values: np.ndarray
    pulls: np.ndarray

    def __sub__(self, other: "Figures") -> "Figures":
        return Figures(self.values - other.values, self.pulls - other.pulls)

    def of(self, readers: np.ndarray) -> "Figures":
        return Figures(self.values[readers], self.pulls[readers])

    def pooled(self) -> "Figures":
        """These readers' mean, as if it were one reader's figure."""
        return Figures(self.values.mean(keepdims=True), self.pulls.mean(axis=0, keepdims=True))

    def each(self, null: float = 0.0) -> list[Effect]:
        variances = (self.pulls**2).sum(axis=1)
        return [
            wald(value, variance, null=null) for value, variance in zip(self.values, variances, strict=True)
        ]

    @property
    def between_readers(self) -> float:
        """The variance of the mean that the spread of the readers' figures shows."""
        return float(self.values.var(ddof=1)) / len(self.values)

    @property
    def shared_by_readers(self) -> float:
        """The mean covariance of two readers' figures: Cov2, or for a difference twice Cov2 - Cov3."""
        readers = len(self.values)
        return float(np.sum(self.pulls.sum(axis=0) ** 2) - np.sum(self.pulls**2)) / (readers * (readers - 1))

    def average(self, fixed: str | None = None, null: float = 0.0, hillis: bool = True) -> Effect:
        """The mean over readers, with "readers" or "cases" or neither held fixed.

        Without `hillis`, the degrees of freedom are the readers less one, which is the least of Hillis's.
        """
        readers, mean = len(self.values), float(self.values.mean())
        if fixed == "readers":
            return self.pooled().each(null)[0]
        if readers < 2:
            return Effect(mean)
        between, df = self.between_readers, readers - 1.0
        variance = between + (0 if fixed == "cases" else max(self.shared_by_readers, 0))
        if hillis:
            df *= (variance / between) ** 2 if between > NO_VARIATION**2 else math.inf
        return wald(mean, variance, df, null)


def between_groups(first: Figures, second: Figures, fixed: str | None) -> Effect:
    """The difference between two sets of readers, on t with the smaller set less one."""
    difference, df = first.pooled() - second.pooled(), min(len(first.values), len(second.values)) - 1
    if fixed == "readers" or df < 1:
        return difference.average(fixed)
    across = float(first.pulls.mean(axis=0) @ second.pulls.mean(axis=0))
    of_cases = (
        0 if fixed == "cases" else max(first.shared_by_readers + second.shared_by_readers - 2 * across, 0)
    )
    return wald(difference.values[0], first.between_readers + second.between_readers + of_cases, df)


@dataclass(frozen=True)
class Components:
    """The variance components of two arms. The first two may be estimated below zero."""

    reader: float
    reader_by_arm: float
    error: float
    cov1: float
    cov2: float
    cov3: float


def components(first: Figures, second: Figures) -> Components:
    readers = len(first.values)
    within = (first.pulls @ first.pulls.T + second.pulls @ second.pulls.T) / 2
    across = first.pulls @ second.pulls.T
    others = ~np.eye(readers, dtype=bool)
    error, cov1 = float(within.diagonal().mean()), float(across.diagonal().mean())
    cov2, cov3 = float(within[others].mean()), float(across[others].mean())
    reader_square = float((first.values + second.values).var(ddof=1)) / 2
    interaction_square = float((first.values - second.values).var(ddof=1)) / 2
    return Components(
        reader=(reader_square - interaction_square) / 2 - cov1 + cov3,
        reader_by_arm=interaction_square - error + cov1 + cov2 - cov3,
        error=error,
        cov1=cov1,
        cov2=cov2,
        cov3=cov3,
    )


def mean_figures(scores: np.ndarray) -> Figures:
    """Each reader's mean over the cases read (the others are NaN), with its jackknife covariance."""
    read = ~np.isnan(scores)
    counts = read.sum(axis=1, keepdims=True)
    means = np.nansum(scores, axis=1, keepdims=True) / counts
    scale = np.sqrt(counts * np.maximum(counts - 1, 1))
    return Figures(means[:, 0], np.where(read, scores - means, 0) / scale)


def auc_figures(negatives: np.ndarray, positives: np.ndarray, delong: bool = False) -> Figures:
    """Each reader's AUC. Leaving out a case moves it by that case's placement, so nothing is refitted."""
    classes = [1 - placements(negatives, positives), placements(positives, negatives)]
    figures = [mean_figures(placed) for placed in classes]
    pulls = [part.pulls for part in figures]
    if not delong:
        counts = [(~np.isnan(placed)).sum(axis=1, keepdims=True) for placed in classes]
        kept = 1 - 1 / (counts[0] + counts[1])
        pulls = [pull * np.sqrt(kept * n / (n - 1)) for pull, n in zip(pulls, counts, strict=True)]
    return Figures(figures[1].values, np.hstack(pulls))


def placements(scores: np.ndarray, among: np.ndarray) -> np.ndarray:
    """For each of a reader's scores, the share of `among` that is below it, with ties counting half."""
    placed = np.full(scores.shape, np.nan)
    for row, own, others in zip(placed, scores, among, strict=True):
        ranked, read = np.sort(others[~np.isnan(others)]), ~np.isnan(own)
        twice = ranked.searchsorted(own[read], "left") + ranked.searchsorted(own[read], "right")
        row[read] = twice / (2 * max(len(ranked), 1))
    return placed
