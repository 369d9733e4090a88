"""What two choices of the preprocessed ViT paper do to the default recipe's score.

    python -m benchmarks.ham10000_paper ../shared/data --work /tmp/ham-paper

Five-fold cross-validation, so 80:20 like the paper, within the lesions that are not kept for testing.
To save time it uses 600 of the naevi, and no augmentation.
"""

import argparse
import shutil
from dataclasses import replace
from pathlib import Path

from analysis.stats.metrics import Scores, score
from analysis.stats.model_tables import summary_table
from benchmarks.ham10000 import CLASSES, ham_examples, loader
from benchmarks.ham10000_lesions import held_out_lesions
from inference.engine.training.recipes import RECIPES, Recipe
from inference.engine.training.run import train
from inference.engine.training.splits import Example, split_cases

NAEVI = 600


def cross_validate(examples: list[Example], lesions: list[str], recipe: Recipe, folder: Path) -> Scores:
    split = split_cases(examples, CLASSES, seed=42, hold_out=0)
    [model] = train(examples, split, recipe, loader=loader, folder=folder, seed=42).chosen
    probabilities = [model.validation[one.case] for one in examples]
    return score([one.label for one in examples], probabilities, CLASSES, patients=lesions)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--work", type=Path, required=True)
    options = parser.parse_args()
    ham, work = options.data / "ham10000", options.work
    test = held_out_lesions(ham)
    examples = [one for one in ham_examples(ham) if one.case not in test]
    naevi = sorted({one.case for one in examples if one.label == "nv"})
    chosen = set(naevi[:: len(naevi) // NAEVI][:NAEVI])
    # Every image is a case of its own, so that all three runs score the same images.
    by_lesion = [
        replace(one, case=one.source.stem, is_first=True)
        for one in examples
        if one.label != "nv" or one.case in chosen
    ]
    by_image = [replace(one, patient=one.case) for one in by_lesion]
    lesions = [one.patient for one in by_lesion]
    recipe = replace(RECIPES["default"], augmentation="none")
    published = replace(recipe, hair_removal="published", segmentation="published")

    scores = {"Split by lesion": cross_validate(by_lesion, lesions, recipe, work / "lesion")}
    features_only = shutil.ignore_patterns("finished.json")
    shutil.copytree(work / "lesion", work / "image", ignore=features_only, dirs_exist_ok=True)
    scores["Split by image"] = cross_validate(by_image, lesions, recipe, work / "image")
    scores["By lesion, preprocessed as published"] = cross_validate(
        by_lesion, lesions, published, work / "clean"
    )
    print(summary_table(scores))


if __name__ == "__main__":
    main()
