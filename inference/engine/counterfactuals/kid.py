"""Kernel distance (KID) between real images and the members made from them.

The features are DINOv2's, not Inception's: it is the network that training fetches anyway.
"""

from collections.abc import Sequence

import numpy as np
import torch

from inference.engine.card import Card
from inference.engine.classifier import Classifier
from inference.engine.networks import build_network, native_settings
from inference.engine.training.recipes import DINOV2

SIDE = 154
FEWEST_PAIRS = 10


class Describer:
    """Raises EngineError when made, if the network is neither on this computer nor to be fetched."""

    def __init__(self) -> None:
        own = {"width": SIDE, "height": SIDE, "crop": "squash", "interpolation": "bicubic", "head": "probe"}
        unused = {"classes": ["real", "made"], "channel_order": "RGB", "output": "logits", "threshold": None}
        card = Card.from_dict(native_settings(DINOV2) | own | unused | {"networks": [DINOV2]})
        self.network = build_network(card, DINOV2, pretrained=True).get_submodule("backbone")
        self.framer = Classifier(card, [self.network])

    @torch.no_grad()
    def __call__(self, images: Sequence[np.ndarray]) -> np.ndarray:
        batch = self.framer.to_tensor([self.framer.frame(image).pixels for image in images])
        with self.framer.hardware.autocast():
            return self.network(self.framer.normalise(batch)).float().cpu().numpy()


def kid(real: np.ndarray, made: np.ndarray) -> float:
    """For features in rows. A row is never set against the same row of `made`, which may be its own edit."""

    def mean_kernel(first: np.ndarray, second: np.ndarray) -> float:
        kernel = (first.astype(float) @ second.T / first.shape[1] + 1) ** 3
        return float(kernel[~np.eye(len(kernel), dtype=bool)].mean())

    return mean_kernel(real, real) + mean_kernel(made, made) - 2 * mean_kernel(real, made)
