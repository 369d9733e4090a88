"""Probabilities for many images, in flat memory.

Two shortcuts save time: the hardware's reduced precision, and decoding a large image at a smaller size.
Close calls, and a sample of the rest, are repeated without them. A shortcut that strays is given up.
"""

from collections.abc import Iterator, Sequence
from functools import partial
from itertools import islice
from typing import Any

import numpy as np
import torch

from inference.engine.classifier import Classifier
from inference.engine.errors import EngineError
from inference.engine.framing import Loader
from inference.engine.hardware import Batches
from inference.engine.loading import framed_pixels
from inference.engine.saliency.packing import PackedConvolutions

CLOSE_CALL = 0.04  # two probabilities that are each 0.02 out could swap places within this
ALLOWED_ERROR = 0.015  # in the sample; an image outside it can be further out
CHECK_EVERY = 64


def predict(
    classifier: Classifier, sources: Sequence[Any], loader: Loader, *, exact: bool = False
) -> Iterator[np.ndarray]:
    """Yield each image's probabilities, in order. `exact` takes no shortcut."""
    attempts = [(False, False)] if exact else [(False, True), (False, False)]
    if not exact and classifier.hardware.has_fast_precision and classifier.card.library != "onnx":
        attempts.insert(0, (True, True))
    scorer, done = _Scorer(classifier, loader), 0
    for fast, reduce in attempts:
        for probabilities in scorer.until_stray(sources[done:], fast=fast, reduce=reduce):
            done += 1
            yield probabilities


class _Scorer:
    def __init__(self, classifier: Classifier, loader: Loader) -> None:
        self.classifier, self.card, self.loader = classifier, classifier.card, loader
        size = classifier.hardware.batch_size(self.card.width, self.card.height)
        is_convolutional = any(isinstance(layer, torch.nn.BatchNorm2d) for layer in classifier.modules())
        if is_convolutional and classifier.hardware.device.type == "cpu":
            size = max(1, size * torch.get_num_threads() // 4)  # Feature maps outgrow the cache sooner.
        self.batches, self.convolutions = Batches(size), PackedConvolutions()

    def until_stray(self, sources: Sequence[Any], *, fast: bool, reduce: bool) -> Iterator[np.ndarray]:
        images = framed_pixels(self.card, sources, self.loader, reduce=reduce)
        start = 0
        while start < len(sources):
            # A short first group, so that a shortcut that does not suit the model wastes little.
            pixels = list(islice(images, CHECK_EVERY if start else 4))
            probabilities = self._score(pixels, fast=fast)
            if reduce:
                margins = np.nan_to_num(self._margins(probabilities))
                doubtful = np.flatnonzero(
                    (margins < CLOSE_CALL) | (np.arange(len(pixels)) == margins.argmin())
                )
                whole = framed_pixels(
                    self.card, [sources[start + int(at)] for at in doubtful], self.loader, reduce=False
                )
                exact = self._score(list(whole), fast=False)
                if not abs(exact - probabilities[doubtful]).max() <= ALLOWED_ERROR:
                    return
                probabilities[doubtful] = exact
            if not np.isfinite(probabilities).all():
                raise EngineError("The model gives values that are not numbers. Its weights may be damaged.")
            start += len(pixels)
            yield from probabilities

    def _score(self, pixels: list[np.ndarray], *, fast: bool) -> np.ndarray:
        return np.concatenate(list(self.batches.map(partial(self._score_batch, fast=fast), pixels)))

    def _score_batch(self, pixels: list[np.ndarray], *, fast: bool) -> np.ndarray:
        with self.convolutions:
            return self.classifier.probabilities(self.classifier.to_tensor(pixels), fast=fast).cpu().numpy()

    def _margins(self, probabilities: np.ndarray) -> np.ndarray:
        """How far each image is from being called something else."""
        ranked = np.sort(probabilities)
        margins = ranked[:, -1] - ranked[:, -2]
        if self.card.threshold is None or self.card.positive_class is None:
            return margins
        positive = probabilities[:, self.card.classes.index(self.card.positive_class)]
        return np.minimum(margins, 2 * abs(positive - self.card.threshold))
