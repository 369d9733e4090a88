"""One image as the search sees it, and the search for one member of its pair."""

from collections.abc import Callable
from itertools import compress

import numpy as np
import torch
from PIL import Image
from torch import Tensor

from inference.engine.classifier import Classifier
from inference.engine.counterfactuals.edits.canvas import Anatomy, Canvas, to_pixels
from inference.engine.counterfactuals.edits.parts import EASE, LEAPS, LIGHT, REACH, SIZE, trend_of
from inference.engine.framing import clean

SHIFT, ZOOM = 0.04, 0.06  # of half the image
STRIDE = 0.7  # the length of one step of the edit
MOMENTUM = 0.6
# By step, in log-odds beyond the threshold (2 is 0.12 or 0.88 round a half). A long search settles for
# less: its edit is plain to see already, and more would only look strange.
AIMS = {3: 2.0, 10: 0.9, 24: 0.6}
STUBBORN = 10  # From this step on, the limits widen and the views vary less.
LAST_RESORT = 24  # Until this step, the light follows its wide trend and not the slope underfoot.
MOST_STEPS = 48
DECISIVE = 3.0  # in log-odds
SHORTER_LEAPS = (0.4, 0.6, 0.8)


class Subject:
    """An image, with a copy at the scale at which the model sees it."""

    def __init__(self, image: np.ndarray, classifier: Classifier) -> None:
        self.image, self.card, self.device = image, classifier.card, classifier.hardware.device
        self.anatomy = Anatomy.of(image)
        left, top, right, bottom = classifier.frame(image).box
        size = (round(self.card.width / (right - left)), round(self.card.height / (bottom - top)))
        small = np.asarray(Image.fromarray(image).resize(size, Image.Resampling.BICUBIC))
        self.canvas = Canvas(small, self.anatomy, self.device)
        first_row, first_column = round(top * size[1]), round(left * size[0])
        self.down = self.canvas.down[first_row : first_row + self.card.height]
        self.across = self.canvas.across[first_column : first_column + self.card.width]

    def seen(self, edit: Tensor, rng: np.random.Generator | None = None, *, flips: bool = True) -> Tensor:
        """The model's input. With `rng` it is shifted, scaled and flipped, so that no accident of one view counts."""
        down, across = self.down, self.across
        if rng:
            scale = 1 if flips else 0.3
            zoom = 1 + scale * rng.uniform(-ZOOM, ZOOM)
            down, across = (
                places * float(zoom * rng.choice((1, -1) if flips else (1,)))
                + scale * rng.uniform(-SHIFT, SHIFT)
                for places in (down, across)
            )
        return self.canvas.view(edit, down, across, self._cleaned(self.canvas.colour(edit))).clamp(0, 1)

    def _cleaned(self, image: Tensor) -> Tensor:
        """The card's own steps, which have no gradient, with the gradient of a rough likeness."""
        card = self.card
        if not (card.hair_removal or card.segmentation or card.equalise):
            return image
        cleaned = torch.tensor(clean(card, to_pixels(image)), device=self.device).permute(2, 0, 1) / 255
        if card.equalise:
            deviation, mean = torch.std_mean(image, (1, 2), keepdim=True)
            image = (image - mean) / (deviation + 1e-3) * 12**-0.5
        if card.segmentation:
            image = image * cleaned.any(0)
        return cleaned + image - image.detach()


class Search:
    """Moves an edit towards the class (`direction` 1) or away from it (-1)."""

    def __init__(self, subject: Subject, direction: int) -> None:
        self.subject, self.direction = subject, direction
        self.rng = np.random.default_rng(1 + direction)  # so a pair does not depend on its neighbours
        self.edit = torch.zeros(SIZE, device=subject.device, requires_grad=True)
        self.velocity = torch.zeros_like(self.edit)
        self.start = torch.zeros_like(self.edit)
        self.trend = self.start[LIGHT].clone()
        self.steps = 0
        self.margin = 0.0  # a running mean over the random views
        self.unrest = 0.0  # how far one view strays from it
        self.shortfall = 0.0  # of the real image, against those views

    @property
    def aim(self) -> float:
        """A model whose score jumps between views needs more room."""
        return max(
            float(np.interp(self.steps, list(AIMS), list(AIMS.values()))),
            min(self.unrest, max(AIMS.values())),
        )

    @property
    def has_arrived(self) -> bool:
        return self.steps >= min(AIMS) and self.margin - self.shortfall >= self.aim

    @property
    def is_spent(self) -> bool:
        return self.steps >= MOST_STEPS

    @torch.no_grad()
    def leap(
        self, unedited: Tensor, after_leaps: Tensor, margins_of: Callable[[list[Tensor]], Tensor]
    ) -> None:
        """Note the trend across LEAPS. If one settles the call alone, start from as little of it as will do.

        A gradient sees only the slope underfoot, so it misses a shortcut that sets in some way off.
        """
        margins = self.direction * after_leaps
        self.trend = trend_of(margins)
        if margins.max() > max(0, self.direction * float(unedited) + DECISIVE):
            whole = LEAPS[int(margins.argmax())].to(margins.device)
            shorter = [share * whole for share in SHORTER_LEAPS]
            enough = self.direction * margins_of(shorter) >= margins.max().clamp_max(self.aim)
            self.start = next(compress(shorter, enough), whole)
            self.edit.copy_(self.start)

    def next_view(self) -> Tensor:
        return self.subject.seen(self.edit, self.rng, flips=self.steps < STUBBORN)

    @torch.no_grad()
    def advance(self, margin: float, gradient: Tensor) -> None:
        """Steepest ascent, unlike Adam, leaves alone the parts that the model does not care about."""
        if not self.steps:
            self.margin = margin
        self.unrest += (1.5 * abs(margin - self.margin) - self.unrest) / 4
        self.margin += (margin - self.margin) / 2
        self.steps += 1
        gradient = gradient.nan_to_num(0, 0, 0)
        if self.steps < LAST_RESORT:
            gradient[LIGHT] = self.trend
        limits = 1 + (REACH.to(gradient.device) - 1) * min(max(self.steps / STUBBORN - 1, 0), 1)
        limits = limits.maximum(self.start.abs())
        gradient = gradient * ~((self.edit.abs() >= limits) & (gradient * self.edit > 0))
        uphill = EASE.to(gradient.device) @ gradient
        self.velocity.lerp_(uphill / (uphill @ gradient).clamp_min(1e-24).sqrt(), 1 - MOMENTUM)
        self.edit.add_(STRIDE * self.velocity).clamp_(-limits, limits)
