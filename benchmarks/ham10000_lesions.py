"""The HAM10000 lesions that every benchmark keeps for testing, fixed before any model was tried."""

import csv
import hashlib
from collections import defaultdict
from pathlib import Path

TEST_SHARE = 0.2


def read_rows(folder: Path) -> list[dict[str, str]]:
    with (folder / "HAM10000_metadata.csv").open(newline="") as table:
        return list(csv.DictReader(table))


def held_out_lesions(folder: Path) -> set[str]:
    """A fifth of each class, in the order of the ids' SHA-256; lesions with a sharp original go first."""
    sharp_images = {path.stem for path in (folder / "originals").iterdir()}
    rows = read_rows(folder)
    sharp = {row["lesion_id"] for row in rows if row["image_id"] in sharp_images}
    by_class = defaultdict(set)
    for row in rows:
        by_class[row["dx"]].add(row["lesion_id"])
    held_out: set[str] = set()
    for lesions in by_class.values():
        ranked = sorted(lesions, key=lambda name: (name not in sharp, hashlib.sha256(name.encode()).digest()))
        held_out.update(ranked[: round(TEST_SHARE * len(ranked))])
    return held_out
