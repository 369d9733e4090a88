import pytest

from inference.counterfactuals.jobs import judging
from tests.support.redness_model import add_redness_model
from tests.support.tinted_cases import tinted_dataset


@pytest.fixture
def tinted(tmp_path, coordinator):
    return tinted_dataset(tmp_path / "tinted", user=coordinator)


@pytest.fixture
def model(tmp_path, tinted, coordinator):
    return add_redness_model(tmp_path, tinted, user=coordinator, width=16, height=16, temperature=0.25)


@pytest.fixture
def mean_colour_kid(monkeypatch):
    """Stands in for the pretrained network, which would need a download."""
    monkeypatch.setattr(judging, "FEWEST_PAIRS", 2)
    monkeypatch.setattr(
        judging, "Describer", lambda: lambda images: [one.mean((0, 1)) / 255 for one in images]
    )
