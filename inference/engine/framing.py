"""From an image's pixels to the pixels that a model sees."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np
import torch
from PIL import Image
from torch.nn import functional

from inference.engine.card import Card
from inference.engine.preprocess import preprocess

# loader(source, side) gives upright uint8 sRGB (height, width, 3). It may reduce the image to save
# time, but not below `side` pixels on the short side; None asks for every pixel.
Loader = Callable[[Any, int | None], np.ndarray]

LARGE_PIXELS = 2_000_000
FILTERS = {
    "bilinear": Image.Resampling.BILINEAR,
    "bicubic": Image.Resampling.BICUBIC,
    "nearest": Image.Resampling.NEAREST,
}


@dataclass(frozen=True)
class Framed:
    pixels: np.ndarray  # uint8 RGB, (card.height, card.width, 3)
    box: tuple[float, float, float, float]  # left, top, right, bottom, as fractions of the image


def decode_side(card: Card) -> int | None:
    """The smallest short side from which resizing still gives nearly the same pixels."""
    if card.interpolation == "nearest" or card.equalise:
        return None  # both depend on single pixels
    side = round(3 * max(card.width, card.height) / (card.crop_fraction or 1))
    return max(side, 450) if card.hair_removal or card.segmentation else side


def clean(card: Card, pixels: np.ndarray) -> np.ndarray:
    """The card's optional steps, which keep the image's size."""
    if card.hair_removal or card.segmentation:
        pixels = preprocess(pixels, hair_removal=card.hair_removal, segmentation=card.segmentation)
    if card.equalise:
        pixels = cv2.merge([cv2.equalizeHist(channel) for channel in cv2.split(pixels)])
    return pixels


def frame(card: Card, pixels: np.ndarray) -> Framed:
    """Clean, resize and crop as timm and torchvision do."""
    pixels = clean(card, pixels)
    if card.crop == "squash":
        return Framed(_resized(pixels, card.width, card.height, card.interpolation), (0.0, 0.0, 1.0, 1.0))

    assert card.crop_fraction
    rows, columns = pixels.shape[:2]
    cover_width, cover_height = int(card.width / card.crop_fraction), int(card.height / card.crop_fraction)
    if cover_width * rows >= cover_height * columns:
        width, height = cover_width, cover_width * rows // columns
    else:
        width, height = cover_height * columns // rows, cover_height
    left, top = round((width - card.width) / 2), round((height - card.height) / 2)
    right, bottom = left + card.width, top + card.height
    cropped = _resized(pixels, width, height, card.interpolation)[top:bottom, left:right]
    return Framed(np.ascontiguousarray(cropped), (left / width, top / height, right / width, bottom / height))


def _resized(pixels: np.ndarray, width: int, height: int, interpolation: str) -> np.ndarray:
    if interpolation == "nearest" or pixels.shape[0] * pixels.shape[1] < LARGE_PIXELS:
        return np.asarray(Image.fromarray(pixels).resize((width, height), FILTERS[interpolation]))
    # Pillow's filter, nine times as fast. About one value in 400 rounds the other way.
    batch = torch.from_numpy(np.require(pixels, requirements=["C", "W"]))[None].permute(0, 3, 1, 2)
    resized = functional.interpolate(batch, (height, width), mode=interpolation, antialias=True)
    return resized[0].permute(1, 2, 0).numpy()
