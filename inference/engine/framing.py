"""From an image's pixels to the pixels that a model sees."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np
from PIL import Image

from inference.engine.card import Card
from inference.engine.preprocess import preprocess

# loader(source, side) gives upright uint8 sRGB (height, width, 3). It may reduce the image to save
# time, but not below `side` pixels on the short side; None asks for every pixel.
Loader = Callable[[Any, int | None], np.ndarray]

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
    """Clean, resize and crop as timm and torchvision do, to the pixel."""
    image = Image.fromarray(clean(card, pixels))
    if card.crop == "squash":
        resized = image.resize((card.width, card.height), FILTERS[card.interpolation])
        return Framed(np.asarray(resized), (0.0, 0.0, 1.0, 1.0))

    assert card.crop_fraction
    cover_width, cover_height = int(card.width / card.crop_fraction), int(card.height / card.crop_fraction)
    if cover_width * image.height >= cover_height * image.width:
        width, height = cover_width, cover_width * image.height // image.width
    else:
        width, height = cover_height * image.width // image.height, cover_height
    left, top = round((width - card.width) / 2), round((height - card.height) / 2)
    right, bottom = left + card.width, top + card.height
    cropped = image.resize((width, height), FILTERS[card.interpolation]).crop((left, top, right, bottom))
    return Framed(np.asarray(cropped), (left / width, top / height, right / width, bottom / height))
