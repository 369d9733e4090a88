"""The soft vote of several modalities' models."""

from collections.abc import Sequence

import numpy as np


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
