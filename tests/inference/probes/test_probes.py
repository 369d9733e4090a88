import csv
import io

import numpy as np
import pytest
import statsmodels.api as sm
from django.core.management import call_command
from django.urls import reverse
from PIL import Image

from inference.engine.probes.catalogue import COLUMNS
from inference.probes import jobs
from inference.probes.effects import clustered_mean
from inference.probes.models import ProbeRun
from inference.probes.report import Report
from inference.probes.selectors import comparable_runs, sampled_images
from inference.probes.services import probes_start
from studyapp.accounts.models import User
from studyapp.cases.erasure import case_images_delete
from studyapp.common.errors import Refusal
from studyapp.jobs.models import Job
from studyapp.jobs.services import job_resume
from tests.support.redness_model import add_redness_model


@pytest.fixture
def model(tmp_path, dataset, coordinator):
    return add_redness_model(tmp_path, dataset, user=coordinator)


def probed(model, dataset, limit=4):
    probes_start(model=model, dataset=dataset, limit=limit, here=True)
    return ProbeRun.objects.first()


def test_intervals_match_statsmodels_clustered_by_patient():
    rng = np.random.default_rng(0)
    patients = rng.integers(12, size=40)
    values = rng.normal(size=12)[patients] + rng.normal(size=40)
    fit = sm.OLS(values, np.ones(40)).fit(cov_type="cluster", cov_kwds={"groups": patients}, use_t=True)
    mean, reach = clustered_mean(values[:, None], patients.astype(str).tolist())
    np.testing.assert_allclose(np.r_[mean - reach, mean + reach], fit.conf_int()[0])


def test_all_three_casts_find_that_a_model_relies_on_redness(model, dataset):
    steps = Report(probed(model, dataset), "MEL").steps().frame
    casts = steps[steps["Probe"].str.endswith("cast")].groupby("Probe")["Mean change, points"]
    assert casts.ngroups == 3
    assert set(steps["Step"][casts.idxmax()]) <= {"Red", "Pink", "Magenta"}
    assert set(steps["Step"][casts.idxmin()]) <= {"Green", "Mint", "Cyan"}


def test_the_command_writes_tables_that_agree_with_each_other(model, dataset, tmp_path):
    printed = io.StringIO()
    call_command(
        "probe", model="redness", dataset=dataset.name, limit=1, out=tmp_path / "out", stdout=printed
    )
    image, steps = (
        next(csv.DictReader((tmp_path / "out" / name).read_text("utf-8-sig").splitlines()))
        for name in ("images.csv", "steps.csv")
    )
    change = float(image["exposure -2"]) - float(image["unaltered"])
    assert float(steps["Mean change, as a proportion"]) == pytest.approx(change)
    assert "probability of Melanoma" in printed.getvalue()
    assert Image.open(tmp_path / "out" / "example-1.png").width > 1000


@pytest.mark.parametrize(
    ("options", "reason"), [({"limit": 0}, "between 1 and"), ({"typed_class": "BCC"}, "has no class")]
)
def test_the_command_refuses_before_it_starts(model, dataset, options, reason):
    with pytest.raises(Refusal, match=reason):
        call_command("probe", model=model.name, dataset=dataset.name, **options)
    assert not Job.objects.filter(kind="probe").exists()


def test_a_failed_job_goes_on_from_its_checkpoint(model, dataset, monkeypatch):
    whole, probe_images, asked = probed(model, dataset, 5), jobs.probe_images, []

    def failing_once(classifier, images, loader):
        asked.append(len(images))
        yield from probe_images(classifier, images[:4], loader)
        if len(asked) == 1:
            raise OSError("The disk is full.")

    monkeypatch.setattr(jobs, "probe_images", failing_once)
    with pytest.raises(Refusal, match="disk is full"):
        probed(model, dataset, 5)
    job_resume(Job.objects.first(), here=True)
    assert asked == [5, 2]
    assert len(whole.probabilities) == 5 * COLUMNS * 2 * 4
    assert bytes(ProbeRun.objects.exclude(pk=whole.pk).get().probabilities) == bytes(whole.probabilities)


def test_models_are_compared_only_on_the_same_images(model, dataset, tmp_path, coordinator):
    run, other = probed(model, dataset), add_redness_model(tmp_path, dataset, name="Other")
    probed(other, dataset, 3)
    assert comparable_runs(run, "MEL", coordinator) == []
    same = probed(other, dataset)
    assert comparable_runs(run, "MEL", coordinator) == [same]


def test_an_erased_case_takes_its_example_along(model, dataset, coordinator_client):
    run = probed(model, dataset)
    case_images_delete(run.examples.first().image.case)
    statuses = [
        coordinator_client.get(reverse("probes:file", args=[run.pk, key, "svg"])).status_code
        for key in ("example-1", "example-2")
    ]
    assert statuses == [404, 200]


def test_a_case_erased_during_the_run_gets_no_example(
    model, dataset, monkeypatch, django_capture_on_commit_callbacks
):
    scores = jobs._scores

    def erasing_afterwards(context, run, images, progress):
        found = scores(context, run, images, progress)
        with django_capture_on_commit_callbacks(execute=True):
            case_images_delete(images[0].case)
        return found

    monkeypatch.setattr(jobs, "_scores", erasing_afterwards)
    assert list(probed(model, dataset, 2).examples.values_list("row", flat=True)) == [1]


def test_downloads_say_that_the_model_learned_from_a_patient(model, dataset):
    model.trained_on_patients = [sampled_images(dataset, "dermoscopic", 1)[0].case.patient]
    model.save()
    report = Report(probed(model, dataset, 2), "MEL")
    for key, ending in [("summary", "csv"), ("images", "csv"), ("brightness", "svg")]:
        assert b"Redness learned from 1 of these 2 cases" in report.file(key, ending)


def test_an_outsider_sees_nothing(model, dataset, client):
    run = probed(model, dataset, 1)
    client.force_login(
        User.objects.create_user("outsider", is_staff=True), "django.contrib.auth.backends.ModelBackend"
    )
    urls = [
        run.get_absolute_url(),
        reverse("probes:file", args=[run.pk, "images", "csv"]),
        f"{reverse('probes:new')}?model={model.pk}",
    ]
    assert [client.get(url).status_code for url in urls] == [404] * 3
