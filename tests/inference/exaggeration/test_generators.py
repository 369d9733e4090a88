import io

import pytest
from django.core.management import call_command
from django.urls import reverse
from PIL import Image

from annotation.models import PairSet
from inference.engine.counterfactuals.exaggeration import training
from inference.exaggeration.models import TrainedGenerator
from inference.exaggeration.services import generator_delete, generator_training_start
from studyapp.accounts.models import User
from studyapp.cases.erasure import case_images_delete
from studyapp.common.errors import Refusal
from studyapp.jobs.models import Job
from studyapp.jobs.runner import JobContext
from studyapp.jobs.services import job_resume
from tests.support.published_generator import published_weights, save_checkpoint
from tests.support.redness_model import add_redness_model


@pytest.fixture(autouse=True)
def few_samples(monkeypatch):
    monkeypatch.setattr(training, "SAMPLE_IMAGES", 2)


@pytest.fixture
def model(tmp_path, dataset, coordinator):
    return add_redness_model(tmp_path, dataset, user=coordinator, width=16, height=16)


def train(model, **options):
    settings = {"name": "Redder", "recipe": "reduced", "steps": 2, "user": model.added_by} | options
    generator_training_start(model=model, dataset=model.dataset, here=True, **settings)
    return TrainedGenerator.objects.get()


def sheet_url(generator):
    return reverse("exaggeration:sheet", args=[generator.pk, generator.history[-1]["step"]])


def test_a_generator_trained_by_command_makes_pairs(model, dataset):
    named = {"model": "redness", "dataset": dataset.name, "stdout": io.StringIO()}
    call_command("train_generator", name="Redder", recipe="reduced", steps=2, **named)
    call_command("counterfactuals", generator="redder", limit=2, **named)
    pair_set = PairSet.objects.get()
    assert "reduced network, 2 of 2 steps, stored statistics" in pair_set.generator
    assert pair_set.pairs.count() == 2


def test_a_cancelled_generator_is_usable_and_resumes(model, monkeypatch):
    monkeypatch.setattr(training, "STEPS_PER_SHEET", (2, 2))
    progress = JobContext.progress

    def cancel_at_step_three(context, fraction, message):
        context.cancelled = fraction == 3 / 4
        progress(context, fraction, message)

    with monkeypatch.context() as patch, pytest.raises(Refusal, match="Cancelled"):
        patch.setattr(JobContext, "progress", cancel_at_step_three)
        train(model, steps=4)
    generator = TrainedGenerator.objects.usable().get()
    assert generator.origin == "reduced network, 2 of 4 steps"
    job_resume(generator.job, here=True)
    generator.refresh_from_db()
    assert [point["step"] for point in generator.history] == [2, 4]


@pytest.mark.parametrize(
    ("options", "reason"),
    [
        ({"recipe": "published"}, "needs at least 32 images, and Test set has 20"),
        ({"positive_class": "BCC"}, 'has no class "BCC"'),
        ({"steps": 0}, "between 1 and"),
        ({"seed": -1}, "between 0 and"),
        ({"name": " "}, "needs between 1 and 150"),
    ],
)
def test_a_refusal_leaves_nothing_behind(model, options, reason):
    with pytest.raises(Refusal, match=reason):
        train(model, **options)
    assert not TrainedGenerator.objects.exists()


def test_a_model_without_gradients_is_refused_but_takes_a_checkpoint(model, tmp_path):
    model.parts.update(why_not_differentiable="It is quantised.")
    with pytest.raises(Refusal, match="It is quantised"):
        train(model)
    file = save_checkpoint(tmp_path / "scanoma_isic.pth", published_weights())
    call_command("add_generator", file, model="Redness", name="Theirs", stdout=io.StringIO())
    assert TrainedGenerator.objects.usable().get().positive_class == "MEL"
    assert file.exists()


def test_a_damaged_upload_is_explained_and_removed(
    model, coordinator_client, settings, django_capture_on_commit_callbacks
):
    file = io.BytesIO(b"not a checkpoint")
    file.name = "deepderm_isic.pth"
    with django_capture_on_commit_callbacks(execute=True):
        form = {"name": "Theirs", "positive_class": "MEL", "file": file}
        coordinator_client.post(f"{reverse('exaggeration:add')}?model={model.pk}", form)
    assert "deepderm_isic.pth is damaged" in Job.objects.get(kind="add_generator").message
    assert not TrainedGenerator.objects.exists()
    assert not list(settings.MEDIA_ROOT.rglob("*.pth"))


def test_sheets_go_when_a_case_is_erased(
    model, dataset, coordinator_client, django_capture_on_commit_callbacks
):
    generator = train(model)
    assert Image.open(io.BytesIO(coordinator_client.get(sheet_url(generator)).getvalue())).width > 1000
    with django_capture_on_commit_callbacks(execute=True):
        case_images_delete(dataset.cases.first())
    assert coordinator_client.get(sheet_url(generator)).status_code == 404
    assert [path.name for path in generator.path.iterdir()] == ["generator.safetensors"]


def test_erasing_a_case_stops_training_and_leaves_no_sheet_or_checkpoint(
    model, dataset, monkeypatch, django_capture_on_commit_callbacks
):
    monkeypatch.setattr(training, "STEPS_PER_SHEET", (1, 1))
    progress = JobContext.progress

    def erase_during_step_two(context, fraction, message):
        context.beat()
        progress(context, fraction, message)
        if fraction == 1 / 4:
            with django_capture_on_commit_callbacks(execute=True):
                case_images_delete(dataset.cases.first())

    monkeypatch.setattr(JobContext, "progress", erase_during_step_two)
    with pytest.raises(Refusal, match="a case was erased"):
        train(model, steps=4)
    generator = TrainedGenerator.objects.get()
    assert generator.job.cancel_requested
    assert generator.history[-1]["step"] == 2
    assert not generator.job.scratch.exists()
    assert [path.name for path in generator.path.iterdir()] == ["generator.safetensors"]


def test_deleting_removes_the_files(model, django_capture_on_commit_callbacks):
    generator = train(model)
    with django_capture_on_commit_callbacks(execute=True):
        generator_delete(generator=generator)
    assert not generator.path.exists()


def test_a_colleague_may_look_and_an_outsider_may_not(model, dataset, client):
    generator, person = train(model), User.objects.create_user("someone", is_staff=True)
    client.force_login(person, "django.contrib.auth.backends.ModelBackend")

    def statuses():
        urls = [
            generator.get_absolute_url(),
            sheet_url(generator),
            f"{reverse('exaggeration:list')}?model={model.pk}",
        ]
        deleting = client.post(reverse("exaggeration:change", args=[generator.pk]), {"delete": ""})
        return [*(client.get(url).status_code for url in urls), deleting.status_code]

    assert statuses() == [404, 404, 404, 404]
    dataset.people.add(person)
    assert statuses() == [200, 200, 200, 404]
