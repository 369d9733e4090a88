"""A folder or zip as one list of files. Nothing is ever unpacked under a name that the zip gives."""

import itertools
import os
import re
import shutil
import stat
import tempfile
import unicodedata
import zipfile
import zlib
from collections import defaultdict
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import IO

from studyapp.common.errors import Refusal

MAX_FILES = 1_000_000
MAX_FILE_BYTES = 500_000_000
# Photos hardly compress and tables about tenfold, so only a zip made to fill the disk goes past this.
MAX_EXPANSION = 100
EXPANSION_ALWAYS_ALLOWED = 200_000_000
IMAGE_SUFFIXES = (
    *(".jpg", ".jpeg", ".jfif", ".png", ".tif", ".tiff", ".heic", ".heif"),
    *(".dcm", ".dicom", ".webp", ".bmp", ".gif"),
)
CLUTTER = re.compile(r"(^|/)(\.[^./]|~\$|__MACOSX(/|$))")
OUTSIDE = re.compile(r"^/|^[A-Za-z]:|(^|/)\.\.(/|$)")
UNPACKING_ERRORS = (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError, RuntimeError, ValueError)


class UnreadableFile(ValueError):
    """The message reads on from the file's name."""


def is_image_name(name: str) -> bool:
    return name.lower().endswith(IMAGE_SUFFIXES)


def base_name(name: str) -> str:
    return name.rpartition("/")[2]


def without_suffix(name: str) -> str:
    return name.rpartition(".")[0] if is_image_name(name) else name


def shared_start(paths: list[list[str]]) -> int:
    """How many leading parts all the paths have in common."""
    levels = zip(*paths, strict=False)
    return len(list(itertools.takewhile(lambda parts: len(set(parts)) == 1, levels)))


class Source:
    """Names are relative paths with forward slashes. Reading is safe from several threads."""

    def __init__(self, name: str, files: dict[str, Path | tuple[zipfile.ZipFile, zipfile.ZipInfo]]) -> None:
        self.name = name
        self._files = files
        self.names = sorted(files)
        self.images = [name for name in self.names if is_image_name(name)]
        # By folder and stem; the folder None stands for any.
        self._index: dict[str | None, dict[str, list[str]]] = defaultdict(lambda: defaultdict(list))
        for image in self.images:
            *folders, file = image.casefold().split("/")
            for folder in (None, *folders[-1:]):
                self._index[folder][without_suffix(file)].append(image)

    def find(self, cell: str) -> list[str]:
        """The images that a table's cell may mean: by name, with or without its ending and folders."""
        *folders, wanted = cell.replace("\\", "/").casefold().split("/")
        # A folder that is not here at all is one on the computer where the table was made.
        folder = folders[-1] if folders and folders[-1] in self._index else None
        found = self._index[folder].get(without_suffix(wanted), [])
        if len(found) < 2:
            return found
        found = [name for name in found if base_name(name).casefold() == wanted] or found

        def shared_folders(name: str) -> int:
            return shared_start([folders[::-1], name.casefold().split("/")[-2::-1]])

        most = max(map(shared_folders, found))
        return [name for name in found if shared_folders(name) == most]

    def read(self, name: str) -> bytes:
        file = self._files[name]
        try:
            if (file.stat().st_size if isinstance(file, Path) else file[1].file_size) <= MAX_FILE_BYTES:
                return file.read_bytes() if isinstance(file, Path) else file[0].read(file[1])
        except OSError as error:
            raise UnreadableFile(f"cannot be read ({error.strerror or error})") from error
        except UNPACKING_ERRORS as error:
            raise UnreadableFile(f"cannot be unpacked ({error})") from error
        raise UnreadableFile(f"is larger than {MAX_FILE_BYTES // 1_000_000} MB, which is the limit")


@contextmanager
def open_source(path: Path, *, scratch: Path, name: str = "") -> Iterator[Source]:
    """Zips inside it count as folders, since that is how the public data sets are downloaded."""
    name = name or path.name or str(path)
    if not path.exists():
        raise Refusal(f"There is no folder or zip at {path}.")
    with ExitStack() as stack:
        files: dict = dict(_walk(path) if path.is_dir() else _members(stack, path, name))
        folders = {file.rpartition("/")[0] for file in files}
        for inner in [file for file in files if file.lower().endswith(".zip")]:
            packed, folder = files.pop(inner), inner[: -len(".zip")]
            if any(f"{each}/".startswith(f"{folder}/") for each in folders):
                continue  # already unpacked beside it
            if not isinstance(packed, Path):
                packed = _unpacked(*packed, into=stack.enter_context(tempfile.TemporaryFile(dir=scratch)))
            files |= {f"{folder}/{member}": where for member, where in _members(stack, packed, inner)}
        yield Source(name, files)


def _walk(root: Path) -> Iterator[tuple[str, Path]]:
    def refuse(error: OSError) -> None:
        raise Refusal(f"The folder {error.filename} cannot be read: {error.strerror}.")

    seen = set()
    count = 0
    for folder, subfolders, names in os.walk(root, onerror=refuse, followlinks=True):
        here = Path(folder)
        if here.resolve() in seen:  # a link that leads back
            subfolders.clear()
            continue
        seen.add(here.resolve())
        subfolders[:] = sorted(each for each in subfolders if not CLUTTER.search(each))
        if (count := count + len(names)) > MAX_FILES:
            raise Refusal(f"{root} holds more than {MAX_FILES:,} files, which is the limit.")
        prefix = "" if here == root else f"{here.relative_to(root).as_posix()}/"
        for each in names:
            if not CLUTTER.search(each) and not (here / each).is_fifo():
                yield _tidy(prefix + each), here / each


def _members(
    stack: ExitStack, file: Path | IO[bytes], name: str
) -> Iterator[tuple[str, tuple[zipfile.ZipFile, zipfile.ZipInfo]]]:
    try:
        archive = stack.enter_context(zipfile.ZipFile(file))
    except UNPACKING_ERRORS:
        raise Refusal(
            f"{name} is not a zip, or is damaged. Give the folder that holds the images, or a zip of it."
        ) from None
    members = [member for member in archive.infolist() if not member.is_dir()]
    packed = file.stat().st_size if isinstance(file, Path) else file.seek(0, os.SEEK_END)
    if sum(member.file_size for member in members) > max(MAX_EXPANSION * packed, EXPANSION_ALWAYS_ALLOWED):
        raise Refusal(f"{name} unpacks to more than {MAX_EXPANSION} times its size, which is the limit.")
    if len(members) > MAX_FILES:
        raise Refusal(f"{name} holds more than {MAX_FILES:,} files, which is the limit.")
    if any(member.flag_bits & 1 for member in members):
        raise Refusal(f"{name} has a password. Unpack it, and import the folder.")
    problems, kept = [], {}
    for member in members:
        path = _tidy(member.filename).replace("\\", "/").removeprefix("./")
        if OUTSIDE.search(path) or stat.S_ISLNK(member.external_attr >> 16):
            problems.append(f"{member.filename} points outside the zip.")
        elif path in kept:
            problems.append(f"{member.filename} is in the zip twice.")
        elif not CLUTTER.search(path):
            kept[path] = archive, member
    if problems:
        raise Refusal(f"Nothing was imported from {name}.", problems)
    yield from kept.items()


def _unpacked(archive: zipfile.ZipFile, member: zipfile.ZipInfo, *, into: IO[bytes]) -> IO[bytes]:
    try:
        with archive.open(member) as packed:
            shutil.copyfileobj(packed, into)
    except UNPACKING_ERRORS as error:
        raise Refusal(f"{member.filename} cannot be unpacked ({error}).") from error
    return into


def _tidy(name: str) -> str:
    # macOS writes an accent as a second character; a name that is not text at all must still be storable.
    return unicodedata.normalize("NFC", name).encode(errors="replace").decode()
