import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.urls import reverse

from analysis.stats.power import Assumptions, power_from_assumptions
from tests.support.results import body
from tests.support.studies import make_draft


def power(client, study, **given):
    return client.get(reverse("analysis:power", args=[study.pk]), given)


def test_the_form_starts_from_the_primary_comparisons_group(coordinator_client, dataset, coordinator):
    study = make_draft(dataset, "seven-arm", user=coordinator, per_class=4)
    expected = power_from_assumptions(
        Assumptions("rotating", gain=0.25, arms=3, groups=3), readers=4, cases=20
    )
    headline = power(coordinator_client, study, gain=25).context["section"].headline
    assert (
        headline
        == f"With 4 readers and 20 cases, the chance of detecting a true gain of 25 points is {expected.general:.0%}."
    )
    assert b"20 cases" in body(power(coordinator_client, study, format="csv"))
    assert body(power(coordinator_client, study, format="svg")).startswith(b"<?xml")


def test_an_empty_design_still_gets_an_answer(coordinator_client, dataset, coordinator):
    study = make_draft(dataset, "empty", user=coordinator)
    assert b"typical numbers" in body(power(coordinator_client, study))


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"gain": 50}, b"between 0 and 100%"),
        ({"readers": "many"}, b"whole number"),
        ({"pilot": "study-0"}, b"valid choice"),
    ],
)
def test_impossible_assumptions_are_explained(coordinator_client, draft, given, message):
    assert message in body(power(coordinator_client, draft, **given))


def test_an_uploaded_pilot_gives_hillis_s_published_power(coordinator_client, draft, shared):
    table = SimpleUploadedFile("vandyke.csv", (shared / "oracles" / "vandyke.csv").read_bytes())
    pk = coordinator_client.post(reverse("analysis:upload"), {"table": table}).url.split("/")[-2]
    response = power(
        coordinator_client, draft, pilot=f"table-{pk}", measure="auc", readers=10, cases=100, gain=5
    )
    assert response.context["section"].headline.endswith("is 74%.")
