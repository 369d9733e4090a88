"""Intervals that resample source images, since the labels and pairs of one image are not independent."""

import functools
import math

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from analysis.stats.intervals import Estimate, score_interval

RESAMPLES = 2000


@functools.lru_cache(maxsize=2)
def _times_drawn(count: int) -> np.ndarray:
    """How often each resample holds each of so many images. The seed is fixed, so a report is repeatable."""
    draws = np.random.default_rng(0).integers(count or 1, size=(RESAMPLES, count), dtype=np.int32)
    return np.array([np.bincount(draw, minlength=count) for draw in draws], dtype=float)


class Resampler:
    """Draws the source images of some labels with replacement."""

    def __init__(self, labels: pd.DataFrame) -> None:
        self._sources = pd.MultiIndex.from_frame(labels[["dataset", "source"]]).unique().sort_values()
        self.count = len(self._sources)
        self._weights = _times_drawn(self.count)
        self._labels = self.sums(self.places(labels))

    def places(self, rows: pd.DataFrame) -> np.ndarray:
        """The number of each row's source image."""
        return self._sources.get_indexer(pd.MultiIndex.from_frame(rows[["dataset", "source"]]))

    def sums(self, places: np.ndarray, values: np.ndarray | None = None) -> np.ndarray:
        """The sum of `values` in each source image, or else its number of rows."""
        return np.bincount(places, values, minlength=self.count).astype(float)

    def resampled_means(self, sums: np.ndarray) -> np.ndarray:
        """A mean over the labels for each resample, from sums by source."""
        return (self._weights @ sums) / (self._weights @ self._labels)

    def share_where(self, rows: pd.DataFrame, holds: pd.Series) -> Estimate:
        return self.share(self.sums(self.places(rows), holds.to_numpy(dtype=float)))

    def share(self, sums: np.ndarray) -> Estimate:
        """Wilson's interval at the resampled variance. Percentiles would have no width at 0% or 100%."""
        total = self._labels.sum()
        value = float(sums.sum() / total) if total else math.nan
        if self.count < 2:
            return Estimate(value)
        variance = self.resampled_means(sums).var() * self.count / (self.count - 1)
        critical = float(stdtrit(self.count - 1, 0.975))
        return score_interval(value, variance, self.count, at_most=total, critical=critical)
