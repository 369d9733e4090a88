from functools import partial
from typing import Any

from django.db import transaction

from inference.exaggeration.models import TrainedGenerator
from studyapp.cases.models import Case


def sheets_delete(*, case: Case, **signal: Any) -> None:
    """Any sample sheet of its data set may show the case."""
    for generator in TrainedGenerator.objects.filter(dataset=case.dataset):
        for point in generator.history:
            transaction.on_commit(partial(generator.sheet(point["step"]).unlink, missing_ok=True))
