"""A trained network behind the generator interface."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch

from inference.engine.counterfactuals.exaggeration.canvas import Canvas, to_pixels
from inference.engine.counterfactuals.exaggeration.files import load_network
from inference.engine.counterfactuals.exaggeration.networks import Redrawer
from inference.engine.counterfactuals.exaggeration.recipes import BINS
from inference.engine.counterfactuals.interface import Counterfactual, Target

NAME = "Progressive exaggeration"


class Exaggeration:
    """With `batch_statistics`, as in the authors' scripts, a pair depends on the three made beside it."""

    batch_size = 4

    def __init__(
        self, target: Target, network: Redrawer, *, name: str = NAME, batch_statistics: bool = False
    ) -> None:
        self.name = name
        self.canvas = Canvas(target)
        self.network = network.to(target.classifier.hardware.device).train(batch_statistics)

    def generate(self, images: Sequence[np.ndarray]) -> list[Counterfactual]:
        pairs = []
        for original, series in zip(images, self.series(images), strict=True):
            benign, *steps, malignant = (self.canvas.unsquashed(member, original) for member in series)
            pairs.append(Counterfactual(benign=benign, malignant=malignant, steps=steps))
        return pairs

    @torch.no_grad()
    def series(self, images: Sequence[np.ndarray]) -> list[np.ndarray]:
        """Each image redrawn for every bin: uint8, (BINS, height, width, 3)."""
        redrawn: list[np.ndarray] = []
        for start in range(0, len(images), self.batch_size):
            batch = self.canvas.to_tensor(
                [self.canvas.fitted(one) for one in images[start:][: self.batch_size]]
            )
            bins = torch.arange(BINS, device=batch.device)[:, None].expand(-1, len(batch))
            redrawn.extend(np.stack([to_pixels(self.network(batch, row)) for row in bins], 1))
        return redrawn


def load_generator(
    target: Target, path: Path, *, name: str = NAME, batch_statistics: bool = False
) -> Exaggeration:
    return Exaggeration(target, load_network(path), name=name, batch_statistics=batch_statistics)
