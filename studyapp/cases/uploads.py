"""Keeps what the browser sent until a worker imports it."""

import secrets
import shutil
import time
import zipfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import wraps
from pathlib import Path
from typing import Any

from django.conf import settings
from django.core.files.uploadedfile import UploadedFile
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.urls import reverse
from django.views.decorators.csrf import csrf_exempt, csrf_protect

from studyapp.accounts.models import User
from studyapp.common.errors import Refusal
from studyapp.jobs.models import Job
from studyapp.jobs.registry import DeadEnd
from studyapp.jobs.services import job_start

MAX_UPLOAD_BYTES = 50_000_000_000
KEPT_SECONDS = 7 * 24 * 3600  # for an upload that nobody comes back to
CHUNK = 1 << 20


def within_upload_limit(view: Callable[..., HttpResponse]) -> Callable[..., HttpResponse]:
    """The CSRF check reads the whole body, so it is put off until the stated length has passed."""

    @csrf_exempt
    @wraps(view)
    def checked(request: HttpRequest, **kwargs: Any) -> HttpResponse:
        length = request.headers.get("Content-Length", "")
        if length.isdecimal() and int(length) > 1.001 * MAX_UPLOAD_BYTES:  # with room for the form's fields
            problem = f"An upload may hold up to {MAX_UPLOAD_BYTES // 10**9} GB. Use the command for more."
            return JsonResponse({"problems": [problem]}, status=413)
        return csrf_protect(view)(request, **kwargs)

    return checked


def upload_import_start(
    *,
    upload: UploadedFile,
    listing: list[tuple[str, int]],
    name: str,
    user: User,
    kind: str = "import_cases",
    **options: Any,
) -> Job:
    path = upload_keep(upload=upload, listing=listing)
    return kept_import_start(path=path, name=name, user=user, kind=kind, shown_as=upload.name, **options)


def kept_import_start(
    *, path: Path, name: str, user: User, kind: str = "import_cases", **options: Any
) -> Job:
    params = {"path": str(path), "is_upload": True, "name": name, **options}
    return job_start(kind=kind, title=f"Import {name}", params=params, user=user)


@contextmanager
def upload_used_up(path: Path, *, upload_page: str) -> Iterator[None]:
    """Around its import. A cancelled job keeps its upload, to be resumed; a refused one would only fail again."""
    try:
        if not path.exists():
            raise Refusal("The uploaded files are no longer kept.")
        yield
    except Refusal as refusal:
        path.unlink(missing_ok=True)
        raise DeadEnd(str(refusal), url=reverse(upload_page), link_text="Upload the files again") from None
    path.unlink()


def upload_keep(*, upload: UploadedFile, listing: list[tuple[str, int]]) -> Path:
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
    return path


def _pack(upload: UploadedFile, listing: list[tuple[str, int]], path: Path) -> None:
    """As a zip, so that its paths meet the same checks as any other's."""
    with zipfile.ZipFile(path, "w") as archive:
        for name, size in listing:
            with archive.open(name, "w", force_zip64=True) as member:
                for start in range(0, size, CHUNK):
                    member.write(upload.read(min(CHUNK, size - start)))
