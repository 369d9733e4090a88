"""The front page and a draft's page each mark one button as the next step."""

import re

from studyapp.cases.models import PredictionSet
from studyapp.studies.services.create import study_create
from tests.support.studies import make_dataset, make_draft


def marked(client, path):
    return re.findall(r'class="button default"[^>]*>([^<]*)', client.get(path).text)


def test_from_an_empty_installation_to_launch(coordinator_client, coordinator, tmp_path):
    assert marked(coordinator_client, "/admin/") == ["Import cases"]
    dataset = make_dataset(tmp_path / "cases", per_class=2, user=coordinator)
    assert marked(coordinator_client, "/admin/") == ["New study"]
    study = study_create(name="New", dataset=dataset, template="crossover", user=coordinator)
    assert marked(coordinator_client, study.get_absolute_url()) == ["Choose the cases"]
    assert marked(coordinator_client, make_draft(dataset, user=coordinator).get_absolute_url()) == ["Launch"]


def test_predictions_come_before_the_sample_which_depends_on_them(coordinator_client, coordinator, dataset):
    PredictionSet.objects.all().delete()
    assert marked(coordinator_client, "/admin/") == ["Train a model"]
    study = study_create(name="New", dataset=dataset, template="crossover", user=coordinator)
    assert marked(coordinator_client, study.get_absolute_url()) == ["First train a model"]
