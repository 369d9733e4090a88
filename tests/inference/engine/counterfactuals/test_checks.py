import numpy as np
import pytest
import torch
from sklearn.metrics.pairwise import polynomial_kernel
from torch import nn

from inference.engine.classifier import Classifier
from inference.engine.counterfactuals.checks import ColourRange, check_pair, differ_visibly
from inference.engine.counterfactuals.interface import Target
from inference.engine.counterfactuals.kid import kid
from inference.engine.errors import EngineError
from tests.support.redness_model import redness_network
from tests.support.small_lesions import small_card

SKIN = np.full((64, 64, 3), (200, 160, 140), np.uint8)
CHEQUER = np.indices((64, 64)).sum(0)[..., None] % 2 * 2 - 1


class Chequered(nn.Module):
    """Sees only a pattern that no person does."""

    def forward(self, images):
        logits = 300 * (images * torch.tensor(CHEQUER[..., 0], device=images.device)).mean((1, 2, 3)) - 4
        return torch.stack([torch.zeros_like(logits), logits], 1)


def test_a_class_takes_the_models_own_threshold():
    card = small_card(threshold=0.7, positive_class="Melanoma")
    classifier = Classifier(card, [redness_network()])
    assert Target.of(classifier, "Melanoma").threshold == 0.7
    assert Target.of(classifier, "Naevus").threshold == pytest.approx(0.3)
    assert Target.of(classifier, "Melanoma", 0.2).threshold == 0.2
    with pytest.raises(EngineError, match="It has: Naevus, Melanoma"):
        Target.of(classifier, "Wart")


def test_log_odds_are_of_one_class_against_all_the_rest():
    network = nn.Sequential(nn.AdaptiveAvgPool2d(1), nn.Flatten())
    target = Target.of(Classifier(small_card(classes=("red", "green", "blue")), [network]), "green")
    images = target.classifier.to_tensor([SKIN[:32, :32]])
    assert target.log_odds(images).sigmoid().item() == pytest.approx(target.scores([SKIN])[0], abs=1e-6)


def test_an_adversarial_pair_is_valid_but_neither_robust_nor_visible():
    target = Target.of(Classifier(small_card(width=64, height=64), [Chequered()]), "Melanoma")
    checks = check_pair(target, SKIN, (SKIN + 2 * CHEQUER).astype(np.uint8), None)
    assert (checks.valid, checks.robust, checks.visible) == (True, False, False)


def test_a_swapped_pair_says_so():
    target = Target.of(Classifier(small_card(), [redness_network()]), "Melanoma")
    assert check_pair(target, SKIN[..., [1, 0, 2]], SKIN, None).robust
    assert "wrong way round" in check_pair(target, SKIN, SKIN[..., [1, 0, 2]], None).problem


def test_a_patch_is_visible_and_a_speck_or_one_level_is_not():
    patch, speck = SKIN.copy(), SKIN.copy()
    patch[20:40, 20:40] -= 20
    speck[30, 30] = 0
    assert differ_visibly(SKIN, patch)
    assert not differ_visibly(SKIN, speck)
    assert not differ_visibly(SKIN, SKIN + 1)


def test_colours_that_no_real_image_has_are_counted():
    stained = SKIN + 3
    stained[:16] = (120, 190, 120)
    assert ColourRange([SKIN]).share_outside(stained) == 0.25


def test_kid_is_the_unbiased_estimate_with_a_cubic_kernel():
    real, other = np.random.default_rng(0).normal(size=(2, 200, 16))
    made = other + 0.5
    within = sum((k.sum() - k.trace()) / (200 * 199) for k in map(polynomial_kernel, (real, made)))
    assert kid(real, made) == pytest.approx(within - 2 * polynomial_kernel(real, made).mean(), abs=0.01)
    assert abs(kid(real, other)) < 0.03 < 0.5 < kid(real, made)
    assert kid(real, real) == pytest.approx(0, abs=1e-9)
