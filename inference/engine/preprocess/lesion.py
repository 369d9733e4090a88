"""Default lesion segmentation: what differs in colour from the skin around it, near the centre.

The constants were fitted on the tuning half of the masks that benchmarks/preprocessing.py describes.
"""

import cv2
import numpy as np

from inference.engine.preprocess.images import disc, shrink

WORKING_SIDE = 128  # lengths below are in pixels of this copy, and radii run from 0 to 1 at its edge

# Finding healthy skin.
DARK_RIM = 0.6  # of the brightest skin's lightness
RIM_MARGIN = 9
SKIN_RING = 0.78  # of the radius that holds three quarters of the field of view
SHADING_RIDGE = 0.002

# Weighing a difference from it.
BLUR = 0.7
LIGHTER_WEIGHT = 0.15  # glare and uneven light make skin lighter; lesions seldom do
YELLOW_WEIGHT = 3.0
CENTRE_SPREAD = 0.9
CONTRAST_POWER = 0.7

# Drawing the outline.
OTSU_SHARE = 0.9
NECK = 3
JOIN = 7
PIECE_SPREAD = 0.5
KEPT_SHARE = 0.6  # of the weight of the main piece
HULL_WEIGHT = 0.45
OUTLINE_BLUR = 3.0
OUTLINE_LEVEL = 0.35


def lesion_response(image: np.ndarray) -> np.ndarray:
    """How lesion-like each pixel of a small copy is, from 0 to 255."""
    small = cv2.medianBlur(cv2.morphologyEx(shrink(image, WORKING_SIDE), cv2.MORPH_CLOSE, disc(3)), 3)
    lab = cv2.cvtColor(small, cv2.COLOR_RGB2LAB).astype(np.float32)
    x, y = _coordinates(lab)
    visible = _field_of_view(lab[..., 0], np.hypot(x, y))
    difference = cv2.GaussianBlur((lab - _skin_colour(lab, visible)) * visible[..., None], (0, 0), BLUR)
    lightness, red, yellow = np.moveaxis(difference, -1, 0)
    lightness = np.where(lightness > 0, LIGHTER_WEIGHT * lightness, lightness)
    distance = np.sqrt(lightness**2 + red**2 + (YELLOW_WEIGHT * yellow) ** 2)
    # Rounding keeps a flat image's floating-point noise from being stretched into a lesion.
    response = distance.round(1) ** CONTRAST_POWER * np.exp(-((np.hypot(x, y) / CENTRE_SPREAD) ** 4) / 2)
    return (response * (255 / max(response.max(), 1))).astype(np.uint8)


def lesion_mask(response: np.ndarray) -> np.ndarray:
    """One smooth outline round the strong, central response; everything, if there is none."""
    otsu, _ = cv2.threshold(response, 0, 1, cv2.THRESH_BINARY | cv2.THRESH_OTSU)
    strong = (response > OTSU_SHARE * otsu).astype(np.uint8)
    mask = cv2.morphologyEx(cv2.morphologyEx(strong, cv2.MORPH_OPEN, disc(NECK)), cv2.MORPH_CLOSE, disc(JOIN))
    count, labels = cv2.connectedComponents(mask)
    if count == 1:
        return np.ones(response.shape, bool)
    centrality = np.exp(-((np.hypot(*_coordinates(response)) / PIECE_SPREAD) ** 2) / 2)
    weights = np.bincount(labels.ravel(), (response * centrality * mask).ravel())
    pieces = (weights >= KEPT_SHARE * weights.max())[labels].astype(np.uint8)
    edges, _ = cv2.findContours(pieces, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    pieces = cv2.drawContours(pieces, edges, -1, 1, cv2.FILLED).astype(np.float32)
    # Dermatologists draw one rounded outline a little outside the pigment.
    hull = cv2.fillConvexPoly(np.zeros_like(pieces), cv2.convexHull(cv2.findNonZero(pieces)), 1)
    outline = cv2.GaussianBlur(HULL_WEIGHT * hull + (1 - HULL_WEIGHT) * pieces, (0, 0), OUTLINE_BLUR)
    return outline > OUTLINE_LEVEL * outline.max()


def _coordinates(image: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    height, width = image.shape[:2]
    x, y = np.meshgrid(*(np.linspace(-1, 1, side, dtype=np.float32) for side in (width, height)))
    return x, y


def _field_of_view(lightness: np.ndarray, radius: np.ndarray) -> np.ndarray:
    """Everything but the dermatoscope's dark rim: dark regions that lie mostly in the corners."""
    dark = (lightness < DARK_RIM * np.percentile(lightness, 90)).astype(np.uint8)
    _, labels = cv2.connectedComponents(dark)
    mean_radius = np.bincount(labels.ravel(), radius.ravel()) / np.bincount(labels.ravel()).clip(1)
    rim = (mean_radius > 0.9)[labels] * dark
    visible = cv2.dilate(rim, disc(RIM_MARGIN)) == 0
    return visible if visible.any() else ~visible


def _skin_colour(lab: np.ndarray, visible: np.ndarray) -> np.ndarray:
    """Healthy skin's colour at each pixel: a slope and a fall-off, fitted robustly to the outer ring."""
    x, y = _coordinates(lab)
    radius = np.hypot(x, y)
    ring = visible & (radius >= SKIN_RING * np.percentile(radius[visible], 75))
    terms = np.stack([np.ones_like(x), x, y, radius**2 - np.mean(radius[ring] ** 2)], axis=-1)
    design, colours = terms[ring][::3], lab[ring][::3]
    ridge = np.diag([0, 0.01, 0.01, SHADING_RIDGE])
    fitted = np.median(colours, axis=0)
    for _ in range(3):
        error = np.linalg.norm(colours - fitted, axis=1)
        weight = 1 / (1 + (error / (np.median(error) + 1)) ** 2) ** 2
        weighted = design.T * (weight / weight.sum())
        coefficients = np.linalg.solve(weighted @ design + ridge, weighted @ colours).astype(np.float32)
        fitted = design @ coefficients
    return terms @ coefficients
