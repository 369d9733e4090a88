from typing import Any

from django.db.models import QuerySet

from inference.class_choice import class_of
from inference.models import Model
from inference.probes.models import ProbeRun
from inference.selectors import code_of
from studyapp.cases.models import Dataset, Image


def sampled_images(dataset: Dataset, modality: str, limit: int) -> QuerySet[Image]:
    """In order of their hashes: as good as random, and the same for every model."""
    images = Image.objects.filter(case__dataset=dataset, case__excluded_reason="", modality=modality, rank=0)
    return images.select_related("case").order_by("sha256", "pk")[:limit]


def class_chosen(model: Model, dataset: Dataset, typed: str = "") -> str:
    """Under the data set's code, by which runs of different models are matched."""
    return code_of(model, class_of(model, typed, dataset), dataset)


def comparable_runs(run: ProbeRun, code: str, user: Any = None) -> list[ProbeRun]:
    """The latest run of each other model on the very same images, if it has this class."""
    runs = ProbeRun.objects.visible_to(user) if user else ProbeRun.objects.all()
    runs = runs.filter(dataset=run.dataset, modality=run.modality).exclude(part__model=run.part.model)
    latest: dict[int, ProbeRun] = {}
    for other in runs.select_related("part__model").defer("probabilities"):
        if other.cases == run.cases and code in other.classes:
            latest.setdefault(other.part.model_id, other)
    return list(latest.values())
