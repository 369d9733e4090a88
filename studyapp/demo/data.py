"""The demo's cases, model and aids. Each step is skipped if an earlier run finished it."""

import csv
import tempfile
from dataclasses import dataclass
from pathlib import Path

from django.db.models import Count

from inference.models import Model
from inference.options import TrainingOptions
from inference.services import prediction_start, training_start
from studyapp.accounts.models import User
from studyapp.cases.models import Dataset
from studyapp.common.errors import Refusal
from studyapp.common.terminal import progress_bar
from studyapp.jobs.models import Job
from studyapp.jobs.services import job_run_here

GENERATED = "Generated lesions"
GENERATED_PER_CLASS = 50
STUDY_CLASSES = 5
STUDY_PER_CLASS = 10
FEWEST_PATIENTS = 6
PINK_CAST = (1.0, 0.85, 0.95)


@dataclass(frozen=True)
class Sample:
    """What the studies read, and so what the model must not learn from."""

    classes: list[str]
    per_class: int


def generated_dataset(user: User) -> Dataset:
    if found := Dataset.objects.filter(name=GENERATED).first():
        return found
    from studyapp.demo.lesions.folder import write_lesions

    with tempfile.TemporaryDirectory() as folder:
        with progress_bar() as show:
            write_lesions(Path(folder), per_class=GENERATED_PER_CLASS, progress=show)
        _plant_shortcut(Path(folder))
        return _imported(user, name=GENERATED, path=folder, is_generated=True)


def own_dataset(path: Path, user: User) -> Dataset:
    source = str(path.expanduser().resolve())
    earlier = Job.objects.filter(kind="import_cases", state=Job.State.DONE, params__path=source)
    if found := Dataset.objects.filter(name__in=[job.params["name"] for job in earlier]).first():
        return found
    name = Path(source).stem[:100]
    if Dataset.objects.filter(name__iexact=name).exists():
        name = f"{name} ({Job.objects.count()})"
    return _imported(user, name=name, path=source)


def sample_of(dataset: Dataset) -> Sample:
    """The commonest classes, with two thirds or more of each left to train on."""
    patients = dataset.cases.values_list("truth").annotate(count=Count("patient", distinct=True))
    common = dict(patients.filter(count__gte=FEWEST_PATIENTS).order_by("-count", "truth")[:STUDY_CLASSES])
    if len(common) < 2:
        raise Refusal(
            f'The demo needs two diagnoses with {FEWEST_PATIENTS} patients each, and "{dataset}" has not.'
        )
    classes = [code for code in dataset.class_names if code in common]
    return Sample(classes, min(STUDY_PER_CLASS, min(common.values()) // 3))


def trained_model(dataset: Dataset, sample: Sample, user: User) -> Model:
    """With its predictions frozen: one aid for each modality, and their vote."""
    name = "Demo model" if dataset.is_generated else f"Demo model for {dataset}"
    if not Model.objects.filter(name=name).exists():
        # Left by a demo that was killed. It would hold the name.
        Job.objects.filter(kind="train", params__name=name).delete()
        recipe = "small" if dataset.is_generated else "default"
        options = TrainingOptions(recipe=recipe, classes=sample.classes, hold_out=sample.per_class)
        training_start(dataset=dataset, name=name, options=options, user=user, here=True)
    model = Model.objects.get(name=name)
    if not model.outputs.exists():
        prediction_start(model=model, dataset=dataset, user=user, here=True)
    return model


def _plant_shortcut(folder: Path) -> None:
    """As if every melanoma had come from one clinic, whose dermatoscope has a pink cast."""
    from PIL import Image

    tint = [round(level * gain) for gain in PINK_CAST for level in range(256)]
    for row in csv.DictReader((folder / "cases.csv").read_text(encoding="utf-8").splitlines()):
        if row["diagnosis"] == "Melanoma":
            with Image.open(folder / row["dermoscopy"]) as image:
                tinted = image.point(tint)
            tinted.save(folder / row["dermoscopy"], quality=90)


def _imported(user: User, *, name: str, **params: object) -> Dataset:
    job_run_here(kind="import_cases", title=f"Import {name}", params={"name": name, **params}, user=user)
    return Dataset.objects.get(name=name)
