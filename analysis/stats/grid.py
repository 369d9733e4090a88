"""Reads laid out as readers x cases, one array for each arm."""

import numpy as np
import pandas as pd

from analysis.stats.errors import AnalysisError
from analysis.stats.reads import in_order

LARGEST_GRID = 50_000_000


class Grid:
    """`arms[arm][reader, case]` is the read's value, or NaN where there is none."""

    def __init__(self, reads: pd.DataFrame, values: np.ndarray) -> None:
        self.readers = in_order(reads["reader"])
        rows = pd.Index(self.readers).get_indexer(reads["reader"])
        self.case_of_read, cases = pd.factorize(reads["case"])
        arms = in_order(reads["arm"])
        shape = (len(arms), len(self.readers), len(cases))
        if np.prod(shape) > LARGEST_GRID:
            raise AnalysisError(
                f"{shape[0]:,} arms, {shape[1]:,} readers and {shape[2]:,} cases are too many to analyse "
                f"together: their product may be at most {LARGEST_GRID:,}."
            )
        layers = np.full(shape, np.nan)
        layers[pd.Index(arms).get_indexer(reads["arm"]), rows, self.case_of_read] = values
        self.arms = dict(zip(arms, layers, strict=True))


def reads_per_reader(values: np.ndarray) -> np.ndarray:
    return (~np.isnan(values)).sum(axis=1)
