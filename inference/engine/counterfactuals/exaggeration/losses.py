"""What each network is trained towards. Diagnoses play no part: only the classifier's scores do."""

from collections.abc import Callable

import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits, l1_loss

from inference.engine.counterfactuals.exaggeration.recipes import BINS

Judge = Callable[[Tensor], Tensor]


def bin_of(scores: Tensor) -> Tensor:
    """Bin k holds the scores above k / 10, up to and including (k + 1) / 10."""
    return torch.bucketize(scores, torch.arange(1, BINS, device=scores.device) / BINS)


def aim_of(bins: Tensor) -> Tensor:
    return (bins + 0.5) / BINS


def discriminator_loss(discriminator: Judge, real: Tensor, redrawn: Tensor) -> Tensor:
    # One call, so that both halves meet the same spectral estimate.
    on_real, on_redrawn = discriminator(torch.cat([real, redrawn.detach()])).chunk(2)
    return (1 - on_real).relu().mean() + (1 + on_redrawn).relu().mean()


def generator_losses(
    generator: Callable[[Tensor, Tensor], Tensor],
    discriminator: Judge,
    log_odds: Judge,
    *,
    real: Tensor,
    scores: Tensor,
    bins: Tensor,
    reconstruction_weight: float,
) -> dict[str, Tensor]:
    """The five weighted terms, for `real` images with these `scores` that are sent to `bins`."""
    own_bins = bin_of(scores)
    kept = generator(real, own_bins)
    moved = generator(real, bins)
    returned = generator(moved, own_bins)
    on_moved, on_kept = log_odds(torch.cat([moved, kept])).chunk(2)
    return {
        "realism": -discriminator(moved).mean(),
        "aimed score": binary_cross_entropy_with_logits(on_moved, aim_of(bins)),
        "kept score": binary_cross_entropy_with_logits(on_kept, scores),
        "reconstruction": reconstruction_weight * l1_loss(kept, real),
        "cycle": reconstruction_weight * l1_loss(returned, real),
    }
