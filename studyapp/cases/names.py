"""The names that users give to data sets and aids."""

from django.db.models import QuerySet

from studyapp.cases.models import Dataset
from studyapp.common.errors import Refusal


def checked_name(name: str, *, taken: QuerySet, kind: str) -> str:
    name = " ".join(name.split())
    limit = taken.model._meta.get_field("name").max_length
    if not 0 < len(name) <= limit:
        raise Refusal(f"The name of {kind} needs between 1 and {limit} characters.")
    if taken.filter(name__iexact=name).exists():
        raise Refusal(f'There is already {kind} named "{name}". Choose another name.')
    return name


def dataset_named(name: str) -> Dataset:
    """For commands."""
    if found := Dataset.objects.filter(name__iexact=" ".join(name.split())).first():
        return found
    names = ", ".join(f'"{each}"' for each in Dataset.objects.order_by("name").values_list("name", flat=True))
    advice = f"There are: {names}." if names else "Import one with: dermstudy import_cases PATH --name NAME"
    raise Refusal(f'There is no data set named "{name}". {advice}')


def split_list(text: str) -> list[str]:
    """One item a line or, on a single line, between semicolons or else commas."""
    separator = next((each for each in "\n;" if each in text.strip()), ",")
    return [item.strip() for item in text.split(separator) if item.strip()]
