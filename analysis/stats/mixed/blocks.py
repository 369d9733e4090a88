"""Symmetric matrices that are block diagonal apart from a dense border.

The effects of one case touch no other case, so the precision matrix of the random effects has a small
block for each case, bordered by the readers. Eliminating the blocks leaves a system the size of the
border, and the cost grows linearly with the number of cases.
"""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

ROWS_AT_ONCE = 5000


@dataclass(frozen=True)
class Layout:
    """Such a matrix as one vector: the blocks, then their rows of the border, then the corner."""

    blocks: int
    width: int
    border: int

    @property
    def inner(self) -> int:
        return self.blocks * self.width

    @property
    def size(self) -> int:
        return self.inner * (self.width + self.border) + self.border**2

    def split(self, stored: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        edge_at, corner_at = self.inner * self.width, self.size - self.border**2
        return (
            stored[:edge_at].reshape(self.blocks, self.width, self.width),
            stored[edge_at:corner_at].reshape(self.blocks, self.width, self.border),
            stored[corner_at:].reshape(self.border, self.border),
        )

    def position(self, row: np.ndarray, column: np.ndarray) -> np.ndarray:
        """Where the entry is stored. The border's lower half is not, and must not be asked for."""
        in_block = row * self.width + column % self.width
        in_border = self.inner * self.width + row * self.border + column - self.inner
        return np.where(column < self.inner, in_block, in_border)

    def outer_products(self, rows: sparse.csr_array) -> sparse.csc_array:
        """The map from a weight for each row to the stored form of rows' x diag(weights) x rows."""
        # In slices, since the working arrays are several times the size of the result.
        starts = range(0, rows.shape[0], ROWS_AT_ONCE)
        return sparse.hstack([self._outer_products(rows[at : at + ROWS_AT_ONCE]) for at in starts], "csc")

    def _outer_products(self, rows: sparse.csr_array) -> sparse.csc_array:
        counts = np.diff(rows.indptr)
        owner = np.repeat(np.arange(len(counts)), counts**2)
        within = np.arange(len(owner)) - np.repeat(np.cumsum(counts**2) - counts**2, counts**2)
        left, right = np.divmod(within, counts[owner]) + rows.indptr[owner]
        kept = (rows.indices[left] < self.inner) | (rows.indices[right] >= self.inner)
        left, right = left[kept], right[kept]
        starts = np.searchsorted(owner[kept], np.arange(len(counts) + 1)).astype(np.int32)
        positions = self.position(rows.indices[left], rows.indices[right]).astype(np.int32)
        return sparse.csc_array(
            (rows.data[left] * rows.data[right], positions, starts), shape=(self.size, len(counts))
        )


class Factor:
    """A positive definite matrix of that shape, with its blocks eliminated."""

    def __init__(self, layout: Layout, stored: np.ndarray) -> None:
        self.layout = layout
        self.blocks, edge, corner = layout.split(stored)
        self.blocks_inverse = np.linalg.inv(self.blocks)
        flat = (layout.inner, layout.border)
        self.reduced_edge = (self.blocks_inverse @ edge).reshape(flat)
        self.schur = corner - edge.reshape(flat).T @ self.reduced_edge

    def log_determinant(self) -> float:
        return float(np.linalg.slogdet(self.blocks)[1].sum() + np.linalg.slogdet(self.schur)[1])

    def solve(self, right_side: np.ndarray) -> np.ndarray:
        layout = self.layout
        inner, outer = right_side[: layout.inner], right_side[layout.inner :]
        border = np.linalg.solve(self.schur, outer - self.reduced_edge.T @ inner)
        alone = self.blocks_inverse @ inner.reshape(layout.blocks, layout.width, -1)
        return np.concatenate([alone.reshape(inner.shape) - self.reduced_edge @ border, border])

    def inverse_for_traces(self) -> np.ndarray:
        """A vector whose dot product with any stored matrix B is trace(inverse x B)."""
        layout = self.layout
        by_block = (layout.blocks, layout.width, layout.border)
        corner = np.linalg.inv(self.schur)
        edge = (self.reduced_edge @ corner).reshape(by_block)
        blocks = self.blocks_inverse + edge @ self.reduced_edge.reshape(by_block).transpose(0, 2, 1)
        # The border counts twice, since only one of its halves is stored.
        return np.concatenate([blocks.ravel(), -2 * edge.ravel(), corner.ravel()])
