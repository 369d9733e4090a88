import io
import json

import pytest

from studyapp.common.errors import Refusal
from studyapp.studies.models import Study
from studyapp.studies.protocol import protocol_of
from studyapp.studies.services.create import study_copy, study_from_protocol
from tests.support.studies import answer_next, enrol, launched, make_draft


def upload(client, dataset, content):
    file = io.BytesIO(content)
    file.name = "protocol.json"
    form = {"name": "secretstudy", "dataset": dataset.pk, "template": "file", "protocol": file}
    return client.post("/studies/new/", form)


def test_an_exported_protocol_imports_to_the_same_fingerprint(coordinator_client, coordinator, dataset):
    settings = {"repeats": 2, "consent_text": "Ja, gerne – ü", "arms_in_blocks": True, "margin": 0.05}
    study = launched(make_draft(dataset, "seven-arm", user=coordinator, practice=2, **settings))
    upload(coordinator_client, dataset, coordinator_client.get(f"/studies/{study.pk}/protocol/").content)
    twin = launched(Study.objects.exclude(pk=study.pk).get())
    assert twin.freezes.get().fingerprint == study.freezes.get().fingerprint


def test_a_protocol_that_does_not_fit_names_each_fault(draft):
    protocol = protocol_of(draft)
    protocol["cases"][0]["id"] = "missing"
    protocol["cases"][1]["truth"] = "NV" if protocol["cases"][1]["truth"] == "MEL" else "MEL"
    protocol["arms"][0]["metadata_fields"] = ["diagnosis"]
    with pytest.raises(Refusal) as refusal:
        study_from_protocol(protocol, name="New", dataset=draft.dataset, user=None)
    assert refusal.value.problems[:2] == [
        "There is no case “missing”.",
        "There is no metadata field “diagnosis”.",
    ]
    assert "in the data set" in refusal.value.problems[2]
    assert Study.objects.count() == 1


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"format": "other"}, "not a DermStudy protocol"),
        ({"version": 9}, "has version 9"),
        ({"arms": [{}]}, "arms 1 code:"),
    ],
)
def test_a_damaged_protocol_file_gets_a_message(coordinator_client, draft, change, message):
    content = json.dumps(protocol_of(draft) | change).encode()
    assert message in upload(coordinator_client, draft.dataset, content).text


def test_a_pilots_answers_never_reach_the_real_study(dataset):
    study = make_draft(dataset, "crossover")
    pilot = launched(study_copy(study, as_pilot=True, user=None))
    assert len(answer_next(enrol(pilot))) == 20  # No washout to wait for.
    assert not pilot.results_covered
    assert not launched(study).enrolments.exists()
    assert study.results_covered and study.washout_days == 28
