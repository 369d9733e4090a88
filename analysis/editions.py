"""Stored results. An edition is one source's report under one set of options, as of some answer."""

import functools
import hashlib
import json
import secrets
import shutil
from collections.abc import Callable
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Any

from django.utils import timezone

from analysis.sources import Source
from analysis.stats.figures.chart import Chart
from analysis.stats.report import build_section
from analysis.stats.report.options import Options
from analysis.stats.report.stored import StoredSection, as_json

if TYPE_CHECKING:
    from analysis.stats.audit.material import AuditMaterial
    from analysis.stats.report.material import Material

KEPT = 8
COMPLETE, ARCHIVE = "complete", "archive.zip"


class Edition:
    """Each part is made when it is first asked for."""

    def __init__(self, source: Source, options: Options) -> None:
        self.source, self.options = source, options
        self._family = _digest(code_version(), source.settled(), asdict(options))
        self.folder = self._current = source.folder / f"{self._family}-{_digest(source.growing())}"

    @property
    def is_behind(self) -> bool:
        return self.folder != self._current

    def use_newest(self, having: str) -> bool:
        """Stand for the newest edition that has this file, even if answers have arrived since."""
        found = sorted(self.source.folder.glob(f"{self._family}-*/{having}"), key=_modified)
        if found and not (self.folder / having).exists():
            self.folder = found[-1].parent
        return bool(found)

    @functools.cached_property
    def material(self) -> "Material | AuditMaterial":
        return self.source.material(self.options)

    def outline(self) -> dict[str, Any]:
        def make() -> bytes:
            material = self.material
            facts = {name: getattr(material, name) for name in ("sections", "declarations", "cautions")}
            return json.dumps(
                facts | {"rated": material.is_rated, "made": timezone.now().isoformat()}
            ).encode()

        return json.loads(self.stored("outline.json", make))

    def section(self, key: str) -> StoredSection:
        return StoredSection(self.stored(f"{key}.json", lambda: as_json(build_section(self.material, key))))

    def figure(self, chart: Chart, ending: str) -> bytes:
        return self.stored(f"figure-{_digest(chart.key)}.{ending}", lambda: chart.render(ending))

    def stored(self, name: str, make: Callable[[], bytes]) -> bytes:
        try:
            return (self.folder / name).read_bytes()
        except FileNotFoundError:
            data = make()
        with suppress(FileNotFoundError):  # An amendment has just cleared the folder away.
            self.store(name, data)
        return data

    def store(self, name: str, data: bytes) -> None:
        if not self.folder.exists():
            for old in sorted(self.source.folder.glob("*"), key=_modified)[:-KEPT]:
                shutil.rmtree(old, ignore_errors=True)
            self.folder.mkdir(parents=True, exist_ok=True)
        # Renamed into place, so that another request never reads half of it.
        partial = self.folder / f"{secrets.token_hex(8)}.partial"
        partial.write_bytes(data)
        partial.replace(self.folder / name)


def _digest(*facts: Any) -> str:
    return hashlib.sha256(json.dumps(facts, sort_keys=True).encode()).hexdigest()[:16]


def _modified(path: Path) -> float:
    try:
        return path.stat().st_mtime
    except FileNotFoundError:  # Another request has just cleared it away.
        return 0


@functools.cache
def code_version() -> str:
    """So that an upgrade never shows results that the old code made. The same on every machine of a release."""
    here = Path(__file__).parent
    sources = [*sorted(here.rglob("*.py")), here.parent / "studyapp" / "reading" / "frames.py"]
    return hashlib.sha256(b"".join(path.read_bytes() for path in sources)).hexdigest()
