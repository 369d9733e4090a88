"""Train a recipe on HAM10000 and score it on the fixed test lesions, and on sharper images.

    python -m benchmarks.ham10000 ../shared/data --work /tmp/ham-default [--recipe fine-tune]

A second run with the same `--work` goes on from its checkpoints.
"""

import argparse
import csv
import json
import time
from pathlib import Path

import numpy as np
import torch
from tqdm import tqdm

from analysis.stats.metrics import Scores, score
from analysis.stats.model_tables import calibration_table, class_table, summary_table
from benchmarks.ham10000_lesions import held_out_lesions, read_rows
from inference.engine.classifier import Classifier
from inference.engine.predict import predict
from inference.engine.training.recipes import RECIPES
from inference.engine.training.run import train
from inference.engine.training.splits import TEST, Example, split_cases
from inference.engine.weights import load_classifier
from studyapp.cases.pixels import load_image

CLASSES = ["akiec", "bcc", "bkl", "df", "mel", "nv", "vasc"]


def loader(path: Path, side: int | None) -> np.ndarray:
    return np.asarray(load_image(path, min_side=side))


def ham_examples(folder: Path) -> list[Example]:
    first: dict[str, str] = {}
    return [
        Example(
            case=case,
            label=row["dx"],
            patient=case,
            modality="dermoscopic",
            sha256="",
            source=folder / "images" / f"{row['image_id']}.jpg",
            is_first=first.setdefault(case, row["image_id"]) == row["image_id"],
        )
        for row in read_rows(folder)
        for case in [row["lesion_id"]]
    ]


def milk_images(folder: Path, modality: str) -> list[tuple[Path, str, str]]:
    with (folder / "MILK10k_Training_GroundTruth.csv").open() as table:
        truth = {row.pop("lesion_id"): max(row, key=row.__getitem__).lower() for row in csv.DictReader(table)}
    with (folder / "MILK10k_Training_Metadata.csv").open() as table:
        return [
            (folder / "MILK10k_Training_Input" / lesion / f"{row['isic_id']}.jpg", truth[lesion], lesion)
            for row in csv.DictReader(table)
            if row["image_type"] == modality
            for lesion in [row["lesion_id"]]
        ]


def score_images(classifier: Classifier, images: list[tuple[Path, str, str]]) -> Scores:
    paths, truth, lesions = zip(*images, strict=True)
    return score(truth, list(predict(classifier, paths, loader)), CLASSES, patients=lesions)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--work", type=Path, required=True)
    parser.add_argument("--recipe", choices=RECIPES, default="default")
    parser.add_argument("--validation-only", action="store_true", help="for tuning: read no test image")
    options = parser.parse_args()
    ham, recipe = options.data / "ham10000", RECIPES[options.recipe]
    examples = ham_examples(ham)
    split = split_cases(examples, CLASSES, seed=0, test_cases=held_out_lesions(ham))

    wall, cpu = time.perf_counter(), time.process_time()
    with tqdm(total=1.0, bar_format="{percentage:3.0f}% {elapsed} {desc}", mininterval=20, miniters=0) as bar:

        def progress(fraction: float, message: str) -> None:
            bar.set_description_str(message, refresh=False)
            bar.update(fraction - bar.n)

        trained = train(
            examples, split, recipe, loader=loader, folder=options.work, seed=0, progress=progress
        )
    print(
        f"Training took {time.perf_counter() - wall:.0f} s, and {time.process_time() - cpu:.0f} s of CPU, "
        f"on {torch.get_num_threads()} thread(s) ({trained.hardware})."
    )
    [model] = trained.chosen
    print("Temperature", model.card.temperature, *map(json.dumps, model.curve), sep="\n", flush=True)
    if options.validation_only:
        return

    classifier = load_classifier(model.card, model.folder)
    tested = [one for one in examples if split.roles[one.case] == TEST and one.is_first]
    scores = {"Test": score_images(classifier, [(one.source, one.label, one.case) for one in tested])}
    sharp = [one for one in examples if (ham / "originals" / one.source.name).exists()]
    for name, folder in [("80 as small copies", "images"), ("The same 80, sharp", "originals")]:
        images = [(ham / folder / one.source.name, one.label, one.case) for one in sharp]
        scores[name] = score_images(classifier, images)
    outside = [image for image in milk_images(options.data / "milk10k", "dermoscopic") if image[1] in CLASSES]
    scores["MILK10k dermoscopy"] = score_images(classifier, outside)
    print(summary_table(scores), calibration_table(scores), class_table({"Test": scores["Test"]}), sep="\n\n")


if __name__ == "__main__":
    main()
