"""A pair set as a folder that `import_pairs` reads back."""

import shutil
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from django.core.files.storage import default_storage

from analysis.stats.writers.delimited import csv_chunks
from annotation.models import Pair, PairSet
from annotation.pairs.sheet import contact_sheet

PAIRS_PER_SHEET = 52
FINDINGS = {
    "original_score": "original_score",
    "benign_score": "benign_score",
    "malignant_score": "malignant_score",
    "valid": "is_valid",
    "robust": "is_robust",
    "visible": "is_visible",
    "unnatural_share": "unnatural_share",
    "problem": "problem",
}


def pair_set_write(pair_set: PairSet, folder: Path) -> None:
    for name in ("benign", "malignant", "steps"):
        (folder / name).mkdir(parents=True, exist_ok=True)
    (folder / "pairs.csv").write_bytes(b"".join(csv_chunks(_rows(pair_set, folder))))
    pictured = list(pair_set.pairs.with_pictures())
    for number, start in enumerate(range(0, len(pictured), PAIRS_PER_SHEET), 1):
        sheet = contact_sheet(pictured[start : start + PAIRS_PER_SHEET], str(pair_set))
        (folder / f"contact-sheet-{number}.jpg").write_bytes(sheet)


def _rows(pair_set: PairSet, folder: Path) -> Iterator[list[Any]]:
    pairs = list(pair_set.pairs.all())
    parts = sorted({part for pair in pairs for part in pair.shares})
    about = {
        "threshold": pair_set.threshold,
        "model": pair_set.model_name,
        "dataset": pair_set.dataset_name,
        "modality": pair_set.modality,
        "generator": pair_set.generator,
        "class": pair_set.target_class,
    }
    yield ["case", "benign", "malignant", *FINDINGS, *(f"{part} share" for part in parts), *about]
    for pair in pairs:
        findings = [getattr(pair, field) for field in FINDINGS.values()]
        yield [pair.source, *_copy(pair, folder), *findings, *map(pair.shares.get, parts), *about.values()]


def _copy(pair: Pair, folder: Path) -> list[str]:
    """Returns the names of the two members."""
    if not pair.benign:
        return ["", ""]
    suffix = Path(pair.benign.path).suffix
    files = {
        f"{member}/{pair.number}{suffix}": getattr(pair, member).path for member in ("benign", "malignant")
    }
    for step in range(1, pair.step_count + 1):
        files[f"steps/{pair.number}-{step}.jpg"] = default_storage.path(pair.copies[f"step{step}-thumbnail"])
    for name, stored in files.items():
        shutil.copyfile(stored, folder / name)
    return list(files)[:2]
