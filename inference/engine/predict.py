"""Probabilities for many images, in flat memory."""

from collections.abc import Iterable, Iterator
from itertools import islice
from typing import Any

import numpy as np
from torch import Tensor

from inference.engine.classifier import Classifier
from inference.engine.errors import EngineError
from inference.engine.framing import Loader
from inference.engine.hardware import Batches
from inference.engine.loading import framed_pixels

CLOSE_CALL = 0.04  # twice the error that the fast precision is allowed
ALLOWED_ERROR = 0.02
CHECK_EVERY = 64


def predict(
    classifier: Classifier, sources: Iterable[Any], loader: Loader, *, exact: bool = False
) -> Iterator[np.ndarray]:
    """Yield each image's probabilities, in order. `exact` decodes every pixel and computes in float32."""
    card = classifier.card
    scorer = _Scorer(classifier, fast=not exact)
    batches = Batches(classifier.hardware.batch_size(card.width, card.height))
    images = framed_pixels(card, sources, loader, reduce=not exact)
    while batch := list(islice(images, batches.size)):
        for probabilities in batches.map(scorer, batch):
            yield from probabilities


class _Scorer:
    """Uses the fast precision until it strays: close calls, and a sample, are repeated in float32."""

    def __init__(self, classifier: Classifier, *, fast: bool) -> None:
        self.classifier = classifier
        self.fast = fast and classifier.hardware.has_fast_precision and classifier.card.library != "onnx"
        self.unchecked = CHECK_EVERY

    def __call__(self, pixels: list[np.ndarray]) -> np.ndarray:
        images = self.classifier.to_tensor(pixels)
        probabilities = self.classifier.probabilities(images, fast=self.fast)
        if self.fast:
            margins = self._margins(probabilities)
            doubtful = ~(margins >= CLOSE_CALL)
            self.unchecked += len(pixels)
            if self.unchecked >= CHECK_EVERY:
                doubtful[margins.argmin()] = True
            if doubtful.any():
                self.unchecked = 0
                exact = self.classifier.probabilities(images[doubtful])
                if not (exact - probabilities[doubtful]).abs().max() <= ALLOWED_ERROR / 2:
                    self.fast = False
                    return self(pixels)
                probabilities[doubtful] = exact
        if not probabilities.isfinite().all():
            raise EngineError("The model gives values that are not numbers. Its weights may be damaged.")
        return probabilities.cpu().numpy()

    def _margins(self, probabilities: Tensor) -> Tensor:
        """How far each image is from being called something else."""
        card = self.classifier.card
        top = probabilities.topk(2).values
        margins = top[:, 0] - top[:, 1]
        if card.threshold is None or card.positive_class is None:
            return margins
        positive = probabilities[:, card.classes.index(card.positive_class)]
        return margins.minimum(2 * (positive - card.threshold).abs())
