"""The optional steps of a model card, run for a model or laid out for a preview."""

from typing import Literal

import cv2
import numpy as np

from inference.engine.preprocess import hair, lesion, published
from inference.engine.preprocess.images import resize_mask

Recipe = Literal["published", "default"]

_HAIR = {"published": published, "default": hair}
_LESION = {"published": published, "default": lesion}


def preprocess(
    image: np.ndarray, *, hair_removal: Recipe | None = None, segmentation: Recipe | None = None
) -> np.ndarray:
    """A uint8 RGB image with its hair filled in, then black outside the lesion. None skips a step."""
    if hair_removal:
        step = _HAIR[hair_removal]
        image = step.inpaint(image, step.hair_mask(step.hair_response(image)))
    if segmentation:
        image = _keep(image, lesion_mask(image, segmentation))
    return image


def lesion_mask(image: np.ndarray, recipe: Recipe = "default") -> np.ndarray:
    """True inside the lesion, at the image's own size."""
    step = _LESION[recipe]
    return resize_mask(step.lesion_mask(step.lesion_response(image)), image)


def preview_stages(image: np.ndarray, recipe: Recipe) -> dict[str, np.ndarray]:
    """Each stage of both steps as a picture of the image's size, by caption, in order."""
    step = _HAIR[recipe]
    lines = step.hair_response(image)
    hairs = step.hair_mask(lines)
    hairless = step.inpaint(image, hairs)
    mask = lesion_mask(hairless, recipe)
    stages = {
        "Thin dark structures": cv2.convertScaleAbs(lines, alpha=8),
        "Taken as hair": hairs.astype(np.uint8) * 255,
        "Hair removed": hairless,
        "Contrast with skin": _LESION[recipe].lesion_response(hairless),
        "Taken as lesion": mask.astype(np.uint8) * 255,
        "Lesion alone": _keep(hairless, mask),
    }
    return {caption: cv2.resize(stage, image.shape[1::-1]) for caption, stage in stages.items()}


def _keep(image: np.ndarray, mask: np.ndarray) -> np.ndarray:
    return cv2.bitwise_and(image, image, mask=mask.view(np.uint8))
