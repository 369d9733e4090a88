import numpy as np
import pytest

from annotation.models import Mark
from annotation.pairs.services import NewPair, pair_set_freeze
from annotation.services.annotators import annotators_enrol
from studyapp.common.errors import Refusal
from studyapp.reading.services.enrolment import Invitee
from tests.support.audits import enrol, make_audit

pytest.importorskip("skimage", reason="needs the inference extra")
from studyapp.demo.annotators import simulated_annotator_label

pytestmark = pytest.mark.django_db


@pytest.mark.parametrize("pinker", ["malignant", "benign"])
def test_simulated_annotators_follow_the_pixels_whichever_member_has_the_cast(pinker):
    skin = np.full((48, 64, 3), (210, 170, 150), np.uint8)
    skin[16:32, 20:44] = (90, 60, 40)
    members = {"benign": skin, "malignant": skin, pinker: (skin * [1, 0.85, 0.95]).astype(np.uint8)}
    about = {"model_name": "M", "generator": "G", "target_class": "mel", "dataset_name": "D"}
    audit = make_audit(pair_set_freeze(pairs=[NewPair(**members)] * 8, threshold=None, **about))
    simulated_annotator_label(annotators_enrol(audit, [Invitee("S")], is_simulated=True)[0])
    marks = Mark.objects.filter(words__in=["Pinker image", "pink tint"])
    assert [mark.label.turn.member_on(mark.direction[0].upper()) for mark in marks] == [pinker] * 8
    with pytest.raises(Refusal, match="is a person"):
        simulated_annotator_label(enrol(audit))
