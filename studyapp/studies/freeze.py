"""Stores and fingerprints everything that could change a result."""

import hashlib
import json
from collections.abc import Iterator
from typing import Any

from django.core.files.storage import default_storage

from studyapp.cases.models import Image, Overlay, Prediction
from studyapp.studies.balance import balance_counts
from studyapp.studies.models import Freeze, Study
from studyapp.studies.protocol import protocol_of
from studyapp.studies.schedule import Queue, stored_queues


def freeze_record(study: Study) -> Freeze:
    schedule = hashlib.sha256()
    keys = dict(study.cases.values_list("pk", "case__key"))
    codes = dict(study.arms.values_list("pk", "code"))

    def hashed_on_the_way() -> Iterator[Queue]:
        for seat, steps in stored_queues(sorted(study.seats.select_related("group"), key=str)):
            # By name, not row id, so that one protocol has one fingerprint in any installation.
            rows = [(step.period, step.stage, step.kind, keys[step.case], codes[step.arm]) for step in steps]
            schedule.update(json.dumps([str(seat), rows]).encode())
            yield seat, steps

    balance = balance_counts(study, hashed_on_the_way())
    contents = {"protocol": protocol_of(study), "schedule_sha256": schedule.hexdigest(), **_shown(study)}
    return study.freezes.create(contents=contents, fingerprint=fingerprint_of(contents), balance=balance)


def fingerprint_of(contents: dict[str, Any]) -> str:
    return hashlib.sha256(json.dumps(contents, sort_keys=True).encode()).hexdigest()


def _shown(study: Study) -> dict[str, Any]:
    cases = study.cases.filter(is_withdrawn=False).values("case")
    fields = {code for codes in study.arms.values_list("metadata_fields", flat=True) for code in codes}
    images = Image.objects.filter(case__in=cases, rank=0)
    predictions = Prediction.objects.filter(
        case__in=cases, prediction_set__in=study.arms.values("aids__prediction_set")
    )
    overlays = Overlay.objects.filter(image__in=images, overlay_set__in=study.arms.values("overlay_set"))
    return {
        "images": sorted(images.values_list("case__key", "modality", "sha256")),
        "metadata": {
            key: {code: value for code, value in values.items() if code in fields}
            for key, values in cases.values_list("case__key", "case__metadata")
        },
        "predictions": sorted(predictions.values_list("prediction_set__name", "case__key", "probabilities")),
        "overlays": sorted(
            (name, key, modality, _file_hash(path))
            for name, key, modality, path in overlays.values_list(
                "overlay_set__name", "image__case__key", "image__modality", "file"
            )
        ),
    }


def _file_hash(name: str) -> str:
    with default_storage.open(name) as file:
        return hashlib.sha256(file.read()).hexdigest()
