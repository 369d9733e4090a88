"""What the jobs share: finding their inputs again, and storing a model whole or not at all."""

import hashlib
import shutil
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, TypeVar

from django.db import models, transaction

from inference.models import Model, Part
from studyapp.accounts.services import audit_record
from studyapp.cases.names import checked_name
from studyapp.common.errors import Refusal
from studyapp.jobs.runner import JobContext

Row = TypeVar("Row", bound=models.Model)


def still_there(table: type[Row], pk: int) -> Row:
    if found := table._default_manager.filter(pk=pk).first():
        return found
    raise Refusal(f"The {table._meta.verbose_name} has been deleted since this job was started.")


def checkpoint_folder(context: JobContext, inputs: Iterable[Any]) -> Path:
    """Named after the inputs, so that a job resumed after its cases changed starts afresh."""
    digest = hashlib.sha256()
    for item in inputs:
        digest.update(repr(item).encode())
    folder = context.scratch / digest.hexdigest()[:16]
    folder.mkdir(exist_ok=True)
    return folder


def model_store(model: Model, parts: Sequence[tuple[Part, Iterable[Path]]]) -> None:
    """Files first, rows last: a worker killed on the way leaves no model, and the next try starts over."""
    try:
        for position, (part, files) in enumerate(parts):
            part.model, part.position = model, position
            part.path.mkdir(parents=True, exist_ok=True)
            for file in files:
                shutil.copy(file, part.path)
        with transaction.atomic():
            checked_name(model.name, taken=Model.objects.all(), kind="a model")
            model.save()
            for part, _ in parts:
                part.save()
            if model.dataset:
                audit_record(model.dataset, model.added_by, f'Added the model "{model}".')
    except Exception:
        shutil.rmtree(model.path, ignore_errors=True)
        raise
