from collections import Counter

import pytest

from studyapp.accounts.services import audit_trail
from studyapp.common.errors import Refusal
from studyapp.reading.frames import reads_frame
from studyapp.studies.models import Read
from studyapp.studies.services import amendments, lifecycle
from studyapp.studies.services.create import study_copy
from tests.support.studies import answer_next, enrol, launched


def amend(client, study, name, **fields):
    return client.post(f"/studies/{study.pk}/edit/{name}/", {"reason": "Asked by the board", **fields})


def test_added_seats_keep_the_balance_and_leave_the_old_queues_alone(coordinator_client, study):
    before = list(Read.objects.order_by("pk").values())
    case = study.cases.filter(truth="MEL").first()
    amendments.truth_correct(study, case=case, truth="NV", reason="Histology", user=None)
    for _ in range(2):
        amend(coordinator_client, study, "add-seats", group=study.groups.get().pk, level="Resident", count=1)
    assert list(Read.objects.order_by("pk").values())[: len(before)] == before
    assert set(Counter(Read.objects.values_list("study_case", "arm")).values()) == {7}
    assert study.seats.last().level == "Resident"
    assert len({freeze.fingerprint for freeze in study.freezes.all()}) == 4


def test_a_corrected_truth_rescores_answers_and_is_in_the_trail(coordinator_client, study):
    first = answer_next(enrol(study))[0].study_case
    truth = "NV" if first.truth == "MEL" else "MEL"
    amend(coordinator_client, study, "truth", case=first.case.key.upper(), truth=truth)
    assert reads_frame(study)["correct"].tolist() == [0] + [1] * 9
    event = audit_trail(study).first()
    assert f"corrected the diagnosis of the case {first}" in event.text and "Asked by the board" in event.text
    assert event.actor.username == "coordinator"


def test_an_amendment_needs_a_reason(coordinator_client, study):
    assert amend(coordinator_client, study, "instructions", instructions="New", reason=" ").status_code == 200
    study.refresh_from_db()
    assert study.instructions != "New"


def test_a_withdrawn_case_is_skipped_and_its_images_are_deleted(
    coordinator_client, study, settings, django_capture_on_commit_callbacks
):
    gone = answer_next(enrol(study, 0))[3].study_case.case
    files = [settings.MEDIA_ROOT / image.original.name for image in gone.images.all()]
    with django_capture_on_commit_callbacks(execute=True):
        amend(coordinator_client, study, "withdraw-case", case=gone.key, delete_images="on")
    assert len(answer_next(enrol(study, 1))) == 9
    assert len(files) == 2 and not any(file.exists() for file in files)
    left_out = reads_frame(study).query("excluded != ''")
    assert left_out[["case", "excluded"]].values.tolist() == [[gone.key, "case withdrawn"]]


def test_images_that_another_running_study_shows_are_not_deleted(study):
    launched(study_copy(study, as_pilot=False, user=None))
    with pytest.raises(Refusal, match="Another running study"):
        amendments.case_withdraw(
            study, case=study.cases.first(), delete_images=True, reason="Consent", user=None
        )
    assert not study.cases.filter(is_withdrawn=True).exists()


def test_results_are_covered_until_closing_or_one_logged_click(study, coordinator):
    assert study.results_covered
    lifecycle.results_uncover(study, user=coordinator)
    assert not study.results_covered
    assert "Uncovered" in audit_trail(study).first().text
    lifecycle.study_close(study, user=coordinator)
    with pytest.raises(Refusal, match="while the study is closed"):
        lifecycle.study_resume(study, user=coordinator)


def test_a_new_level_is_asked_for_on_purpose(coordinator_client, study):
    seats = {"group": study.groups.get().pk, "count": 1}
    assert amend(coordinator_client, study, "add-seats", level="Residnet", **seats).status_code == 200
    amend(coordinator_client, study, "add-seats", new_level="Nurse", **seats)
    study.refresh_from_db()
    assert study.levels == ["Dermatologist", "Resident", "Nurse"]


def test_a_copys_gallery_shows_the_corrected_diagnosis(coordinator_client, coordinator, study):
    case = study.cases.filter(truth="MEL").first()
    amendments.truth_correct(study, case=case, truth="NV", reason="Histology", user=None)
    copy = study_copy(study, as_pilot=False, user=coordinator)
    assert "corrected from Melanoma" in coordinator_client.get(f"/studies/{copy.pk}/cases/").text
