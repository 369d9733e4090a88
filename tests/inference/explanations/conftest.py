import pytest

from inference.explanations.models import Explanation
from inference.explanations.services import explanation_start
from tests.support.redness_model import add_redness_model


@pytest.fixture
def model(tmp_path, dataset, coordinator):
    return add_redness_model(tmp_path, dataset, user=coordinator, crop="centre", crop_fraction=1.0)


@pytest.fixture
def explain(model, dataset):
    def run(**settings):
        settings = {"model": model, "dataset": dataset, "methods": ["grad-cam"]} | settings
        return Explanation.objects.get(token=explanation_start(**settings, here=True).params["token"])

    return run
