"""What a model calls an image. No torch here, so pages may use it."""

import numpy as np
from numpy.typing import ArrayLike

from inference.engine.card import Card


def called_classes(card: Card, probabilities: ArrayLike) -> np.ndarray:
    """Along the last axis: the positive class if it reaches the threshold, else the likeliest of the rest."""
    ranked = np.array(probabilities)
    if card.threshold is not None:
        positive = card.classes.index(card.positive_class)
        ranked[..., positive] = np.where(ranked[..., positive] >= card.threshold, 2, -1)
    return ranked.argmax(-1)
