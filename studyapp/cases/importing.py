"""Imports a folder or zip as a data set: all of it, or nothing."""

import json
import secrets
import shutil
import tempfile
from collections import Counter, defaultdict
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
from studyapp.common.bulk import rows_insert
from studyapp.common.errors import Refusal
from studyapp.jobs.runner import Progress

DUPLICATES_NAMED = 50
CASE_COLUMNS = ("key", "truth", "patient", "metadata", "withheld", "excluded_reason")
IMAGE_COLUMNS = ("modality", "rank", "source_name", "sha256", "width", "height", *Image.FILE_FIELDS)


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
    for case in draft.cases:
        metadata = {code: tidy(code, case.fields[h]) for h, code in codes.items() if h in case.fields}
        withheld = {heading: value for heading, value in case.fields.items() if heading not in codes}
        cases.append((case.key, case.truth, case.patient, json.dumps(metadata), json.dumps(withheld), ""))
        ranks: Counter[str] = Counter()
        for entry in case.entries:
            name = entry.file or ""
            image = stored[name]
            files = [f"{dataset.folder}/{image.files[kind]}" for kind in Image.FILE_FIELDS]
            facts = (
                entry.modality,
                ranks[entry.modality],
                name[-500:],
                image.sha256,
                image.width,
                image.height,
            )
            images.append((case.key, (*facts, *files)))
            ranks[entry.modality] += 1
    with transaction.atomic():
        checked_name(dataset.name, taken=Dataset.objects.all(), kind="a data set")
        dataset.save()
        rows_insert(Case, ("dataset_id", *CASE_COLUMNS), [(dataset.pk, *row) for row in cases])
        ids = dict(dataset.cases.values_list("key", "pk"))
        rows_insert(Image, ("case_id", *IMAGE_COLUMNS), [(ids[key], *row) for key, row in images])
        if user:
            dataset.people.add(user)
        audit_record(dataset, user, f"Imported {len(cases):,} cases with {len(images):,} images.")
