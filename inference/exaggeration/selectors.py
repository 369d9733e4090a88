from django.db.models import QuerySet

from inference.exaggeration.models import TrainedGenerator
from studyapp.cases.models import Dataset, Image
from studyapp.common.errors import Refusal


def generator_named(name: str) -> TrainedGenerator:
    """For commands."""
    usable = TrainedGenerator.objects.usable()
    if found := usable.filter(name__iexact=" ".join(name.split())).first():
        return found
    names = ", ".join(f'"{each}"' for each in usable.order_by("name"))
    advice = f"There are: {names}." if names else "Make one with dermstudy train_generator or add_generator."
    raise Refusal(f'There is no trained generator named "{name}". {advice}')


def training_images(dataset: Dataset, modality: str) -> QuerySet[Image]:
    return Image.objects.filter(case__dataset=dataset, case__excluded_reason="", modality=modality).order_by(
        "pk"
    )
