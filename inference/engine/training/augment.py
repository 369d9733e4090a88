"""Random changes to a training image that leave its diagnosis alone."""

import cv2
import numpy as np


def augment(pixels: np.ndarray, kind: str, rng: np.random.Generator) -> np.ndarray:
    """uint8 RGB in and out, at the same size. `kind` is "default", "published" or "none"."""
    if kind == "none":
        return pixels
    pixels = np.ascontiguousarray(pixels[:: rng.choice((1, -1)), :: rng.choice((1, -1))])
    if kind == "published":
        turned = _turn_and_zoom(pixels, degrees=90 * int(rng.integers(4)), zoom=1)
        return _tone(turned, gains=np.full(3, rng.uniform(0.8, 1.2)), contrast=1)
    if rng.random() < 0.6:
        pixels = _turn_and_zoom(pixels, degrees=rng.uniform(0, 360), zoom=rng.uniform(0.9, 1.3))
    gains = rng.uniform(0.85, 1.15) * rng.uniform(0.95, 1.05, 3)
    return _change_sharpness(_tone(pixels, gains=gains, contrast=rng.uniform(0.85, 1.2)), rng)


def _turn_and_zoom(pixels: np.ndarray, *, degrees: float, zoom: float) -> np.ndarray:
    height, width = pixels.shape[:2]
    matrix = cv2.getRotationMatrix2D(((width - 1) / 2, (height - 1) / 2), float(degrees), zoom)
    return cv2.warpAffine(
        pixels, matrix, (width, height), flags=cv2.INTER_CUBIC, borderMode=cv2.BORDER_REFLECT_101
    )


def _tone(pixels: np.ndarray, *, gains: np.ndarray, contrast: float) -> np.ndarray:
    means = np.array(cv2.mean(pixels)[:3])
    table = ((np.arange(256)[:, None] - means) * contrast + means) * gains
    return cv2.LUT(pixels, table.round().clip(0, 255).astype(np.uint8)[:, None, :])


def _change_sharpness(pixels: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Otherwise a network learns one camera's focus and compression, and fails on another's."""
    draw = rng.random()
    if draw < 0.2:
        return cv2.GaussianBlur(pixels, (0, 0), rng.uniform(0.4, 1.0))
    if draw < 0.4:
        quality = [cv2.IMWRITE_JPEG_QUALITY, int(rng.integers(45, 90))]
        compressed = cv2.imencode(".jpg", cv2.cvtColor(pixels, cv2.COLOR_RGB2BGR), quality)[1]
        return np.asarray(cv2.imdecode(compressed, cv2.IMREAD_COLOR_RGB))
    if draw < 0.8:
        amount = rng.uniform(0.2, 1.0)
        sharper = cv2.addWeighted(pixels, 1 + amount, cv2.GaussianBlur(pixels, (0, 0), 0.8), -amount, 0)
        grain = rng.standard_normal(pixels.shape, dtype=np.float32) * rng.uniform(0, 2)
        return (sharper + grain).round().clip(0, 255).astype(np.uint8)
    return pixels
