import io
import uuid
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from django.db import connection
from PIL import Image

from annotation.models import Label, Mark
from annotation.services.audits import audit_state_change
from studyapp.cases.erasure import case_images_delete
from tests.support.audits import enrol, label_next, make_audit, make_pairs, signed_in

pytestmark = pytest.mark.django_db
HAIR = {"words": "Hair", "direction": "a_more"}


class Browser:
    def __init__(self, annotator):
        self.client, self.base = signed_in(annotator), annotator.get_absolute_url()

    def get(self, path):
        return self.client.get(self.base + path)

    def post(self, action="answers", **values):
        label = {"id": str(uuid.uuid4()), "position": 1, "milliseconds": 900, "verdict": "A"} | values
        return self.client.post(f"{self.base}api/{action}/", label, content_type="application/json")


@pytest.fixture
def annotator():
    return enrol(make_audit())


def test_a_label_sent_again_is_stored_once_and_the_first_of_two_stands(annotator):
    browser, same = Browser(annotator), {"id": str(uuid.uuid4()), "marks": [HAIR]}
    assert [browser.post(**same).json()["stored"] for _ in range(2)] == [True, True]
    other_tab = browser.post(verdict="B").json()
    assert (other_tab["stored"], other_tab["reads"][0]["position"]) == (False, 2)
    assert (Label.objects.get().verdict, Mark.objects.count()) == ("A", 1)


@pytest.mark.django_db(transaction=True)
def test_simultaneous_copies_make_one_row(annotator):
    same = {"id": str(uuid.uuid4()), "marks": [{"words": "new words", "direction": "b_only"}]}

    def send(browser):
        try:
            return browser.post(**same).status_code
        finally:
            connection.close()

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(send, [Browser(annotator) for _ in range(4)])) == [200] * 4
    assert (Label.objects.count(), Mark.objects.count()) == (1, 1)


@pytest.mark.parametrize(
    "wrong",
    [
        {"position": 2},
        {"position": 99},
        {"verdict": "malignant"},
        {"milliseconds": 0},
        {"verdict": "artefact", "marks": [HAIR]},
        {"marks": [{"words": "Hair"}]},
        {"marks": [HAIR | {"words": " "}]},
        {"marks": [HAIR | {"words": "x" * 121}]},
        {"marks": [HAIR | {"words": "a\0"}]},
        {"marks": [HAIR] * 51},
    ],
)
def test_a_wrong_label_is_refused_and_stores_nothing(annotator, wrong):
    assert Browser(annotator).post(**wrong).status_code == 400
    assert not Label.objects.exists()


def test_spellings_share_a_term_and_each_keeps_its_words(annotator):
    Browser(annotator).post(marks=[HAIR | {"words": " blue  white veil."}, HAIR | {"words": "???"}])
    found = set(Mark.objects.values_list("words", "term__name"))
    assert found == {("blue white veil.", "Blue-white veil"), ("???", "???")}


def test_only_the_current_and_the_next_pair_are_served_and_only_to_their_annotator(annotator):
    browser, colleague = Browser(annotator), Browser(enrol(annotator.audit))
    browser.post()
    assert [browser.get(f"images/{n}/A/screen").status_code for n in (1, 2, 3, 4)] == [404, 200, 200, 404]
    assert browser.get("images/2/benign/screen").status_code == 404
    assert browser.get("images/2/A/thumbnail").status_code == 404
    assert colleague.client.get(f"{browser.base}images/2/A/screen").status_code == 403
    audit_state_change(annotator.audit, state="paused", user=None)
    assert browser.get("images/2/A/screen").status_code == 404
    assert browser.get("api/state/").json() == {"status": "paused", "answered": 1, "reads": []}


@pytest.mark.parametrize("size", [(64, 48), (900, 700)])
def test_files_give_away_neither_a_control_nor_the_direction(size):
    annotator = enrol(make_audit(make_pairs(count=2, size=size), control_percent=50))
    browser = Browser(annotator)
    for turn in annotator.turns.order_by("position"):
        for rendition in ("screen", "full"):
            a, b = (browser.get(f"images/{turn.position}/{side}/{rendition}") for side in "AB")
            assert len(a.content) == len(b.content) and a.content != b.content
            assert {**a.headers, "Expires": ""} == {**b.headers, "Expires": ""}
            red = [np.asarray(Image.open(io.BytesIO(each.content)))[..., 0].mean() for each in (a, b)]
            redder = "neither" if red[0] == red[1] else "AB"[int(red[1] > red[0])]
            assert redder == ("neither" if turn.item.kind == "control" else turn.malignant_side)
        label_next(annotator, 1)


def test_a_label_after_closing_is_kept_and_flagged_and_only_the_last_can_be_a_slip(annotator):
    browser = Browser(annotator)
    browser.post()
    audit_state_change(annotator.audit, state="closed", user=None)
    assert browser.post(position=2).json()["status"] == "closed"
    assert [browser.post("slips", position=n).status_code for n in (1, 2, 2, 3)] == [400, 200, 200, 400]
    assert list(Label.objects.order_by("pk").values_list("is_late", "is_slip")) == [
        (False, False),
        (True, True),
    ]


def test_a_withdrawn_cases_pairs_lose_their_files_and_are_passed_over(
    dataset, settings, django_capture_on_commit_callbacks
):
    annotator = enrol(make_audit(make_pairs(dataset=dataset, count=3)))
    pair, browser = annotator.turns.get(position=1).item.pair, Browser(annotator)
    with django_capture_on_commit_callbacks(execute=True):
        case_images_delete(pair.case)
    assert not list((settings.MEDIA_ROOT / pair.pair_set.folder).glob(f"{pair.number}-*"))
    assert [read["position"] for read in browser.get("api/state/").json()["reads"]] == [2, 3]
    assert browser.post(position=2).json()["stored"]


def test_a_label_takes_a_fixed_number_of_queries(annotator, django_assert_max_num_queries):
    browser = Browser(annotator)
    with django_assert_max_num_queries(14):
        browser.post(marks=[HAIR | {"words": f"words {n}"} for n in range(20)])
