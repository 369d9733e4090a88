"""Score hair removal and lesion segmentation against HAM10000's masks.

    python -m benchmarks.preprocessing ../shared/data/ham10000

The folder holds HAM10000_metadata.csv, masks/, images/ (200 x 150) and originals/ (600 x 450).
A lesion is for tuning if the first byte of the SHA-256 of its id is even. The rest are for the report.
"""

import argparse
import csv
import hashlib
import time
from pathlib import Path

import cv2
import numpy as np

from inference.engine.preprocess import Recipe, lesion_mask, preprocess

RECIPES: tuple[Recipe, ...] = ("published", "default")
# Originals with a hair or a ruler on the lesion: model-labelled, before any tuning.
HAIRY = {24457, 24525, 25247, 25400, 25668, 26034, 26690, 26878, 27102}
HAIRY |= {27179, 27388, 28085, 29462, 29789, 30589, 31002, 31742, 33986}

Sample = tuple[np.ndarray, np.ndarray]


def read_samples(root: Path, *, tuning: bool) -> dict[str, list[Sample]]:
    with (root / "HAM10000_metadata.csv").open() as table:
        lesions = {row["image_id"]: row["lesion_id"] for row in csv.DictReader(table)}
    groups: dict[str, list[Sample]] = {}

    def add(group: str, path: Path, mask: np.ndarray) -> None:
        image = cv2.imread(str(path), cv2.IMREAD_COLOR_RGB)
        groups.setdefault(group, []).append((image, cv2.resize(mask, image.shape[1::-1]) > 127))

    for path in sorted((root / "masks").glob("*.png")):
        name = path.stem.removesuffix("_segmentation")
        if (hashlib.sha256(lesions[name].encode()).digest()[0] % 2 == 0) != tuning:
            continue
        mask = cv2.imread(str(path), cv2.IMREAD_GRAYSCALE)
        original, small = root / "originals" / f"{name}.jpg", root / "images" / f"{name}.jpg"
        add("all", original if original.exists() else small, mask)
        add(*(("originals", original) if original.exists() else ("small", small)), mask)
        if original.exists() and int(name.removeprefix("ISIC_")) not in HAIRY:
            add("hairless originals", original, mask)
            add("hairless small", small, mask)
    return groups


def draw_hairs(image: np.ndarray, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """The image under eight curved hairs, black to brown and 1.5 to 4 px wide at 600 px; and their mask."""
    height, width = image.shape[:2]
    hairy, covered = image.astype(np.float32), np.zeros((height, width), bool)
    t = np.linspace(0, 1, 60)[:, None]
    for _ in range(8):
        middle, angle = rng.uniform(0.15, 0.85, 2) * (1200, 1200 * height / width), rng.uniform(0, np.pi)
        half = rng.uniform(200, 500) * np.array([np.cos(angle), np.sin(angle)])
        bend = middle + rng.normal(0, 90, 2)
        curve = (1 - t) ** 2 * (middle - half) + 2 * t * (1 - t) * bend + t**2 * (middle + half)
        canvas = np.zeros((1200 * height // width, 1200), np.uint8)
        cv2.polylines(canvas, [curve.astype(np.int32)], False, 255, int(rng.integers(2, 8)), cv2.LINE_AA)
        alpha = cv2.resize(canvas, (width, height), interpolation=cv2.INTER_AREA)[..., None] / 255
        hairy += 0.9 * alpha * (rng.uniform(0.2, 1) * np.array([80, 55, 40]) - hairy)
        covered |= alpha[..., 0] > 0.25
    return hairy.round().astype(np.uint8), covered


def dice(image: np.ndarray, truth: np.ndarray, recipe: Recipe) -> float:
    found = lesion_mask(preprocess(image, hair_removal=recipe), recipe)
    return 2 * (found & truth).sum() / (found.sum() + truth.sum())


def lesion_changed(image: np.ndarray, truth: np.ndarray, recipe: Recipe) -> float:
    return (preprocess(image, hair_removal=recipe) != image).any(axis=2)[truth].mean()


def hair_removed(image: np.ndarray, recipe: Recipe, rng: np.random.Generator) -> float:
    """The share of the colour error under drawn hairs that the step takes away."""
    hairy, covered = draw_hairs(image, rng)
    before, after = (
        cv2.absdiff(x, image)[covered].mean() for x in (hairy, preprocess(hairy, hair_removal=recipe))
    )
    return 1 - after / before


def summary(values: list[float]) -> str:
    means = np.random.default_rng(0).choice(values, (2000, len(values))).mean(axis=1)
    low, high = np.percentile(means, [2.5, 97.5])
    return f"{np.mean(values):.3f} ({low:.3f} to {high:.3f}), range {min(values):.3f} to {max(values):.3f}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--tuning", action="store_true", help="score the tuning half instead")
    arguments = parser.parse_args()
    cv2.setNumThreads(1)
    groups = read_samples(arguments.folder, tuning=arguments.tuning)
    for recipe in RECIPES:
        print(f"\n{recipe}: mean (95% bootstrap interval)")
        for group in ("all", "originals", "small"):
            start = time.process_time()
            scores = [dice(*sample, recipe) for sample in groups[group]]
            milliseconds = 1000 * (time.process_time() - start) / len(scores)
            print(f"  Dice, {len(scores)} {group}: {summary(scores)}; {milliseconds:.0f} CPU ms an image")
        for group in ("hairless originals", "hairless small"):
            rng = np.random.default_rng(0)
            changed = [lesion_changed(*sample, recipe) for sample in groups[group]]
            removed = [hair_removed(image, recipe, rng) for image, _ in groups[group]]
            print(f"  lesion pixels changed, {len(changed)} {group}: {summary(changed)}")
            print(f"  drawn hair removed, {len(removed)} {group}: {summary(removed)}")


if __name__ == "__main__":
    main()
