"""The picture that a generator draws on, and the classifier's view of it."""

from dataclasses import replace

import numpy as np
import torch
from PIL import Image
from torch import Tensor

from inference.engine.counterfactuals.interface import Target
from inference.engine.framing import clean, frame

TRAINING_ZOOM = 1.2
KNOTS = 21


class Canvas:
    """The model's input before its crop and its cleaning, so that a saved member is scored as in training."""

    def __init__(self, target: Target) -> None:
        self.target = target
        card = target.classifier.card
        fraction = (card.crop == "centre" and card.crop_fraction) or 1
        self.width, self.height = int(card.width / fraction), int(card.height / fraction)
        self.has_cleaning = bool(card.equalise or card.hair_removal or card.segmentation)
        self._card = replace(
            card,
            width=self.width,
            height=self.height,
            crop_fraction=1,
            interpolation="bilinear",
            equalise=False,
            hair_removal=None,
            segmentation=None,
        )

    def fitted(self, pixels: np.ndarray) -> np.ndarray:
        return frame(self._card, pixels).pixels

    def enlarged(self, pixels: np.ndarray) -> np.ndarray:
        """What training takes its random crops from."""
        width, height = int(TRAINING_ZOOM * self.width), int(TRAINING_ZOOM * self.height)
        if self._card.crop == "centre":
            scale = max(width / pixels.shape[1], height / pixels.shape[0])
            width, height = round(scale * pixels.shape[1]), round(scale * pixels.shape[0])
        return _resized(pixels, width, height)

    def unsquashed(self, member: np.ndarray, original: np.ndarray) -> np.ndarray:
        """A lesion's shape is among the things that annotators judge."""
        if self._card.crop == "centre":
            return member
        scale = max(self.width / original.shape[1], self.height / original.shape[0])
        return _resized(member, round(scale * original.shape[1]), round(scale * original.shape[0]))

    def to_tensor(self, pixels: list[np.ndarray]) -> Tensor:
        return self.target.classifier.to_tensor(pixels) * 2 - 1

    def log_odds(self, images: Tensor) -> Tensor:
        card = self.target.classifier.card
        images = (images + 1) / 2
        if self.has_cleaning:  # The values are those of the true steps; the gradient is a stand-in's.
            stand_in = soft_equalise(images) if card.equalise else images
            cleaned = [clean(card, pixels) for pixels in to_pixels(images * 2 - 1)]
            images = self.target.classifier.to_tensor(cleaned) + (stand_in - stand_in.detach())
        left, top = round((self.width - card.width) / 2), round((self.height - card.height) / 2)
        return self.target.log_odds(images[:, :, top : top + card.height, left : left + card.width])


def to_pixels(images: Tensor) -> np.ndarray:
    return ((images.detach() + 1) * 127.5).round().byte().permute(0, 2, 3, 1).contiguous().cpu().numpy()


def soft_equalise(images: Tensor) -> Tensor:
    """Histogram equalisation of each channel, with a gradient: a ramp stands in for counting."""
    values = _stretched(images.flatten(2))
    knots = torch.linspace(0, 1, KNOTS, device=images.device)
    shares = torch.stack([(0.5 + 25.5 * (knot - values)).clamp(0, 1).mean(2) for knot in knots], 2)
    place = values * (KNOTS - 1)
    below = place.long().clamp(max=KNOTS - 2)
    mapped = torch.lerp(shares.gather(2, below), shares.gather(2, below + 1), place - below)
    return _stretched(mapped).reshape(images.shape)


def _stretched(values: Tensor) -> Tensor:
    values = values - values.amin(2, keepdim=True)
    return values / (values.amax(2, keepdim=True) + 1e-5)


def _resized(pixels: np.ndarray, width: int, height: int) -> np.ndarray:
    return np.asarray(Image.fromarray(pixels).resize((width, height), Image.Resampling.BICUBIC))
