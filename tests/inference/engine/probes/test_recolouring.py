import numpy as np
import pytest
import torch

from inference.engine.classifier import Classifier
from inference.engine.probes.catalogue import COLUMNS, PROBES, columns_of, step_names
from inference.engine.probes.recolouring import Recolouring
from inference.engine.probes.scoring import probe_images, tints
from tests.support.colour_reference import colour_grid, reference
from tests.support.redness_model import redness_network
from tests.support.small_lesions import as_is, small_card

SKIN = np.random.default_rng(0).integers((150, 110, 90), (190, 150, 130), (32, 32, 3), dtype=np.uint8)


def redness_scores(**card):
    return next(probe_images(Classifier(small_card(**card), [redness_network()]), [SKIN], as_is))[:, 1]


def test_steps_are_the_published_ones():
    assert [(probe.steps[0], probe.steps[-1], len(probe.steps)) for probe in PROBES] == [
        (-2, 2, 17),
        (-15, 15, 17),
        (-1, 1, 17),
        *[(0, 348.75, 32)] * 3,
    ]


@pytest.mark.parametrize("probe", PROBES, ids=lambda probe: probe.key)
def test_every_step_is_within_one_level_of_colour_science(probe):
    colours = np.concatenate([colour_grid(range(0, 256, 17)), colour_grid(range(0, 24, 2))])
    recolouring = Recolouring(torch.tensor(colours.T[:, None], dtype=torch.float32))
    for step in probe.steps:
        ours = recolouring.under(probe.key, step)[:, 0].T.numpy()
        assert 255 * np.abs(ours - reference(colours, probe.key, step)).max() < 1, step


def test_a_cast_is_named_by_the_tint_it_gives():
    names = step_names({probe.key: tints(probe) for probe in PROBES})
    at_the_reddish_hue = [names[columns_of(probe).start] for probe in PROBES[3:]]
    assert at_the_reddish_hue[0] in {"Red", "Pink"}
    assert set(at_the_reddish_hue[1:]) <= {"Mint", "Cyan"}


def test_each_column_is_the_score_of_that_alteration():
    scores = redness_scores()
    altered = [SKIN / 255, *(reference(SKIN / 255, p.key, step) for p in PROBES for step in p.steps)]
    images = torch.tensor(np.stack(altered), dtype=torch.float32).permute(0, 3, 1, 2)
    expected = Classifier(small_card(), [redness_network()]).probabilities(images)[:, 1]
    assert scores.shape == (COLUMNS,)
    assert np.ptp(scores) > 0.3
    np.testing.assert_allclose(scores, expected, atol=1e-3)


@pytest.mark.parametrize("cleaning", [{"equalise": True}, {"segmentation": "default"}])
def test_a_model_that_cleans_gives_its_real_score_for_the_whole_altered_image(cleaning):
    classifier = Classifier(small_card(crop_fraction=0.6, **cleaning), [redness_network()])
    whole = np.tile(SKIN, (2, 3, 1))
    whole[16:48, 30:66] //= np.array([2, 3, 3], np.uint8)
    darkened = np.round(255 * reference(whole / 255, "exposure", -2)).astype(np.uint8)
    framed = [classifier.frame(pixels).pixels for pixels in (whole, darkened)]
    expected = classifier.probabilities(classifier.to_tensor(framed))[:, 1]
    scores = next(probe_images(classifier, [whole], as_is))[:, 1]
    np.testing.assert_allclose(scores[[0, columns_of(PROBES[0]).start]], expected, atol=1e-5)
