"""The soft vote of several modalities' models."""

from collections.abc import Mapping, Sequence
from typing import Any, TypeVar

import numpy as np

Key = TypeVar("Key", int, str)


def soft_vote(
    probabilities: np.ndarray, weights: Sequence[float] | np.ndarray, temperature: float = 1.0
) -> np.ndarray:
    """The weighted mean of (modalities, cases, classes), over the modalities that are not NaN for a case.

    The temperature acts on the mean's logarithm. It corrects the doubt that averaging adds, so a case
    with one modality keeps that model's probabilities.
    """
    present = ~np.isnan(probabilities[:, :, 0])
    total = np.einsum("m,mck->ck", np.asarray(weights), np.nan_to_num(probabilities))
    total **= np.where(present.sum(axis=0) > 1, 1 / temperature, 1)[:, None]
    return total / total.sum(axis=1, keepdims=True)


def vote_by_case(
    modalities: Sequence[Mapping[Key, Any]], weights: Sequence[float] | np.ndarray, temperature: float
) -> dict[Key, np.ndarray]:
    """From each modality's probabilities for the cases that it has."""
    rows = {case: row for by_case in modalities for case, row in by_case.items()}
    stacked = [
        [by_case.get(case, np.full(len(row), np.nan)) for case, row in rows.items()] for by_case in modalities
    ]
    return dict(sorted(zip(rows, soft_vote(np.array(stacked), weights, temperature), strict=True)))
