"""Imports a folder or zip as a data set: all of it, or nothing."""

import secrets
import shutil
import tempfile
from collections import Counter, defaultdict
from collections.abc import Callable
from contextlib import closing
from pathlib import Path

from django.conf import settings
from django.db import transaction

from studyapp.accounts.models import User
from studyapp.accounts.services import audit_record
from studyapp.cases.layouts.draft import Draft, draft_of
from studyapp.cases.layouts.metadata import tidy
from studyapp.cases.layouts.plan import Choices, Plan, PlannedCase
from studyapp.cases.models import Case, Dataset, Image
from studyapp.cases.names import checked_name
from studyapp.cases.sources import Source, open_source
from studyapp.cases.storing import Stored, store_images
from studyapp.common.errors import Refusal

Progress = Callable[[float, str], None]
DUPLICATES_NAMED = 50


def dataset_import(
    *,
    path: Path,
    name: str,
    user: User | None = None,
    choices: Choices | None = None,
    credit: str = "",
    is_generated: bool = False,
    shown_as: str = "",
    scratch: Path | None = None,
    progress: Progress = lambda fraction, text: None,
) -> Dataset:
    """`scratch` must be on the media folder's disk."""
    name = checked_name(name, taken=Dataset.objects.all(), kind="a data set")
    media = Path(settings.MEDIA_ROOT)
    (media / "datasets").mkdir(parents=True, exist_ok=True)
    progress(0, "Reading the list of cases")
    with (
        tempfile.TemporaryDirectory(dir=scratch or media, prefix="import-") as work,
        open_source(path, scratch=Path(work), name=shown_as) as source,
    ):
        draft = draft_of(source, choices or Choices())
        plan = draft.plan
        dataset = Dataset(
            name=name,
            classes=draft.classes,
            modalities=draft.modalities,
            metadata_fields=[{"code": f.code, "name": f.name} for f in draft.fields.values() if f.is_offered],
            credit=" ".join(filter(None, [plan.credit, credit])),
            is_generated=is_generated,
            folder=f"datasets/{secrets.token_hex(8)}",
        )
        staged = Path(work) / "images"
        staged.mkdir()
        stored = _store(source, plan, staged, progress)
        if plan.problems or not draft.cases:
            raise Refusal(f"Nothing was imported from {source.name}.", plan.problems)
        dataset.notes = plan.notes + _duplicates(draft.cases, stored)
        progress(0.97, "Saving the cases")
        try:
            staged.rename(media / dataset.folder)
            _save(dataset, draft, stored, user)
        except BaseException:
            shutil.rmtree(media / dataset.folder, ignore_errors=True)
            raise
    return dataset


def _store(source: Source, plan: Plan, folder: Path, progress: Progress) -> dict[str, Stored]:
    """Even when the table has faults every image is opened, so that one refusal names them all."""
    names = list(dict.fromkeys(entry.file for entry in plan.entries if entry.file))
    stored = {}
    with closing(store_images(source, names, None if plan.problems else folder)) as results:
        for done, (name, result) in enumerate(zip(names, results, strict=True), start=1):
            if isinstance(result, str):
                plan.problems.append(result)
            elif result:
                stored[name] = result
            progress(0.97 * done / len(names), f"Image {done:,} of {len(names):,}")
    return stored


def _duplicates(cases: list[PlannedCase], stored: dict[str, Stored]) -> list[str]:
    holders: dict[str, dict[str, str]] = defaultdict(dict)
    for case in cases:
        for entry in case.entries:
            holders[stored[entry.file or ""].sha256][case.key] = case.truth
    shared = [truths for truths in holders.values() if len(truths) > 1]
    notes = [
        "The same image is in cases " + ", ".join(f"{key} ({truth})" for key, truth in truths.items()) + "."
        for truths in shared[:DUPLICATES_NAMED]
    ]
    if len(shared) > DUPLICATES_NAMED:
        notes.append(f"{len(shared) - DUPLICATES_NAMED:,} more images are in more than one case.")
    return notes


def _save(dataset: Dataset, draft: Draft, stored: dict[str, Stored], user: User | None) -> None:
    # Everything is built first: on SQLite, readers' answers wait for as long as the transaction lasts.
    codes = {heading: field.code for heading, field in draft.fields.items()}
    cases, images = [], []
    for each in draft.cases:
        case = Case(
            dataset=dataset,
            key=each.key,
            truth=each.truth,
            patient=each.patient,
            metadata={code: tidy(code, each.fields[h]) for h, code in codes.items() if h in each.fields},
            withheld={heading: value for heading, value in each.fields.items() if heading not in codes},
        )
        cases.append(case)
        ranks: Counter[str] = Counter()
        for entry in each.entries:
            name = entry.file or ""
            image = Image(
                case=case,
                modality=entry.modality,
                rank=ranks[entry.modality],
                source_name=name[-500:],
                sha256=stored[name].sha256,
                width=stored[name].width,
                height=stored[name].height,
                **{kind: f"{dataset.folder}/{file}" for kind, file in stored[name].files.items()},
            )
            images.append(image)
            ranks[entry.modality] += 1
    with transaction.atomic():
        checked_name(dataset.name, taken=Dataset.objects.all(), kind="a data set")
        dataset.save()
        Case.objects.bulk_create(cases, batch_size=1000)
        Image.objects.bulk_create(images, batch_size=1000)
        if user:
            dataset.people.add(user)
        audit_record(dataset, user, f"Imported {len(cases):,} cases with {len(images):,} images.")
