import shutil
from contextlib import nullcontext
from pathlib import Path
from typing import Any

from studyapp.cases.importing import dataset_import
from studyapp.cases.layouts.plan import Choices
from studyapp.cases.models import Image
from studyapp.cases.uploads import upload_used_up
from studyapp.jobs.registry import Outcome
from studyapp.jobs.runner import JobContext


def import_cases(
    context: JobContext, *, path: str, is_upload: bool = False, choices: dict | None = None, **options: Any
) -> Outcome:
    source = Path(path)
    for leftover in context.scratch.iterdir():  # of a killed attempt
        shutil.rmtree(leftover)
    with upload_used_up(source, upload_page="cases:import") if is_upload else nullcontext():
        dataset = dataset_import(
            path=source,
            choices=Choices(**choices or {}),
            user=context.user,
            scratch=context.scratch,
            progress=context.progress,
            **options,
        )
    lines = [
        f'Imported "{dataset}": {dataset.cases.count():,} cases, '
        f"{Image.objects.filter(case__dataset=dataset).count():,} images.",
        f"Diagnoses: {', '.join(dataset.class_names.values())}.",
        f"Kinds of image: {', '.join(dataset.modality_names.values())}.",
        f"Readers can be shown: {', '.join(dataset.metadata_names.values()) or 'the images only'}.",
        *dataset.notes,
    ]
    return Outcome("\n".join(lines), dataset.get_absolute_url(), "Open the data set")
