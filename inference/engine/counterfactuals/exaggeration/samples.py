"""How far a generator has come: the authors' checks on a few images, and a sheet to look at."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from PIL import Image, ImageDraw

from inference.engine.counterfactuals.exaggeration.generator import Exaggeration
from inference.engine.counterfactuals.exaggeration.recipes import BINS

AIMS = (np.arange(BINS) + 0.5) / BINS
SHEET_ROWS = 6
CELL, GAP, LABEL = 128, 4, 20


@dataclass(frozen=True)
class Samples:
    originals: list[np.ndarray]
    series: list[np.ndarray]
    original_scores: np.ndarray  # (images,)
    scores: np.ndarray  # (images, BINS)
    threshold: float

    def checks(self) -> dict[str, float]:
        """All are taken on the 8-bit pixels, through the classifier's ordinary path."""
        was_positive = self.original_scores >= self.threshold
        opposite = np.where(was_positive, self.scores[:, 0], self.scores[:, -1])
        own_bins = np.searchsorted(np.arange(1, BINS) / BINS, self.original_scores)
        kept = np.stack([series[own] for series, own in zip(self.series, own_bins, strict=True)])
        shares = {
            "valid": (self.scores[:, 0] < self.threshold) & (self.scores[:, -1] >= self.threshold),
            "flipped": (opposite >= self.threshold) != was_positive,
            "moved": np.where(was_positive, opposite < self.original_scores, opposite > self.original_scores),
            "squared_error": (self.scores - AIMS) ** 2,
            "pixel_error": np.abs(kept.astype(np.int16) - np.stack(self.originals)),
        }
        return {name: float(values.mean()) for name, values in shares.items()}

    def sheet(self) -> Image.Image:
        """A row for each of a few images, from low scores to high: the original, then the bins."""
        order = np.argsort(self.original_scores)
        rows = order[np.linspace(0, len(order) - 1, min(SHEET_ROWS, len(order))).round().astype(int)]
        height = CELL * self.originals[0].shape[0] // self.originals[0].shape[1]
        size = ((CELL + GAP) * (BINS + 1) + 3 * GAP, LABEL + (height + LABEL) * len(rows))
        sheet = Image.new("RGB", size, "white")
        pen = ImageDraw.Draw(sheet)
        for column, heading in enumerate(["Original", *(f"Aim {aim:.2f}" for aim in AIMS)]):
            left = column * (CELL + GAP) + (3 * GAP if column else 0)
            pen.text((left, 2), heading, "black", font_size=13)
            for place, row in enumerate(rows):
                top = LABEL + place * (height + LABEL)
                pixels = self.series[row][column - 1] if column else self.originals[row]
                score = self.scores[row, column - 1] if column else self.original_scores[row]
                sheet.paste(Image.fromarray(pixels).resize((CELL, height)), (left, top))
                pen.text((left, top + height + 1), f"Score {score:.2f}", "#444444", font_size=12)
        return sheet


def take_samples(generator: Exaggeration, images: Sequence[np.ndarray]) -> Samples:
    target = generator.canvas.target
    originals = [generator.canvas.fitted(image) for image in images]
    series = generator.series(originals)
    scores = np.stack([target.scores(list(members)) for members in series])
    return Samples(originals, series, target.scores(originals), scores, target.threshold)
