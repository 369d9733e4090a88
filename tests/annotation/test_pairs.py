import io
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from annotation.models import Pair, PairSet
from annotation.pairs.services import Findings, NewPair, pair_set_checks_record, pair_set_freeze
from annotation.pairs.summary import summary_of
from studyapp.cases.pixels import load_image
from tests.support.audits import make_pairs, members

pytestmark = pytest.mark.django_db


def freeze(pairs, threshold=0.5):
    return pair_set_freeze(
        pairs=pairs, model_name="M", generator="G", target_class="mel", threshold=threshold, dataset_name="D"
    )


def pair(low=0.1, high=0.9, **changes):
    benign, malignant = members(1)
    findings = Findings(benign_score=low, malignant_score=high)
    return NewPair(**{"benign": benign, "malignant": malignant, "findings": findings} | changes)


def test_the_stored_members_are_the_pixels_that_were_scored():
    stored = freeze([pair()]).pairs.get()
    for name, pixels in zip(["benign", "malignant"], members(1), strict=True):
        assert np.array_equal(load_image(getattr(stored, name).path), pixels)


def test_a_pair_is_valid_only_when_its_scores_straddle_the_threshold():
    scores = [(0.1, 0.9), (0.1, 0.5), (0.5, 0.9), (0.1, 0.49), (0.9, 0.1), (0.1, float("nan"))]
    pair_set = freeze([pair(*each) for each in scores])
    assert [each.is_valid for each in pair_set.pairs.all()] == [True, True, False, False, False, False]
    assert pair_set.pairs.usable().count() == 2


def test_failures_are_counted_and_explained_and_the_other_pairs_go_on():
    pair_set = freeze(
        [
            pair(malignant=members(1, (64, 40))[1]),
            NewPair(findings=Findings(problem="The model gives no gradient.")),
            pair(benign=b"not an image"),
            pair(),
        ]
    )
    summary = summary_of(pair_set)
    assert (summary.attempted, summary.usable, summary.checks[0].percent) == (4, 1, 25)
    reasons = [reason for reason, _ in summary.problems]
    assert "unequal sizes (64 × 48 and 64 × 40)" in reasons[0]
    assert reasons[1] == "The model gives no gradient."
    assert reasons[2].startswith("Its benign image is damaged")


def test_an_interrupted_freeze_leaves_no_row_and_no_file(settings):
    def interrupted():
        yield pair()
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        freeze(interrupted())
    assert not PairSet.objects.exists()
    assert not list((Path(settings.MEDIA_ROOT) / "pairs").iterdir())


def test_a_second_set_of_one_name_gets_a_number():
    assert [freeze([pair()]).name for _ in range(3)] == ["M on D", "M on D (2)", "M on D (3)"]


def test_large_members_share_a_format_whatever_they_show():
    stored = make_pairs(count=1, size=(900, 700)).pairs.get()
    assert {Path(stored.file(name, "screen")).suffix for name in ("benign", "malignant")} == {".jpg"}
    assert {Path(stored.file(name, "full")).suffix for name in ("benign", "malignant")} == {".png"}


def test_checking_with_a_model_replaces_the_scores():
    pair_set = freeze([pair(None, None), pair(None, None)], threshold=None)
    first, second = pair_set.pairs.usable()
    findings = {
        first.pk: Findings(benign_score=0.2, malignant_score=0.8),
        second.pk: Findings(benign_score=0.2, malignant_score=0.6),
    }
    pair_set_checks_record(pair_set, findings=findings, model_name="N", target_class="mel", threshold=0.7)
    assert list(pair_set.pairs.usable()) == [first]
    assert PairSet.objects.get().model_name == "N"


def test_the_pages_show_the_pairs_to_their_owner_alone(coordinator, coordinator_client):
    mine, theirs = make_pairs(invalid=[2], user=coordinator), make_pairs("Other")
    for pair_set, status in [(mine, 200), (theirs, 404)]:
        one = Pair.objects.filter(pair_set=pair_set).first().get_absolute_url()
        for url in [pair_set.get_absolute_url(), one, f"{one}benign/full"]:
            assert coordinator_client.get(url).status_code == status
    assert "5 (83%)" in coordinator_client.get(mine.get_absolute_url()).text
    sheet = coordinator_client.get(f"{mine.get_absolute_url()}sheet/")
    assert Image.open(io.BytesIO(sheet.content)).width > 1900
