import io

import numpy as np
import pytest
from django.urls import reverse
from PIL import Image

from inference.counterfactuals.models import Picture, Review
from inference.counterfactuals.services import review_start
from studyapp.accounts.models import User
from studyapp.cases.erasure import case_images_delete


def reviewed(model, **options):
    review_start(model=model, dataset=model.dataset, here=True, **options)
    review = Review.objects.first()
    return review, {mistake.image.case.key: mistake for mistake in review.mistakes.all()}


def test_each_mistake_has_its_correction_and_its_maps(model, coordinator_client):
    review, mistakes = reviewed(model)
    assert (review.positives, review.negatives) == (3, 3)
    assert [(case, m.kind, m.called, m.edited_called) for case, m in mistakes.items()] == [
        ("missed", "false-negative", "NV", "MEL"),
        ("crimson", "false-positive", "MEL", "MEL"),
        ("=alarm", "false-positive", "MEL", "NV"),
    ]
    assert [bool(mistake.problem) for mistake in mistakes.values()] == [False, True, False]
    pictures = {picture.name: picture for picture in mistakes["missed"].pictures.all()}
    assert list(pictures) == ["corrected", "grad-cam", "gradient"]
    served = coordinator_client.get(pictures["corrected"].get_absolute_url()).content
    red, green, _ = np.asarray(Image.open(io.BytesIO(served))).mean((0, 1))
    assert red > green

    page = coordinator_client.get(review.get_absolute_url(), {"kind": "false-positive"}).text
    assert "wrongly flagged 2 of 3" in page
    assert page.count("No edit within the limits") == page.count("Corrected by an edit") == 1
    table = coordinator_client.get(reverse("counterfactuals:failures_table", args=[review.pk])).text
    assert "'=alarm,false positive,NV,MEL" in table


def test_the_models_own_threshold_decides_and_learned_cases_are_left_out(tmp_path, model):
    part = model.parts.get()
    part.card_settings |= {"threshold": 0.9, "positive_class": "MEL"}
    part.save()
    model.trained_on_images = [model.dataset.cases.get(key="crimson").images.get().sha256]
    model.save()
    review, mistakes = reviewed(model, limit=1)
    assert list(mistakes) == ["missed", "hit"]
    assert review.negatives == 2
    assert mistakes["missed"].edited_score >= 0.9
    assert not mistakes["hit"].pictures.exists()


def test_a_model_without_a_gradient_still_gets_its_list_and_maps(model):
    model.parts.update(why_not_differentiable="It is quantised.")
    _, mistakes = reviewed(model, limit=1)
    assert len(mistakes) == 3
    assert "It is quantised." in mistakes["missed"].problem
    assert [picture.name for picture in mistakes["missed"].pictures.all()] == ["lime"]


def test_outsiders_see_nothing_and_a_withdrawn_case_leaves_no_picture(model, client):
    review, mistakes = reviewed(model, limit=1, methods=["gradient"])
    picture = mistakes["missed"].pictures.first()
    outsider = User.objects.create_user("outsider", is_staff=True)
    client.force_login(outsider, backend="django.contrib.auth.backends.ModelBackend")
    table = reverse("counterfactuals:failures_table", args=[review.pk])
    for url in (review.get_absolute_url(), table, picture.get_absolute_url()):
        assert client.get(url).status_code == 404
    case_images_delete(mistakes["missed"].image.case)
    with pytest.raises(Picture.DoesNotExist):
        picture.refresh_from_db()
