"""Default hair removal: only long, thin, dark lines go, so pigment network, dots and vessels stay."""

from functools import cache, reduce

import cv2
import numpy as np

from inference.engine.preprocess.images import disc, odd, resize_mask, shrink

WORKING_SIDE = 600
DIRECTIONS = 24
# Lengths are shares of the image's longest side.
WIDEST_HAIR = 0.02
STRAIGHT_RUN = 0.04
SHORTEST_RUN_PIXELS = 11
SHORTEST_HAIR = 0.11
# Contrasts are in levels of log brightness, where 1 is about 1%.
FAINT = 2
CLEAR = 4
CLEAR_SHARE = 0.25
TEXTURE_WEIGHT = 4

_LOG_BRIGHTNESS = np.round(100 * np.log((np.arange(256) + 24) / 24)).astype(np.uint8)


def hair_response(image: np.ndarray) -> np.ndarray:
    """How much darker each pixel of a working copy is along its best line than the texture around it."""
    # Blood is bright in red and hair is not. The logarithm gives a hair one contrast on skin and lesion.
    red = cv2.LUT(shrink(image, WORKING_SIDE)[..., 0], _LOG_BRIGHTNESS)
    side = max(red.shape)
    width = odd(WIDEST_HAIR * side)
    thin = cv2.morphologyEx(red, cv2.MORPH_BLACKHAT, np.ones((width, width), np.uint8))
    lines = _lines(odd(max(STRAIGHT_RUN * side, SHORTEST_RUN_PIXELS)))
    along = reduce(cv2.max, (cv2.morphologyEx(thin, cv2.MORPH_OPEN, line) for line in lines))
    texture = cv2.blur((thin - along).astype(np.float32), (2 * width + 1, 2 * width + 1))
    return cv2.addWeighted(along, 1, texture, -TEXTURE_WEIGHT, 0, dtype=cv2.CV_8U)


def hair_mask(response: np.ndarray) -> np.ndarray:
    """The connected lines that are long and, for much of their length, clear."""
    side = max(response.shape)
    count, labels, stats, _ = cv2.connectedComponentsWithStats((response >= FAINT).astype(np.uint8))
    reach = np.hypot(stats[:, cv2.CC_STAT_WIDTH], stats[:, cv2.CC_STAT_HEIGHT])
    clear_share = np.bincount(labels[response >= CLEAR], minlength=count) / stats[:, cv2.CC_STAT_AREA].clip(1)
    is_hair = (reach >= SHORTEST_HAIR * side) & (clear_share >= CLEAR_SHARE)
    return cv2.dilate(is_hair[labels].astype(np.uint8), disc(side / 150)).astype(bool)


def inpaint(image: np.ndarray, mask: np.ndarray) -> np.ndarray:
    """Fill the mask from its surroundings. Pixels outside it keep their exact values."""
    if not mask.any():
        return image
    filled = cv2.inpaint(shrink(image, WORKING_SIDE), mask.astype(np.uint8), 2, cv2.INPAINT_NS)
    filled = cv2.resize(filled, image.shape[1::-1], interpolation=cv2.INTER_LINEAR)
    return cv2.copyTo(filled, resize_mask(mask, image).view(np.uint8), image.copy())


@cache
def _lines(length: int) -> list[np.ndarray]:
    half = length // 2
    lines = []
    for angle in np.linspace(0, np.pi, DIRECTIONS, endpoint=False):
        steps = np.linspace(-half, half, length)
        line = np.zeros((length, length), np.uint8)
        line[
            half + np.rint(steps * np.sin(angle)).astype(int),
            half + np.rint(steps * np.cos(angle)).astype(int),
        ] = 1
        lines.append(line)
    return lines
