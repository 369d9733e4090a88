"""What every generator is given, and what it gives back.

"Malignant" is the member that is meant to score as the chosen class, whichever class that is, and
"benign" the member that is meant to score as the rest.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from math import log
from typing import Protocol, Self

import numpy as np
from torch import Tensor

from inference.engine.classifier import Classifier, log_odds
from inference.engine.errors import EngineError
from inference.engine.hardware import Batches


@dataclass(frozen=True)
class Target:
    """One class of a classifier against the rest. An image is positive from `threshold` upwards."""

    classifier: Classifier
    positive_class: str
    threshold: float
    original: Classifier | None = None  # where `classifier` is only a differentiable copy

    @classmethod
    def of(cls, classifier: Classifier, positive_class: str, threshold: float | None = None) -> Self:
        """Without `threshold`, the model's own for that class, or else a half."""
        card = classifier.card
        if positive_class not in card.classes:
            raise EngineError(
                f"The model has no class “{positive_class}”. It has: {', '.join(card.classes)}."
            )
        if threshold is None and card.threshold is not None:
            if positive_class == card.positive_class:
                threshold = card.threshold
            elif len(card.classes) == 2:
                threshold = 1 - card.threshold
        if threshold is not None and not 0 < threshold < 1:
            raise EngineError("The threshold must lie between 0 and 1.")
        return cls(classifier, positive_class, threshold or 0.5)

    @property
    def judge(self) -> Classifier:
        return self.original or self.classifier

    @property
    def index(self) -> int:
        return self.classifier.card.classes.index(self.positive_class)

    @property
    def threshold_log_odds(self) -> float:
        return log(self.threshold / (1 - self.threshold))

    def log_odds(self, images: Tensor) -> Tensor:
        """Of the class, with gradients, for RGB images in 0-1 at the model's size. Its sigmoid is the score."""
        return log_odds(self.classifier(images), self.index)

    def probabilities(self, images: Sequence[np.ndarray]) -> np.ndarray:
        """(images, classes) for uint8 RGB of any size, by the model's ordinary path and in float32."""
        classifier, card = self.judge, self.judge.card

        def score(batch: Sequence[np.ndarray]) -> np.ndarray:
            framed = classifier.to_tensor([classifier.frame(image).pixels for image in batch])
            return classifier.probabilities(framed).cpu().numpy()

        batches = Batches(classifier.hardware.batch_size(card.width, card.height))
        return np.concatenate([np.empty((0, len(card.classes)), np.float32), *batches.map(score, images)])

    def scores(self, images: Sequence[np.ndarray]) -> np.ndarray:
        return self.probabilities(images)[:, self.index]


@dataclass(frozen=True, kw_only=True)
class Counterfactual:
    """Images are uint8 RGB. The members are of one size, which need not be the original's or the steps'."""

    benign: np.ndarray
    malignant: np.ndarray
    steps: list[np.ndarray] = field(default_factory=list)  # between the two, starting on the benign side
    shares: dict[str, float] = field(default_factory=dict)  # of the score change, by part; they sum to 1


class Generator(Protocol):
    """Made for one Target. It raises EngineError when made, if it cannot work with that model at all."""

    name: str  # as shown to users, such as "Constrained edits"
    batch_size: int  # how many images `generate` likes to be given at once

    def generate(self, images: Sequence[np.ndarray]) -> list[Counterfactual]:
        """One pair for each upright uint8 RGB image, of any size, in order."""
