import numpy as np
import pytest
import torch

from inference.engine.classifier import Classifier
from inference.engine.hardware import Hardware
from inference.engine.predict import predict
from tests.support.models import as_given, plain_card

WITH_BFLOAT16 = Hardware(torch.device("cpu"), torch.bfloat16)


class Brightness(torch.nn.Module):
    """The fast precision moves its logit by a chosen amount."""

    def __init__(self, error):
        super().__init__()
        self.error, self.exact_images = error, 0

    def forward(self, images):
        fast = torch.is_autocast_enabled("cpu")
        self.exact_images += 0 if fast else len(images)
        logit = 3 * images.mean((1, 2, 3)) + self.error * fast
        return torch.stack([torch.zeros_like(logit), logit], 1)


def run(network, *, exact=False, **card):
    greys = [np.full((32, 32, 3), level, np.uint8) for level in range(256)]
    classifier = Classifier(plain_card(**card), [network], hardware=WITH_BFLOAT16)
    return np.array(list(predict(classifier, greys, as_given, exact=exact)))[:, 1]


@pytest.mark.parametrize("threshold", [0.5, 0.687])
def test_the_fast_precision_never_changes_a_call(threshold):
    network, card = Brightness(error=0.035), {"threshold": threshold, "positive_class": "MEL"}
    fast, exact = run(network, **card), run(Brightness(0), exact=True, **card)
    assert ((fast >= threshold) == (exact >= threshold)).all()
    assert 0 < abs(fast - exact).max() < 0.01 and network.exact_images < 30


def test_a_model_that_the_fast_precision_upsets_runs_in_float32():
    assert run(Brightness(error=0.3)) == pytest.approx(run(Brightness(0), exact=True))


@pytest.mark.parametrize(("shift", "full_decodes"), [(1, range(1, 30)), (12, range(200, 300))])
def test_a_reduced_decode_is_used_only_while_it_changes_little(shift, full_decodes):
    sides = []

    def loader(level, side):
        sides.append(side)
        return np.full((32, 32, 3), level + (shift if side else 0), np.uint8)

    classifier = Classifier(plain_card(), [Brightness(0)], hardware=WITH_BFLOAT16)
    levels = [*range(110, 210), *range(10, 110)]
    found = np.array(list(predict(classifier, levels, loader)))
    assert sides.count(None) in full_decodes
    assert found == pytest.approx(np.array(list(predict(classifier, levels, loader, exact=True))), abs=0.02)


def test_images_are_read_only_a_little_ahead():
    opened = []

    def loader(number, side):
        opened.append(number)
        return np.zeros((32, 32, 3), np.uint8)

    next(predict(Classifier(plain_card(), [Brightness(0)]), range(10_000), loader))
    assert len(opened) < 200
