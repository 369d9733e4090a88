import uuid
from concurrent.futures import ThreadPoolExecutor

import pytest
from django.db import IntegrityError, connection, transaction

from studyapp.reading.frames import CODEBOOK, reads_frame
from studyapp.reading.models import Answer
from studyapp.studies.services import amendments, lifecycle


def test_an_answer_is_stored_and_the_next_two_reads_come_back(reader, django_assert_max_num_queries):
    with django_assert_max_num_queries(16):
        state = reader.answer(1).json()
    assert (state["stored"], [read["position"] for read in state["reads"]]) == (True, [2, 3])
    assert Answer.objects.values_list("diagnosis", "confidence", "milliseconds").get() == ("MEL", 3, 4200)


def test_sending_an_answer_again_changes_nothing(reader):
    same = uuid.uuid4().hex
    assert [reader.answer(1, id=same, diagnosis=code).json()["stored"] for code in ("MEL", "NV")] == [
        True,
        True,
    ]
    assert reader.answer(1, diagnosis="NV").json()["stored"] is False  # From a second tab.
    assert reader.answer(2, id=same).status_code == 400
    assert Answer.objects.get().diagnosis == "MEL"
    assert reader.state()["reads"][0]["position"] == 2


@pytest.mark.django_db(transaction=True)
def test_copies_sent_at_once_give_one_row_and_no_error(reader):
    def send(client_id):
        try:
            return reader.answer(1, id=client_id).status_code
        finally:
            connection.close()

    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(send, [uuid.uuid4().hex, uuid.uuid4().hex] * 4)) == [200] * 8
    assert Answer.objects.count() == 1
    assert reader.state()["answered"] == 1


def test_the_database_itself_refuses_a_second_answer(reader):
    reader.answer(1)
    twin = Answer.objects.get()
    twin.pk, twin.client_id = None, uuid.uuid4()
    with pytest.raises(IntegrityError), transaction.atomic():
        twin.save()


@pytest.mark.parametrize(
    "fault",
    [
        {"diagnosis": "unknown"},
        {"diagnosis": None},
        {"diagnosis": ["MEL"]},
        {"confidence": 6},
        {"confidence": None},
        {"likelihood": 50},
        {"cannot_assess": True},
        {"milliseconds": 0},
        {"milliseconds": 10**12},
        {"id": "not an id"},
    ],
    ids=str,
)
def test_an_invalid_answer_is_refused(reader, fault):
    assert reader.answer(1, **fault).status_code == 400
    assert not Answer.objects.exists()


@pytest.mark.parametrize("position", [0, 2, 11, 10**30])
def test_only_the_current_read_can_be_answered(reader, position):
    assert reader.answer(position).status_code == 400


def test_someone_elses_read_is_refused_even_with_their_address(reader, study, new_reader):
    reader.home = new_reader(study, 1).home
    assert [reader.answer(1).status_code, reader.image(1).status_code] == [403, 403]
    assert not Answer.objects.exists()


def test_cannot_assess_counts_as_wrong_and_a_slip_keeps_its_answer(reader, study):
    reader.answer(1, cannot_assess=True, diagnosis=None, confidence=None)
    reader.answer(2)
    assert [reader.post("slips", position=position).status_code for position in (1, 2, 2)] == [400, 200, 200]
    frame = reads_frame(study)
    assert list(frame) == list(CODEBOOK)
    assert frame[["answer", "cannot_assess", "slip", "excluded"]].values.tolist() == [
        ["", 1, 0, ""],
        ["MEL", 0, 1, ""],
    ]
    assert frame["correct"][0] == 0


def test_an_answer_after_closing_is_kept_and_flagged(reader, study):
    lifecycle.study_pause(study, user=None)
    assert reader.answer(1).json()["status"] == "paused"
    lifecycle.study_close(study, user=None)
    state = reader.answer(2).json()
    assert (state["status"], state["stored"], state["reads"]) == ("closed", True, [])
    assert reads_frame(study)["excluded"].tolist() == ["", "arrived after closing"]


def test_an_answer_to_a_case_withdrawn_meanwhile_does_not_stall_the_queue(reader, study):
    for position in (1, 2):
        case = reader.enrolment.seat.reads.get(position=position).study_case
        amendments.case_withdraw(study, case=case, delete_images=False, reason="Consent", user=None)
    assert [reader.answer(position).status_code for position in (1, 3)] == [200, 200]


def test_a_study_without_answers_has_an_empty_table(study):
    assert reads_frame(study).shape == (0, len(CODEBOOK))


def test_the_schema_describes_the_api_without_warnings(tmp_path, client, reader):
    from drf_spectacular.validation import validate_schema
    from jsonschema import validate

    schema = client.get("/api/schema/").json()
    validate_schema(schema)
    state = reader.answer(1).json()
    assert set(state["reads"][0]) <= set(schema["components"]["schemas"]["Screen"]["properties"])
    validate(state["status"], schema["components"]["schemas"]["StatusEnum"])
    assert "post" in schema["paths"]["/read/{key}/api/answers/"]
