"""A classifier's probabilities for an image under every step of every probe."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import torch
from torch import Tensor

from inference.engine.card import Card
from inference.engine.classifier import Classifier
from inference.engine.errors import EngineError
from inference.engine.framing import Loader, clean
from inference.engine.hardware import Batches
from inference.engine.loading import framed_pixels
from inference.engine.probes.catalogue import PROBES, Probe
from inference.engine.probes.recolouring import Recolouring

Step = tuple[str, float] | None  # None leaves the image as it is
STEPS: list[Step] = [
    None,
    *((probe.key, step) if step or probe.is_cast else None for probe in PROBES for step in probe.steps),
]
DISTINCT_STEPS = list(dict.fromkeys(STEPS))
LIGHT_GREY = 0.75  # white itself would be clipped


def uncleaned(card: Card) -> Card:
    """Equalising, hair removal and masking are the model's own work, so they follow the probe."""
    return replace(card, equalise=False, hair_removal=None, segmentation=None)


def probe_images(classifier: Classifier, sources: Iterable[Any], loader: Loader) -> Iterator[np.ndarray]:
    """Yield each image's probabilities, (COLUMNS, classes), in float32: the changes can be small."""
    card = classifier.card
    has_cleaning = card != uncleaned(card)
    batches = Batches(classifier.hardware.batch_size(card.width, card.height))
    order = [DISTINCT_STEPS.index(step) for step in STEPS]

    def score(steps: Sequence[Step]) -> Tensor:
        images = torch.stack([recolouring.under(*step) if step else recolouring.image for step in steps])
        if has_cleaning:
            images = classifier.to_tensor([clean(card, _as_pixels(image)) for image in images])
        return classifier.probabilities(images.contiguous(memory_format=torch.channels_last))

    for pixels in framed_pixels(uncleaned(card), sources, loader):
        recolouring = Recolouring(classifier.to_tensor([pixels])[0])
        probabilities = torch.cat(list(batches.map(score, DISTINCT_STEPS)))
        if not probabilities.isfinite().all():
            raise EngineError("The model gives values that are not numbers. Its weights may be damaged.")
        yield probabilities[order].cpu().numpy()


def recoloured(pixels: np.ndarray, probe: Probe, steps: Iterable[float]) -> list[np.ndarray]:
    """uint8 RGB in and out, for people to look at."""
    recolouring = Recolouring(torch.tensor(pixels).permute(2, 0, 1) / 255)
    return [_as_pixels(recolouring.under(probe.key, step)) for step in steps]


def tints(probe: Probe) -> list[list[float]]:
    """The colour that light grey turns into at each step. Two of the casts move away from their own hue."""
    grey = Recolouring(torch.full((3, 1, 1), LIGHT_GREY))
    return [grey.under(probe.key, step).flatten().tolist() for step in probe.steps]


def _as_pixels(image: Tensor) -> np.ndarray:
    return (image * 255).round().byte().permute(1, 2, 0).contiguous().cpu().numpy()
