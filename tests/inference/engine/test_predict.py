import numpy as np
import pytest
import torch
from PIL import Image
from timm.data import create_transform

from inference.engine.classifier import Classifier
from inference.engine.framing import frame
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


def test_by_default_every_pixel_is_used_in_float32():
    sides, network = [], Brightness(error=0.035)

    def loader(level, side):
        sides.append(side)
        return np.full((32, 32, 3), level, np.uint8)

    list(predict(Classifier(plain_card(), [network], hardware=WITH_BFLOAT16), range(100), loader))
    assert sides == [None] * 100 and network.exact_images == 100


@pytest.mark.parametrize("interpolation", ["bilinear", "bicubic"])
def test_a_large_photograph_is_framed_as_timm_frames_it(interpolation):
    coarse = Image.fromarray(np.random.default_rng(0).integers(0, 256, (150, 200, 3), dtype=np.uint8))
    photograph = coarse.resize((2001, 1500))
    card = plain_card(width=224, height=224, crop="centre", crop_fraction=0.9, interpolation=interpolation)
    by_timm = create_transform(224, crop_pct=0.9, interpolation=interpolation, normalize=False)(photograph)
    difference = abs(
        frame(card, np.asarray(photograph)).pixels - by_timm.permute(1, 2, 0).numpy().astype(int)
    )
    assert difference.max() <= 1 and difference.mean() < 0.01


def test_images_are_read_only_a_little_ahead():
    opened = []

    def loader(number, side):
        opened.append(number)
        return np.zeros((32, 32, 3), np.uint8)

    next(predict(Classifier(plain_card(), [Brightness(0)]), range(10_000), loader))
    assert len(opened) < 200
