"""Turn finished maps into aids, one set for each method: all of them or none."""

import shutil
from dataclasses import dataclass
from itertools import count
from pathlib import Path, PurePosixPath
from typing import Any

from django.core.files.storage import default_storage
from django.db import transaction

from inference.engine.saliency.methods import METHODS
from inference.explanations.models import ExplainedImage, Explanation, HeatMap
from studyapp.accounts.models import User
from studyapp.accounts.services import audit_record
from studyapp.cases.models import Image, Overlay, OverlaySet
from studyapp.common.errors import Refusal


@dataclass(frozen=True)
class Finished:
    image_id: int
    facts: dict[str, Any]  # fields of ExplainedImage
    maps: dict[str, dict[str, Any]]  # by method: is_blank, and fields of HeatMap
    files: dict[str, Path]


def explanation_freeze(
    *,
    explanation: Explanation,
    finished: list[Finished],
    trained_on_images: list[str],
    trained_on_patients: list[str],
    user: User | None,
) -> None:
    """Files first and rows last, so a worker killed on the way leaves no aid."""
    dataset = explanation.dataset
    # A patient may have withdrawn while the job ran.
    present = set(Image.objects.filter(case__dataset=dataset).values_list("pk", flat=True))
    finished = [each for each in finished if each.image_id in present]
    if not finished:
        raise Refusal("These cases' images have been deleted since this job was started.")
    stored = PurePosixPath(dataset.folder, "heat-maps", str(explanation.token))
    folder = Path(default_storage.path(str(stored)))
    try:
        folder.mkdir(parents=True, exist_ok=True)
        for each in finished:
            for file in each.files.values():
                shutil.copyfile(file, folder / file.name)
        with transaction.atomic():
            explanation.save()
            images = ExplainedImage.objects.bulk_create(
                ExplainedImage(explanation=explanation, image_id=each.image_id, **each.facts)
                for each in finished
            )
            for method in METHODS:
                if rows := [pair for pair in zip(images, finished, strict=True) if method in pair[1].maps]:
                    aid = explanation.overlay_sets.create(
                        dataset=dataset,
                        name=_free_name(explanation, method),
                        trained_on_images=trained_on_images,
                        trained_on_patients=trained_on_patients,
                    )
                    _store_maps(aid, method, rows, stored)
                    audit_record(dataset, user, f'Froze the heat maps "{aid}" on {len(rows):,} images.')
    except Exception:
        shutil.rmtree(folder, ignore_errors=True)
        raise


def _store_maps(
    aid: OverlaySet, method: str, rows: list[tuple[ExplainedImage, Finished]], stored: PurePosixPath
) -> None:
    overlays, maps = [], []
    for explained, each in rows:
        fields = dict(each.maps[method])
        file, is_blank = str(stored / each.files[method].name), fields.pop("is_blank")
        overlays.append(Overlay(overlay_set=aid, image_id=each.image_id, file=file, is_blank=is_blank))
        maps.append(HeatMap(explained=explained, method=method, overlay=overlays[-1], **fields))
    Overlay.objects.bulk_create(overlays)
    HeatMap.objects.bulk_create(maps)


def _free_name(explanation: Explanation, method: str) -> str:
    taken = set(OverlaySet.objects.filter(dataset=explanation.dataset).values_list("name", flat=True))
    stem = f"{explanation.model_name}: {METHODS[method].label}"
    names = (stem if number == 1 else f"{stem} ({number})" for number in count(1))
    return next(name for name in names if name not in taken)
