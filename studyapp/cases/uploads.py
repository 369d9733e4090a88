"""Keeps what the browser sent until a worker imports it."""

import secrets
import shutil
import time
import zipfile
from pathlib import Path
from typing import Any

from django.conf import settings
from django.core.files.uploadedfile import UploadedFile

from studyapp.accounts.models import User
from studyapp.jobs.models import Job
from studyapp.jobs.services import job_start

MAX_UPLOAD_BYTES = 50_000_000_000
KEPT_SECONDS = 7 * 24 * 3600  # for the upload of a cancelled job that nobody resumes
CHUNK = 1 << 20


def upload_import_start(
    *,
    upload: UploadedFile,
    listing: list[tuple[str, int]],
    name: str,
    user: User,
    kind: str = "import_cases",
    **options: Any,
) -> Job:
    """`upload` is a zip or, with a `listing` of paths and sizes, a folder's files one after the other."""
    folder = Path(settings.MEDIA_ROOT) / "uploads"
    folder.mkdir(parents=True, exist_ok=True)
    for old in folder.iterdir():
        if old.stat().st_mtime < time.time() - KEPT_SECONDS:
            old.unlink(missing_ok=True)
    path = folder / f"{secrets.token_hex(8)}.zip"
    try:
        if listing:
            _pack(upload, listing, path)
        else:
            with path.open("wb") as kept:
                shutil.copyfileobj(upload, kept, CHUNK)
    except BaseException:
        path.unlink(missing_ok=True)
        raise
    params = {"path": str(path), "is_upload": True, "name": name, "shown_as": upload.name, **options}
    return job_start(kind=kind, title=f"Import {name}", params=params, user=user)


def _pack(upload: UploadedFile, listing: list[tuple[str, int]], path: Path) -> None:
    """As a zip, so that its paths meet the same checks as any other's."""
    with zipfile.ZipFile(path, "w") as archive:
        for name, size in listing:
            with archive.open(name, "w", force_zip64=True) as member:
                for start in range(0, size, CHUNK):
                    member.write(upload.read(min(CHUNK, size - start)))
