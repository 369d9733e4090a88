"""The random part of a model: which effects each read has, and which variance each effect has."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy import sparse

from analysis.stats.errors import AnalysisError
from analysis.stats.mixed.blocks import Factor, Layout

INTERCEPTS = ("reader", "case")
INTERACTIONS = (*INTERCEPTS, "reader:arm", "case:arm")
# Stored entries of the precision matrix. A fit holds several copies of it, each of 240 MB at this size.
LARGEST_MATRIX = 30_000_000


class RandomEffects:
    """Random intercepts for `terms`, less any that these reads cannot tell from another term.

    With `by_arm`, each arm has its own reader:arm variance, named "reader:arm[ARM]". "reader:case" has
    no columns here: the linear model absorbs it, using `pairs`.
    """

    def __init__(
        self, reads: pd.DataFrame, terms: Sequence[str] = INTERACTIONS, by_arm: bool = False
    ) -> None:
        codes = {name: pd.factorize(reads[name])[0] for name in ("reader", "case")}
        codes["arm"], arms = pd.factorize(reads["arm"])
        levels = _estimable_levels(codes, terms)
        self.terms = list(levels)
        self.pairs = _indicators(levels.pop("reader:case")[:, None]) if "reader:case" in levels else None

        # The more numerous of readers and cases form the blocks.
        blocked = max(("case", "reader"), key=lambda name: codes[name].max())
        inner = [term for term in levels if term.startswith(blocked)]
        slots = {term: len(arms) if term.endswith(":arm") else 1 for term in inner}
        blocks, width = int(codes[blocked].max()) + 1, max(sum(slots.values()), 1)
        columns: dict[str, np.ndarray] = {}
        first = 0
        for term in inner:
            columns[term] = codes[blocked] * width + first + (codes["arm"] if slots[term] > 1 else 0)
            first += slots[term]
        first = blocks * width
        for term in levels:
            if term not in inner:
                columns[term] = first + levels[term]
                first += int(levels[term].max()) + 1
        self.layout = Layout(blocks, width, first - blocks * width)
        if self.layout.size > LARGEST_MATRIX:
            raise AnalysisError(
                f"{codes['reader'].max() + 1:,} readers with {codes['case'].max() + 1:,} cases are too "
                "many for the mixed model. Choose the clustered fit, which is valid with so many readers."
            )

        used: dict[str, np.ndarray] = {}
        for term in levels:
            if by_arm and term == "reader:arm":
                used |= {f"{term}[{arm}]": columns[term][codes["arm"] == at] for at, arm in enumerate(arms)}
            else:
                used[term] = columns[term]
        self.names = list(used)
        # Which variance each effect has. A slot that no read uses has none.
        self.membership = np.zeros((len(used), first))
        for row, effects in zip(self.membership, used.values(), strict=True):
            row[effects] = 1
        self.counts = self.membership.sum(axis=1)
        self.reads_per_effect = np.array([len(effects) for effects in used.values()]) / self.counts
        per_read = np.array(list(columns.values()), dtype=int).reshape(len(columns), len(reads)).T
        self.matrix = _indicators(per_read, first)
        self.transposed = self.matrix.T.tocsr()
        self.products = self.layout.outer_products(self.matrix)
        self.diagonal = self.layout.position(np.arange(first), np.arange(first))
        self._unused = 1 - self.membership.sum(axis=0)

    def precisions(self, variances: np.ndarray) -> np.ndarray:
        return (1 / variances) @ self.membership + self._unused

    def factor(self, cross_products: np.ndarray, variances: np.ndarray) -> Factor:
        stored = cross_products.copy()
        stored[self.diagonal] += self.precisions(variances)
        return Factor(self.layout, stored)

    def log_determinant(self, factor: Factor, variances: np.ndarray) -> float:
        """log det(I + G Z'WZ), where G is the covariance of the effects."""
        return factor.log_determinant() + float(self.counts @ np.log(variances))

    def log_determinant_slopes(self, inverse: np.ndarray, variances: np.ndarray) -> np.ndarray:
        return (self.counts - self.membership @ inverse[self.diagonal] / variances) / variances


def _estimable_levels(codes: dict[str, np.ndarray], terms: Sequence[str]) -> dict[str, np.ndarray]:
    """Each term's level for each read. Levels are numbered as they appear, so equal groupings are equal."""
    taken = [codes["arm"], np.zeros_like(codes["arm"]), np.arange(len(codes["arm"]))]
    levels = {}
    for term in terms:
        first, _, second = term.partition(":")
        level = codes[first]
        if second:
            level = pd.factorize(level * (codes[second].max() + 1) + codes[second])[0]
        if not any(np.array_equal(level, other) for other in taken):
            taken.append(level)
            levels[term] = level
    return levels


def _indicators(columns: np.ndarray, width: int | None = None) -> sparse.csr_array:
    """A matrix with ones in the given columns of each row."""
    rows, per_row = columns.shape
    return sparse.csr_array(
        (np.ones(columns.size), columns.ravel(), np.arange(rows + 1) * per_row),
        shape=(rows, width or int(columns.max()) + 1),
    )
