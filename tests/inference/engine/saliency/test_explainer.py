from dataclasses import replace

import numpy as np
import pytest
import timm
import torch
import torchvision
from torch import nn

from inference.engine.hardware import Hardware
from inference.engine.saliency.assessment import assess
from inference.engine.saliency.explainer import Explainer
from inference.engine.saliency.layers import find_layer
from inference.engine.saliency.methods import METHODS
from inference.engine.saliency.pictures import evidence
from inference.engine.saliency.quality import curves, random_maps
from inference.engine.saliency.score import Score
from inference.engine.saliency.superpixels import draw_masks
from inference.engine.weights import ONNX_FILE, load_classifier
from tests.support.patch_models import FLOAT32, HEIGHT, PATCH, WIDTH, classifier_of, skin, trained, untrained

OTHERS = [skin(seed) for seed in range(10, 14)]


def heats(classifier, pixels, methods=METHODS):
    found = Explainer(classifier, OTHERS).explain(pixels, 1, methods)
    return {method: evidence(attribution.values, method) for method, attribution in found.items()}


def peak(heat):
    return np.argwhere(heat >= 0.999 * heat.max()).mean(axis=0)


@pytest.mark.parametrize("kind", ["cnn", "vit"])
@pytest.mark.parametrize("place", [(0, 32), (16, 8)])
def test_every_method_finds_a_planted_patch(kind, place):
    found = heats(classifier_of(trained(kind), hardware=Hardware.detect()), skin(1, place))
    misses = {method: np.abs(peak(heat) - place - PATCH / 2).max() for method, heat in found.items()}
    assert list(found) == list(METHODS)
    assert max(misses.values()) <= PATCH / 2, misses


@pytest.mark.parametrize("kind", ["cnn", "vit"])
def test_every_map_changes_when_the_weights_are_randomised(kind):
    pixels = skin(1, (16, 8))

    def maps(network):
        return Explainer(classifier_of(network), OTHERS).explain(pixels, 1, METHODS)

    learned, randomised = maps(trained(kind)), [maps(untrained(kind, seed)) for seed in range(1, 7)]
    for method in METHODS:
        ours = learned[method].values.ravel()
        likeness = [
            np.corrcoef(ours, each[method].values.ravel())[0, 1]
            for each in randomised
            if each[method].values.any()
        ]
        assert np.mean(likeness) < 0.7, (method, likeness)


@pytest.mark.parametrize(("views", "side"), [(2, WIDTH), (4, WIDTH), (8, HEIGHT)])
def test_grad_cam_turns_an_ensembles_flipped_views_back(views, side):
    classifier = classifier_of(trained("cnn"), untrained("cnn"), views=views, width=side)
    heat = heats(classifier, skin(1, (2, 14))[:, :side], ["grad-cam"])["grad-cam"]
    assert heat[:14, 10:26].sum() > 0.8 * heat.sum()


@pytest.mark.parametrize(
    ("name", "layer", "grid"),
    [
        ("resnet50", "layer4", (7, 7)),
        ("efficientnet_b0", "bn2", (7, 7)),
        ("convnext_atto", "norm_pre", (7, 7)),
        ("vit_tiny_patch16_224", "blocks.11.norm1", (14, 14)),
        ("deit_tiny_distilled_patch16_224", "blocks.11.norm1", (14, 14)),
        ("swin_tiny_patch4_window7_224", "norm", (7, 7)),
        ("pvt_v2_b0", "stages", (7, 7)),
        ("torchvision alexnet", "avgpool", (6, 6)),
        ("torchvision vgg16", "avgpool", (7, 7)),
        ("torchvision vit_b_32", "encoder.layers.encoder_layer_11.ln_1", (7, 7)),
    ],
)
def test_the_layer_is_found_in_common_networks(name, layer, grid):
    with torch.device("meta"):
        build = torchvision.models.get_model if " " in name else timm.create_model
        found = find_layer(build(name.split()[-1]).eval(), torch.zeros(1, 3, 224, 224))
    assert (found.name, found.grid) == (layer, grid)


def test_a_network_without_a_feature_map_keeps_the_other_methods():
    explainer = Explainer(
        classifier_of(nn.Sequential(nn.Flatten(), nn.Linear(3 * HEIGHT * WIDTH, 2))), OTHERS
    )
    assert "no layer" in explainer.unavailable["grad-cam"]
    assert list(explainer.explain(skin(1), 1, ["grad-cam", "gradient"])) == ["gradient"]


def test_a_model_without_gradients_gets_lime_and_shap_and_the_reason():
    explainer = Explainer(classifier_of(trained("cnn"), why_not_differentiable="Its copy differs."), OTHERS)
    assert list(explainer.explain(skin(1, (4, 4)), 1, METHODS)) == ["lime", "kernel-shap"]
    assert list(explainer.unavailable.values()) == ["Its copy differs."] * 4


def test_a_model_that_ignores_the_image_gives_blank_clear_maps():
    network = untrained("cnn")
    nn.init.zeros_(network[-1].weight)
    facts, overlays = assess(Explainer(classifier_of(network), OTHERS), skin(1, (4, 4)), METHODS)
    assert [each["is_blank"] for each in facts["maps"].values()] == [True] * 6
    assert not any(overlay[..., 3].any() for overlay in overlays.values())


@pytest.mark.parametrize("values", [np.zeros, np.ones, lambda shape: np.full(shape, np.nan)])
def test_flat_and_broken_maps_are_blank(values):
    assert not evidence(values((8, 8)), "grad-cam").any()


def test_an_overlay_lies_in_the_whole_images_coordinates():
    classifier = classifier_of(trained("cnn"), crop="centre", crop_fraction=0.8)
    photo = np.full((400, 1000, 3), (180, 130, 100), np.uint8)
    photo[80:160, 600:680] = (70, 200, 60)

    facts, overlays = assess(Explainer(classifier, OTHERS), photo, METHODS, with_curves=False)

    assert facts["box"] == pytest.approx((0.26, 0.1, 0.74, 0.9))
    for method, overlay in overlays.items():
        alpha = overlay[..., 3]
        assert alpha.shape == (205, 512)
        assert np.abs(peak(alpha) * 1000 / 512 - (120, 640)).max() < 40, method
        assert alpha[20:185, 133:379].sum() == alpha.sum(), method


def test_a_true_map_is_more_faithful_than_a_random_or_reversed_one():
    classifier, pixels = classifier_of(trained("cnn")), skin(1, (16, 8))
    heat = heats(classifier, pixels, ["integrated-gradients"])["integrated-gradients"]

    def gap(maps):
        found = curves(Score(classifier, 1), pixels, maps)
        return np.mean(found.insertion) - np.mean(found.deletion)

    assert gap([heat]) > 0.5 > gap(random_maps(heat.shape, 0)) > -0.5 > gap([1 - heat])


def test_the_class_explained_follows_the_cards_threshold():
    explainer = Explainer(classifier_of(trained("cnn"), threshold=0.687, positive_class="patch"))
    results = [assess(explainer, skin(1), [], probabilities=[1 - p, p]) for p in (0.6, 0.687, 0.9)]
    assert [facts["target"] for facts, _ in results] == [0, 1, 1]


def test_batches_halve_when_memory_runs_out_and_the_maps_stay_the_same():
    class Cramped(nn.Sequential):
        def forward(self, images):
            if len(images) > 20:
                raise torch.OutOfMemoryError
            return super().forward(images)

    pixels = skin(1, (4, 4))
    roomy, cramped = (heats(classifier_of(kind(trained("cnn"))), pixels) for kind in (nn.Sequential, Cramped))
    for method in METHODS:
        np.testing.assert_allclose(cramped[method], roomy[method], atol=1e-3)


@pytest.mark.parametrize("count", [1, 2, 3, 8, 9, 10, 25, 40])
def test_masks_are_distinct_paired_and_within_budget(count):
    masks = draw_masks(count, 480, np.random.default_rng(0))
    assert {tuple(mask) for mask in masks} == {tuple(~mask) for mask in masks}
    assert abs(len(np.unique(masks, axis=0)) - min(480, 2**count)) <= 4
    assert set(masks.sum(axis=1)) == set(range(count + 1))


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
@pytest.mark.parametrize(("gradients", "methods"), [(True, list(METHODS)), (False, ["lime", "kernel-shap"])])
def test_an_onnx_model_gets_the_maps_of_the_network_it_came_from(tmp_path, gradients, methods):
    original, pixels = classifier_of(trained("cnn")), skin(1, (16, 8))
    torch.onnx.export(trained("cnn"), (torch.zeros(1, 3, HEIGHT, WIDTH),), tmp_path / ONNX_FILE, dynamo=False)
    card = replace(original.card, library="onnx", networks=())

    found = heats(load_classifier(card, tmp_path, gradients=gradients, hardware=FLOAT32), pixels)

    assert list(found) == methods
    for method, heat in heats(original, pixels, methods).items():
        np.testing.assert_allclose(found[method], heat, atol=1e-3)
