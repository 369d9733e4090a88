"""From attributions to what people see."""

import cv2
import numpy as np

Box = tuple[float, float, float, float]  # left, top, right, bottom, as fractions of the image

PIXEL_METHODS = ("integrated-gradients", "expected-gradients", "gradient")
SMOOTHING = 0.025  # of the longest side
LEAST_VARIATION = 0.01
LEAST_STRENGTH = 1e-4  # in log-odds, summed over the image
OVERLAY_SIDE = 512
STRONGEST_OPACITY = 0.9


def evidence(values: np.ndarray, method: str) -> np.ndarray:
    """The evidence for the class, from 0 to 1; all zero where the map is blank.

    A pixel's own attribution is mostly noise that its neighbours cancel, so those maps are smoothed first.
    """
    values = values.astype(np.float32)
    if method in PIXEL_METHODS:
        values = cv2.GaussianBlur(values, (0, 0), SMOOTHING * max(values.shape))
    values = values.clip(0)
    if (
        not np.isfinite(values).all()
        or values.sum() < LEAST_STRENGTH
        or np.ptp(values) < LEAST_VARIATION * values.max()
    ):
        return np.zeros_like(values)
    return (values - values.min()) / np.ptp(values)


def overlay(heat: np.ndarray, box: Box, image_size: tuple[int, int]) -> np.ndarray:
    """RGBA shaped like the whole image (width, height), clear outside the box that the model saw."""
    width, height = (max(1, round(side * OVERLAY_SIDE / max(image_size))) for side in image_size)
    rows, columns = _slices(box, height, width)
    levels = np.zeros((height, width), np.uint8)
    levels[rows, columns] = np.rint(255 * cv2.resize(heat, levels[rows, columns].shape[::-1]))
    # Blue to yellow reads without colour vision, and unlike red or brown it does not pass for the lesion.
    colours = cv2.applyColorMap(levels, cv2.COLORMAP_VIRIDIS)[..., ::-1]
    return np.dstack([colours, np.rint(STRONGEST_OPACITY * levels).astype(np.uint8)])


def crop_mask(mask: np.ndarray, box: Box, shape: tuple[int, ...]) -> np.ndarray:
    """A mask of the whole image, in the model's frame of `shape`."""
    seen = mask[_slices(box, *mask.shape)].astype(np.float32)
    return cv2.resize(seen, (shape[1], shape[0]), interpolation=cv2.INTER_AREA) > 0.5


def _slices(box: Box, height: int, width: int) -> tuple[slice, slice]:
    left, top, right, bottom = box

    def span(start: float, end: float, side: int) -> slice:
        first = min(round(start * side), side - 1)
        return slice(first, max(first + 1, round(end * side)))

    return span(top, bottom, height), span(left, right, width)
