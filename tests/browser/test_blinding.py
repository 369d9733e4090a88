"""Rule 2: record everything that a browser receives in a whole study, and search it."""

import io
import json
import re

import pytest
from PIL import Image
from playwright.sync_api import expect

from studyapp.reading.models import Answer
from tests.support.browser import record_responses
from tests.support.reading_page import answer, at_case, begin
from tests.support.studies import answer_next, enrol, launched, make_draft

SCREEN_KEYS = {"position", "number", "out_of", "session", "second_look", "practice", "time_limit"}


@pytest.mark.parametrize("seat", [0, 8], ids=["group A", "group C"])
def test_a_reader_receives_only_what_each_arm_shows(page, dataset, seat):
    # The fixtures put "secret" in file names, EXIF, case and patient ids, and model and study names.
    study = make_draft(dataset, "seven-arm")
    for arm in study.arms.all():
        study.arms.filter(pk=arm.pk).update(code=f"secret_{arm.code}", name=f"secret {arm.name}")
    dataset.cases.update(
        withheld={"histology": "secret"}, metadata={"age": 40, "site": "scalp", "skin_type": "secret"}
    )
    answer_next(enrol(launched(study), seat + 1, name="secret colleague"))
    Answer.objects.update(comment="secret comment")
    enrolment = enrol(study, seat)
    received = record_responses(page)
    begin(page, enrolment)
    for number in range(1, 11):
        at_case(page, number)
        page.keyboard.press("+")
        answer(page, "1")
    expect(page.get_by_role("heading", name="All done")).to_be_visible()

    assert not [
        url for url, headers, body in received if b"secret" in f"{url}{headers}".encode() + body.lower()
    ]
    reads = {read.position: read for read in enrolment.seat.reads.all()}
    states = [json.loads(body) for url, _, body in received if "/api/" in url and body]
    screens = [screen for state in states for screen in state["reads"]]
    screens = [screen for screen in screens if set(screen) != SCREEN_KEYS]  # Those that it held already.
    assert {screen["position"] for screen in screens} == set(reads)
    for screen in screens:
        arm = reads[screen["position"]].arm
        assert set(screen) == SCREEN_KEYS | {"images", "metadata", "aids"}
        shown = [len(screen[part]) for part in ("images", "metadata", "aids")]
        assert shown == [len(arm.modalities), len(arm.metadata_fields), arm.aids.count()]
        # Class names appear only as the labels of bars, and always in one order.
        assert all(
            [bar["name"] for bar in aid["bars"]] == list(study.class_names.values())
            for aid in screen.pop("aids")
        )
        assert not re.search("|".join([*study.class_names, *study.class_names.values()]), json.dumps(screen))

    images = [
        (url, body) for url, headers, body in received if body and headers["content-type"] == "image/jpeg"
    ]
    assert len({url for url, _ in images}) == sum(len(read.arm.modalities) for read in reads.values())
    for url, body in images:
        assert re.search(rf"/read/{enrolment.participant.key}/images/\d+/\d/screen$", url)
        assert [name for name, _ in Image.open(io.BytesIO(body)).applist] in ([], ["APP0"])
