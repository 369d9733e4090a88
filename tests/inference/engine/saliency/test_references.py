"""Each method against Captum or the grad-cam package, at the same settings."""

import copy
import itertools
import math

import numpy as np
import pytest
import timm
import torch
from captum._utils.models.linear_model import SkLearnLinearRegression
from captum.attr import GradientShap, IntegratedGradients, KernelShap, Lime, Saliency, ShapleyValues
from pytorch_grad_cam import GradCAM
from pytorch_grad_cam.utils.model_targets import RawScoresOutputTarget

from inference.engine.saliency.explainer import Explainer
from inference.engine.saliency.gradients import expected_gradients
from inference.engine.saliency.score import Score, plain_skin
from inference.engine.saliency.superpixels import find_superpixels, score_masks
from tests.support.patch_models import HEIGHT, WIDTH, classifier_of, skin, trained

PIXELS = skin(1, patch_at=(12, 20))
SIX_BLOCKS = np.arange(6).reshape(2, 3).repeat(HEIGHT // 2, 0).repeat(WIDTH // 3, 1)


class Odds(torch.nn.Module):
    """The log-odds of class 1, by plain torch."""

    def __init__(self, classifier):
        super().__init__()
        self.classifier = copy.deepcopy(classifier).requires_grad_(True)

    def forward(self, images):
        logits = self.classifier(images)
        return logits[:, 1] - logits[:, 0]


@pytest.fixture(params=["cnn", "vit"])
def classifier(request):
    torch.manual_seed(0)
    np.random.seed(0)
    return classifier_of(trained(request.param))


@pytest.fixture
def image(classifier):
    return classifier.to_tensor([PIXELS])


def error(ours, theirs):
    ours, theirs = (torch.as_tensor(values).detach().squeeze() for values in (ours, theirs))
    return float((ours - theirs).norm() / theirs.norm())


def explained(classifier, method):
    return Explainer(classifier).explain(PIXELS, 1, [method])[method].values


def captum_lime(classifier, **settings):
    def nearness(_image, _masked, kept, **_):
        distance = 1 - torch.cosine_similarity(kept.float(), torch.ones(kept.shape)).item()
        return math.exp(-(distance**2) / (2 * 0.25**2))

    return Lime(Odds(classifier), SkLearnLinearRegression(), nearness, **settings)


def by_masks(method, image, labels, **settings):
    mask = torch.tensor(labels)[None, None]
    return method.attribute(
        image,
        plain_skin(image),
        feature_mask=mask,
        perturbations_per_eval=64,
        return_input_shape=False,
        **settings,
    )


@pytest.mark.parametrize(
    ("name", "layer", "options"),
    [("resnet18", "layer4", {}), ("test_vit", "blocks.5.norm1", {"img_size": (96, 128)})],
)
def test_grad_cam_matches_the_package(name, layer, options):
    torch.manual_seed(1)
    classifier = classifier_of(timm.create_model(name, num_classes=2, **options), height=96, width=128)
    pixels = classifier.frame(PIXELS).pixels
    odds = Odds(classifier)
    tokens_to_grid = (
        (lambda tokens: tokens[:, 1:].reshape(1, 6, 8, -1).permute(0, 3, 1, 2)) if options else None
    )
    package = GradCAM(odds, [odds.classifier.members[0].get_submodule(layer)], tokens_to_grid)
    theirs = package(classifier.to_tensor([pixels]), [RawScoresOutputTarget()])

    ours = Explainer(classifier).explain(pixels, 1, ["grad-cam"])["grad-cam"].values

    assert error((ours - ours.min()) / np.ptp(ours), theirs) < 1e-3


def test_gradient_saliency_matches_captum(classifier, image):
    theirs = Saliency(Odds(classifier)).attribute(image.requires_grad_()).amax(1)
    assert error(explained(classifier, "gradient"), theirs) < 1e-4


def test_integrated_gradients_match_captum_and_add_up(classifier, image):
    odds, ours = Odds(classifier), explained(classifier, "integrated-gradients")
    assert error(ours, IntegratedGradients(odds).attribute(image, plain_skin(image)).sum(1)) < 1e-4
    assert ours.sum() == pytest.approx((odds(image) - odds(plain_skin(image))).item(), rel=0.02)


def test_expected_gradients_match_captum_within_its_sampling_error(classifier, image):
    others = classifier.to_tensor([skin(seed) for seed in (2, 3, 4)])
    theirs = GradientShap(Odds(classifier)).attribute(image, others, n_samples=1000).sum(1)
    assert error(expected_gradients(Score(classifier, 1), image, others, 96), theirs) < 0.12


def test_with_every_mask_kernel_shap_gives_the_exact_shapley_values(classifier, image):
    mask = torch.tensor(SIX_BLOCKS)[None, None]
    exact = ShapleyValues(Odds(classifier)).attribute(
        image, plain_skin(image), feature_mask=mask // 2, perturbations_per_eval=3
    )
    ours = score_masks(Score(classifier, 1), image, plain_skin(image), SIX_BLOCKS // 2).kernel_shap()
    assert error(ours[SIX_BLOCKS // 2], exact[0, 0]) < 1e-4


def test_with_every_mask_lime_matches_captum(classifier, image):
    def every_mask(_image, **_):
        yield from torch.tensor(list(itertools.product([0, 1], repeat=6)))[:, None]

    theirs = by_masks(captum_lime(classifier, perturb_func=every_mask), image, SIX_BLOCKS, n_samples=64)
    assert (
        error(score_masks(Score(classifier, 1), image, plain_skin(image), SIX_BLOCKS).lime(), theirs) < 1e-4
    )


def test_one_shared_sample_of_masks_matches_captums_two(classifier, image):
    labels = find_superpixels(PIXELS)
    assert labels.max() > 15
    ours = score_masks(Score(classifier, 1), image, plain_skin(image), labels).filled_in()
    assert error(ours.lime(), by_masks(captum_lime(classifier), image, labels, n_samples=2000)) < 0.15
    assert (
        error(ours.kernel_shap(), by_masks(KernelShap(Odds(classifier)), image, labels, n_samples=2000))
        < 0.15
    )
