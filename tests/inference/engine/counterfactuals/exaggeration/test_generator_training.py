from dataclasses import replace

import cv2
import numpy as np
import pytest
import torch
from safetensors.torch import load_file

from inference.engine.classifier import Classifier
from inference.engine.counterfactuals.exaggeration.canvas import Canvas, soft_equalise
from inference.engine.counterfactuals.exaggeration.generator import Exaggeration, load_generator
from inference.engine.counterfactuals.exaggeration.networks import Redrawer
from inference.engine.counterfactuals.exaggeration.recipes import RECIPES, WEIGHTS_FILE
from inference.engine.counterfactuals.exaggeration.training import train_generator
from inference.engine.counterfactuals.interface import Target
from inference.engine.errors import EngineError
from inference.engine.hardware import Hardware
from tests.support.redness_model import redness_network
from tests.support.small_lesions import as_is, fitted_classifier, lesions, small_card

NOISE = list(np.random.default_rng(0).integers(256, size=(9, 30, 40, 3), dtype=np.uint8))
TINY = replace(RECIPES["published"], channels=4, blocks=1, group=2, groups=2, generator_every=2, steps=6)


def redness(*, reason="", **card):
    hardware = Hardware(torch.device("cpu"), torch.bfloat16)
    card = small_card(**{"width": 16, "height": 16} | card)
    classifier = Classifier(card, [redness_network()], hardware=hardware, why_not_differentiable=reason)
    return Target.of(classifier, "Melanoma")


def trained(folder, target, **options):
    folder.mkdir(exist_ok=True)
    train_generator(target, NOISE, as_is, TINY, folder=folder, scratch=folder, **options)
    return load_file(folder / WEIGHTS_FILE)


def test_it_learns_to_flip_a_classifier_on_lesions_it_has_not_seen(tmp_path):
    card = small_card(classes=("Naevus", "Angioma"), width=16, height=16)
    images, labels = lesions(card.classes, 40, seed=0)
    target = Target.of(fitted_classifier(card, images[:24], labels[:24], steps=40), "Angioma")
    recipe = replace(RECIPES["reduced"], channels=8, blocks=1, learning_rate=4e-3, steps=200)
    train_generator(target, images[:24], as_is, recipe, folder=tmp_path, scratch=tmp_path)

    def valid_share(generator):
        pairs = generator.generate(images[24:])
        low, high = target.scores([p.benign for p in pairs]), target.scores([p.malignant for p in pairs])
        return np.mean((low < 0.5) & (high >= 0.5))

    assert valid_share(Exaggeration(target, Redrawer(8, 1))) == 0
    assert valid_share(load_generator(target, tmp_path / WEIGHTS_FILE)) >= 0.75


def test_a_cancelled_run_resumes_to_the_very_same_weights(tmp_path):
    fractions = []

    def cancel_half_way(fraction, message):
        if fraction == 0.5:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        trained(tmp_path / "cut", redness(), progress=cancel_half_way)
    resumed = trained(tmp_path / "cut", redness(), progress=lambda fraction, _: fractions.append(fraction))
    assert fractions == [3 / 6, 4 / 6, 5 / 6]
    torch.testing.assert_close(resumed, trained(tmp_path / "whole", redness()), rtol=0, atol=0)


def test_mixed_precision_keeps_float32_weights_and_learns_nearly_the_same(tmp_path):
    full = trained(tmp_path / "full", redness())["layer10.weight"]
    mixed = trained(tmp_path / "mixed", redness(), mixed_precision=True)["layer10.weight"]
    assert not torch.equal(mixed, full)
    torch.testing.assert_close(mixed, full, atol=3e-3, rtol=0)


def test_a_model_without_gradients_is_refused(tmp_path):
    with pytest.raises(EngineError, match="It is quantised"):
        trained(tmp_path, redness(reason="It is quantised."))


@pytest.mark.parametrize(
    "card", [{"crop_fraction": 0.7}, {"crop": "squash", "width": 24}, {"equalise": True}]
)
def test_training_sees_the_score_that_a_saved_member_gets(card):
    canvas = Canvas(redness(**card))
    member = canvas.fitted(NOISE[0])
    images = canvas.to_tensor([member]).requires_grad_()
    score = canvas.log_odds(images).sigmoid()
    score.backward()
    assert score.item() == pytest.approx(canvas.target.scores([member])[0], abs=1e-6)
    assert images.grad.abs().sum() > 0


def test_a_squashed_member_gets_its_shape_back():
    pair = Exaggeration(redness(crop="squash"), Redrawer(4, 1)).generate([np.zeros((50, 100, 3), np.uint8)])[
        0
    ]
    assert pair.benign.shape == pair.malignant.shape == (16, 32, 3)


def test_the_soft_equalisation_follows_the_true_one():
    channel = np.random.default_rng(0).normal(120, 20, (64, 64)).astype(np.uint8)
    soft = soft_equalise(torch.tensor(channel)[None, None] / 255)[0, 0].numpy()
    assert np.abs(255 * soft - cv2.equalizeHist(channel)).mean() < 3
