"""Array helpers that both steps use."""

import cv2
import numpy as np


def shrink(image: np.ndarray, longest_side: int) -> np.ndarray:
    """The image with no side above `longest_side`; a smaller image is returned as it is."""
    height, width = image.shape[:2]
    scale = longest_side / max(height, width)
    if scale >= 1:
        return image
    size = (max(1, round(width * scale)), max(1, round(height * scale)))
    return cv2.resize(image, size, interpolation=cv2.INTER_AREA)


def resize_mask(mask: np.ndarray, like: np.ndarray) -> np.ndarray:
    """A boolean mask at the size of `like`, with smooth edges."""
    height, width = like.shape[:2]
    return cv2.resize(mask.astype(np.uint8) * 255, (width, height), interpolation=cv2.INTER_LINEAR) > 127


def odd(length: float) -> int:
    """The nearest odd size of at least 3, so that a kernel has a centre."""
    return max(3, 2 * int(length / 2) + 1)


def disc(diameter: float) -> np.ndarray:
    return cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (odd(diameter), odd(diameter)))
