import cv2
import numpy as np
import pytest

from benchmarks.preprocessing import dice, draw_hairs, hair_removed, lesion_changed, read_samples
from inference.engine.preprocess import lesion_mask, preprocess, preview_stages

RECIPES = ["published", "default"]


def generated_lesion(width=600, *, dark_corners=False):
    """A brown ellipse with a fine pigment network on plain skin, and its mask."""
    mask = cv2.ellipse(np.zeros((450, 600), np.uint8), (320, 215), (150, 110), 20, 0, 360, 1, -1)
    texture = cv2.GaussianBlur(np.random.default_rng(0).normal(size=mask.shape), (0, 0), 2.5)
    pigment = np.where(np.abs(texture) < 0.03, 0.75, 1)[..., None] * (150, 100, 70)
    image = cv2.GaussianBlur(np.where(mask[..., None], pigment, (225, 180, 165)), (0, 0), 0.8)
    if dark_corners:
        image *= cv2.GaussianBlur(cv2.circle(np.zeros(mask.shape), (300, 225), 290, 1, -1), (0, 0), 8)[
            ..., None
        ]
    size = (width, width * 3 // 4)
    return cv2.resize(image.astype(np.uint8), size, interpolation=cv2.INTER_AREA), cv2.resize(mask, size) > 0


@pytest.fixture(scope="module")
def report_half(shared):
    return read_samples(shared / "data" / "ham10000", tuning=False)


def test_dice_on_masks_not_used_for_tuning(report_half):
    assert np.mean([dice(*sample, "default") for sample in report_half["all"]]) >= 0.85


@pytest.mark.parametrize("group", ["hairless originals", "hairless small"])
def test_hair_removal_leaves_real_hairless_lesions_alone(report_half, group):
    assert max(lesion_changed(*sample, "default") for sample in report_half[group]) < 0.02


def test_hairs_drawn_on_real_lesions_are_removed(report_half):
    rng = np.random.default_rng(0)
    assert (
        min(hair_removed(image, "default", rng) for image, _ in report_half["hairless originals"][:6]) > 0.8
    )


def test_the_default_spares_the_pigment_network_that_the_published_step_erases():
    sample = generated_lesion()
    assert lesion_changed(*sample, "default") < 0.02 < 0.15 < lesion_changed(*sample, "published")


def test_the_default_ignores_the_dark_corners_that_mislead_the_published_step():
    sample = generated_lesion(dark_corners=True)
    assert dice(*sample, "default") > 0.9 > 0.75 > dice(*sample, "published")


@pytest.mark.parametrize("width", [200, 600, 1800])
def test_drawn_hairs_go_at_any_size_and_the_rest_is_untouched(width):
    image, _ = generated_lesion(width)
    hairy, covered = draw_hairs(image, np.random.default_rng(1))
    cleaned = preprocess(hairy, hair_removal="default")
    assert cv2.absdiff(cleaned, image)[covered].mean() < 0.25 * cv2.absdiff(hairy, image)[covered].mean()
    far = cv2.distanceTransform((~covered).astype(np.uint8), cv2.DIST_L2, 3) > width / 40
    assert (cleaned == hairy).all(axis=2)[far].mean() > 0.995


@pytest.mark.parametrize("recipe", RECIPES)
def test_the_preview_ends_in_what_the_model_gets(recipe):
    hairy, _ = draw_hairs(generated_lesion()[0], np.random.default_rng(1))
    stages = preview_stages(hairy, recipe)
    assert (stages["Hair removed"] == preprocess(hairy, hair_removal=recipe)).all()
    assert (stages["Lesion alone"] == preprocess(hairy, hair_removal=recipe, segmentation=recipe)).all()
    assert not stages["Lesion alone"][stages["Taken as lesion"] == 0].any()


@pytest.mark.parametrize("level", [0, 128, 255])
def test_an_image_without_a_lesion_is_kept_whole(level):
    assert lesion_mask(np.full((90, 120, 3), level, np.uint8)).all()


@pytest.mark.parametrize("recipe", RECIPES)
@pytest.mark.parametrize("shape", [(1, 1), (2, 3), (1, 900), (900, 2), (31, 17), (700, 1300)])
def test_any_shape_comes_back_in_that_shape_and_the_input_is_unchanged(recipe, shape):
    image = np.random.default_rng(0).integers(120, 136, (*shape, 3), np.uint8)
    image.flags.writeable = False
    result = preprocess(image, hair_removal=recipe, segmentation=recipe)
    assert (result.shape, result.dtype) == (image.shape, np.uint8)
