from typing import Any

from django.db.models import QuerySet

from studyapp.common.errors import Refusal
from studyapp.studies.models import Study


def study_named(name: str) -> Study:
    return one_named(Study.objects.all(), name)


def one_named(rows: QuerySet, name: str) -> Any:
    """For commands: a study or an audit, by name in any letter case, or by number."""
    every, kind = list(rows.order_by("pk")), rows.model._meta
    found = [row for row in every if name.casefold() in (row.name.casefold(), str(row.pk))]
    if len(found) != 1:
        summary = (
            f"Several {kind.verbose_name_plural} are named “{name}”. Give the number."
            if found
            else f"There is no {kind.verbose_name} “{name}”."
        )
        raise Refusal(summary, [f"{row.pk}: {row}" for row in found or every])
    return found[0]
