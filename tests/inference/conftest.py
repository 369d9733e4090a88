import pytest


@pytest.fixture
def quick_recipes(monkeypatch):
    from inference.engine.training.recipes import RECIPES
    from tests.support.models import QUICK_FINE_TUNING, QUICK_HEAD

    monkeypatch.setitem(RECIPES, "default", QUICK_HEAD)
    monkeypatch.setitem(RECIPES, "small", QUICK_FINE_TUNING)


@pytest.fixture
def spots(tmp_path, coordinator, quick_recipes):
    """Three classes that can be split and one that cannot. Case 0 has no dermoscopy."""
    from tests.support.models import spot_dataset

    counts = {"MEL": 12, "NV": 12, "BCC": 12, "DF": 2}
    return spot_dataset(tmp_path / "spots", counts, user=coordinator, lacking=[0])


@pytest.fixture
def trained(spots, coordinator):
    from inference.models import Model
    from inference.options import TrainingOptions
    from inference.services import training_start

    training_start(dataset=spots, name="Ours", options=TrainingOptions(), user=coordinator, here=True)
    return Model.objects.get()
