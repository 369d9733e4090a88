import subprocess
import sys
from pathlib import Path

import pytest
from django.core.management import call_command

from inference.models import Model
from inference.options import TrainingOptions
from inference.services import training_start
from studyapp.cases.models import Image
from studyapp.common.errors import Refusal
from studyapp.jobs.models import Job
from studyapp.jobs.runner import Interrupted, JobContext
from studyapp.jobs.services import job_resume
from tests.support.models import spot_dataset


def train(*arguments):
    call_command("train", "--dataset", "spots", "--name", "Ours", *arguments)
    return Model.objects.get()


def test_the_plain_command_says_what_it_did(spots, capsys):
    model = train()
    said = capsys.readouterr().out
    assert "on 24 cases of Spots, with seed 0, and held out 12" in said and "DF (1)" in said
    assert "Soft vote: balanced accuracy 1.00" in said
    assert set(model.classes) == {"MEL", "NV", "BCC"}
    assert [part.modality for part in model.parts.all()] == ["clinical", "dermoscopic"]
    learned = Image.objects.filter(case__patient__in=model.trained_on_patients)
    assert len(model.trained_on_patients) == 12
    assert set(model.trained_on_images) == {image.sha256 for image in learned}


def test_one_class_against_its_look_alikes_as_people_type_them(spots):
    model = train(
        *["--positive", "melanoma", "--classes", "nv", "--modalities", "Dermoscopy", "--hold-out", "20%"],
        *["--recipe", "small", "--seed", "7"],
    )
    card = model.parts.get().card
    assert (card.classes, card.positive_class, card.threshold) == (("other", "MEL"), "MEL", 0.5)
    assert model.training["options"]["seed"] == 7 and len(model.trained_on_patients) == 10
    learned = spots.cases.filter(patient__in=model.trained_on_patients)
    assert {case.truth for case in learned} == {"MEL", "NV"}


def test_a_modality_that_few_cases_have_is_left_out_unless_asked_for(tmp_path, db, quick_recipes):
    spot_dataset(tmp_path / "spots", {"MEL": 12, "NV": 12}, lacking=range(20))
    with pytest.raises(Refusal, match="No training case of MEL"):
        train("--modalities", "clinical,dermoscopic")
    model = train()
    assert model.parts.get().modality == "clinical" and "dermoscopic" in model.training["summary"][-1]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--classes", "MEL,NV,DF"], "DF has 1"),
        (["--classes", "MEL,wart"], 'no class "wart"'),
        (["--hold-out", "5"], "too small to split"),
        (["--hold-out", "1.5"], "Hold out a share"),
        (["--hold-out", "nan"], "Hold out a share"),
        (["--epochs", "3"], "only to recipes that fine-tune"),
        (["--seed", "-1"], "seed must lie"),
        (["--networks", "nonesuch"], "timm has no network"),
        (["--networks", "inception_v3", "--size", "16"], "cannot take images of 16 x 16"),
        (["--dataset", "nonesuch"], 'There are: "Spots"'),
    ],
)
def test_a_mistake_is_one_message_and_no_model(spots, settings, arguments, message):
    with pytest.raises(Refusal, match=message):
        train(*arguments)
    assert not Model.objects.exists() and not list(Path(settings.MEDIA_ROOT).glob("models/*"))


def test_a_name_cannot_be_used_twice(spots):
    training_start(dataset=spots, name="Ours", options=TrainingOptions())
    with pytest.raises(Refusal, match="already making a model"):
        training_start(dataset=spots, name="ours", options=TrainingOptions())


def test_a_cancelled_job_leaves_nothing_and_resumes(spots, monkeypatch):
    progress = JobContext.progress

    def cancelled_late(context, fraction, message=""):
        if fraction > 0.7:
            context.cancelled = True
            raise Interrupted
        progress(context, fraction, message)

    with monkeypatch.context() as patch, pytest.raises(Refusal, match="Cancelled"):
        patch.setattr(JobContext, "progress", cancelled_late)
        train()
    assert not Model.objects.exists()
    job_resume(Job.objects.get(), here=True)
    assert Model.objects.get().parts.count() == 2


def test_without_the_extra_the_app_loads_and_says_how_to_add_it():
    script = """
import sys
sys.modules.update(dict.fromkeys(["torch", "torchvision", "timm", "cv2", "safetensors", "onnx", "onnxruntime"]))
import django; django.setup()
from django.core.management import call_command
call_command("check")
for command in ("train", "predict", "add_model"):
    django.core.management.load_command_class("inference", command)
from inference.services import training_start
training_start(dataset=None, name="Ours", options=None)
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert 'pip install "dermstudy[inference]"' in done.stderr.splitlines()[-1]
