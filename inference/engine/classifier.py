"""A card and its networks: images in, class probabilities out."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn

from inference.engine.card import Card
from inference.engine.framing import Framed, frame
from inference.engine.hardware import Hardware

# (transposed, flipped dimensions). The eight are SIIM-ISIC's, which repeat the up-down flip.
VIEWS: dict[int, list[tuple[bool, tuple[int, ...]]]] = {
    1: [(False, ())],
    2: [(False, ()), (False, (2, 3))],
    4: [(False, ()), (False, (3,)), (False, (2,)), (False, (2, 3))],
    8: [(turned, flip) for turned in (False, True) for flip in ((), (3,), (2,), (2,))],
}


class Classifier(nn.Module):
    """Calling it maps RGB images in 0-1, (n, 3, height, width), to calibrated logits, (n, classes).

    The weights are float32 and need no gradient. `members` are the bare networks, which take
    `normalise(images)`.
    """

    mean: Tensor
    std: Tensor
    mean_image: Tensor | None

    def __init__(
        self,
        card: Card,
        members: Sequence[nn.Module],
        *,
        hardware: Hardware | None = None,
        mean_image: Tensor | None = None,
        why_not_differentiable: str = "",
    ) -> None:
        super().__init__()
        self.card = card
        self.members = nn.ModuleList(members)
        self.hardware = hardware or Hardware.detect()
        self.why_not_differentiable = why_not_differentiable
        self.register_buffer("mean", torch.tensor(card.mean, dtype=torch.float32).view(1, 3, 1, 1))
        self.register_buffer("std", torch.tensor(card.std, dtype=torch.float32).view(1, 3, 1, 1))
        self.register_buffer("mean_image", mean_image)
        self.requires_grad_(False).eval().to(self.hardware.device)

    @property
    def differentiable(self) -> bool:
        return not self.why_not_differentiable

    def frame(self, pixels: np.ndarray) -> Framed:
        """Upright uint8 RGB of any size to what the model sees, and where that lies in the image."""
        return frame(self.card, pixels)

    def to_tensor(self, framed_pixels: Sequence[np.ndarray] | np.ndarray) -> Tensor:
        batch = torch.from_numpy(np.stack(list(framed_pixels))).to(self.hardware.device)
        return batch.permute(0, 3, 1, 2).float().div_(255)

    def normalise(self, images: Tensor) -> Tensor:
        if self.card.channel_order == "BGR":
            images = images.flip(1)
        images = (images - self.mean) / self.std
        return images if self.mean_image is None else images - self.mean_image

    def forward(self, images: Tensor) -> Tensor:
        images = self.normalise(images)
        views = VIEWS[self.card.views]
        logits = {}
        for turned, flip in dict.fromkeys(views):
            view = images.transpose(2, 3) if turned else images
            view = view.flip(flip) if flip else view
            logits[turned, flip] = [self._as_logits(member(view).float()) for member in self.members]
        votes = [vote for view_key in views for vote in logits[view_key]]
        # The logarithm of the mean probability, up to a constant.
        pooled = votes[0] if len(votes) == 1 else torch.stack(votes).log_softmax(2).logsumexp(0)
        return self._card_classes(pooled) / self.card.temperature

    @torch.no_grad()
    def probabilities(self, images: Tensor, *, fast: bool = False) -> Tensor:
        """`fast` uses the hardware's reduced precision, which can move a probability slightly."""
        with self.hardware.autocast(fast):
            return self(images).softmax(1)

    def _as_logits(self, output: Tensor) -> Tensor:
        if self.card.output == "probabilities":
            if output.shape[1] == 1:
                output = torch.cat([output, 1 - output], 1)
            return output.clamp_min(1e-12).log()
        return torch.cat([output, torch.zeros_like(output)], 1) if output.shape[1] == 1 else output

    def _card_classes(self, logits: Tensor) -> Tensor:
        index = self.card.positive_output
        if index is None:
            return logits
        rest = torch.cat([logits[:, :index], logits[:, index + 1 :]], 1).logsumexp(1)
        pair = [logits[:, index], rest]
        return torch.stack(pair if self.card.classes[0] == self.card.positive_class else pair[::-1], 1)


def log_odds(logits: Tensor, target: int) -> Tensor:
    """Of one class against the rest."""
    return logits[:, target] - torch.cat([logits[:, :target], logits[:, target + 1 :]], 1).logsumexp(1)
