"""Rule 2 at the server: when a read's parts may be fetched. tests/browser/test_blinding.py searches them."""

from datetime import timedelta

import pytest
from django.db.models import F
from django.utils import timezone

from studyapp.reading.frames import reads_frame
from studyapp.reading.models import Enrolment, Showing
from studyapp.studies.services.design import cases_sample
from tests.support.studies import answer_next, launched, make_draft


def positions(state):
    return [read["position"] for read in state["reads"]]


def test_images_are_served_for_the_current_and_next_read_only(reader):
    reader.answer(1)
    assert [reader.image(position).status_code for position in (1, 2, 3, 4)] == [404, 200, 200, 404]
    assert {reader.image(2, name).status_code for name in ("original", "thumbnail", "overlay", "sha256")} == {
        404
    }
    assert reader.image(2, slot=2).status_code == 404
    assert not {"Content-Disposition", "ETag", "Last-Modified"} & set(reader.image(2).headers)


def test_a_viewing_limit_survives_reloads_and_then_ends(draft, new_reader):
    draft.arms.update(time_limit=10)
    reader = new_reader(launched(draft))
    assert not any("images" in read or "aids" in read for read in reader.state()["reads"])
    assert [reader.image(1).status_code, reader.answer(1).status_code] == [404, 400]
    assert reader.post("starts", position=2).status_code == 400
    assert reader.post("starts", position=1).json()["seconds_left"] == 10

    Showing.objects.update(started_at=timezone.now() - timedelta(seconds=6))
    assert 2 < reader.post("starts", position=1).json()["seconds_left"] <= 4
    assert reader.image(1).status_code == 200

    Showing.objects.update(started_at=timezone.now() - timedelta(seconds=12))
    screen = reader.post("starts", position=1).json()
    assert (screen["seconds_left"], screen["images"], reader.image(1).status_code) == (0, [], 404)
    assert reader.answer(1).status_code == 200


def test_nothing_crosses_a_washout(dataset, new_reader):
    reader = new_reader(launched(make_draft(dataset, "crossover")))
    answer_next(reader.enrolment, 9)
    assert positions(reader.state()) == [10]
    state = reader.answer(10).json()
    assert (state["status"], state["reads"]) == ("washout", [])
    assert state["opens_at"][:10] == (timezone.now() + timedelta(days=28)).date().isoformat()

    Enrolment.objects.update(last_answer_at=F("last_answer_at") - timedelta(days=27, hours=23))
    assert [reader.image(11).status_code, reader.answer(11).status_code] == [404, 400]
    Enrolment.objects.update(last_answer_at=F("last_answer_at") - timedelta(hours=1))
    assert positions(reader.state()) == [11, 12]
    assert reader.answer(11).json()["status"] == "reading"


def test_a_sequential_aid_waits_for_the_unaided_answer(dataset, new_reader):
    study = launched(make_draft(dataset, "sequential"))
    reader = new_reader(study)
    assert [read["aids"] for read in reader.state()["reads"]] == [[]]
    assert reader.image(2).status_code == 404
    second, following = reader.answer(1, diagnosis="NV").json()["reads"]
    assert (len(second["aids"]), second["first_answer"]["diagnosis"], following["aids"]) == (1, "NV", [])
    reader.answer(2, milliseconds=800)
    rows = reads_frame(study)[["arm", "answer", "stage_seconds", "seconds"]].values.tolist()
    assert rows == [["unaided", "NV", 4.2, 4.2], ["aided", "MEL", 0.8, 5.0]]


def test_only_practice_cases_carry_their_truth_and_they_never_count(dataset, new_reader):
    study = launched(make_draft(dataset, practice=1))
    reader = new_reader(study)
    practice, first = reader.state()["reads"]
    assert practice["feedback"] == study.class_names[study.cases.get(is_practice=True).truth]
    assert "feedback" not in first
    assert len(answer_next(reader.enrolment)) == 11
    assert len(reads_frame(study)) == 10


def test_a_repeated_case_looks_like_any_other_and_does_not_count(dataset, new_reader):
    study = launched(make_draft(dataset, repeats=2))
    reader = new_reader(study)
    screens = [reader.answer(position).json()["reads"][0] for position in range(1, 12)]
    assert len({(frozenset(screen), screen["out_of"]) for screen in screens}) == 1
    reader.answer(12)
    assert reads_frame(study)["excluded"].value_counts().to_dict() == {"": 10, "repeated case": 2}


@pytest.mark.parametrize("style", ["bars", "top"])
def test_an_aid_shows_what_the_model_said(draft, new_reader, style):
    cases_sample(draft, classes=["MEL", "NV"], per_class=1)
    aided = draft.arms.get(code="aided")
    aided.aids.get().prediction_set.predictions.update(probabilities=[0.1, 0.5, 0.2, 0.15, 0.05])
    draft.arms.update(aid_style=style)
    study = launched(draft)
    reader = new_reader(study)
    [aid] = [aid for read in reader.state()["reads"] for aid in read["aids"]]
    bars = [("Melanoma", 0.1), ("Naevus", 0.5), ("Other diagnoses", 0.4)]
    shown = {"bars": [{"name": name, "probability": p} for name, p in bars], "top": "Naevus"}
    assert aid == {"caption": "AI suggestion", style: shown[style]}
    answer_next(reader.enrolment)
    assert dict(reads_frame(study)[["arm", "advice"]].values) == {"aided": "NV", "unaided": ""}


def test_previewing_uses_up_no_place_in_the_schedule(coordinator_client, study, reader):
    before = reader.state()
    api = f"/studies/{study.pk}/preview/{study.arms.last().pk}/api/"
    preview = coordinator_client.post(
        f"{api}answers/", {"position": 1}, content_type="application/json"
    ).json()
    assert coordinator_client.get(preview["reads"][0]["images"][0]["screen"])["Content-Type"] == "image/jpeg"
    assert reader.state() == before
    assert reads_frame(study).empty and study.enrolments.count() == 1
