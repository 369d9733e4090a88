import io

import pandas as pd
from django.urls import reverse

from benchmarks import harness
from studyapp.studies.services.lifecycle import results_uncover
from tests.support.results import body


def test_an_export_of_100_000_answers_has_each_exactly_once(coordinator, coordinator_client, tmp_path):
    coordinator.is_superuser = True
    coordinator.save()
    study = harness.new_draft(harness.new_dataset(tmp_path / "cases", 500, (32, 24)), seats=200, cases=500)
    harness.launch_and_invite(study)
    harness.fill_answers(study, up_to=500)
    results_uncover(study, user=None)
    download = body(coordinator_client.get(reverse("analysis:reads", args=[study.pk, "reads.csv"])))
    reads = pd.read_csv(io.BytesIO(download), usecols=["reader", "case"])
    assert len(reads) == len(reads.drop_duplicates()) == 100_000
