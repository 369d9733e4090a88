"""Does a reduced progressive exaggeration network learn to flip a classifier, on generated lesions?

    python -m benchmarks.exaggeration [--steps N] [--side PIXELS] [--seed N] [--out DIR]

A small network learns melanoma against naevus. The generator trains against it on the same lesions,
and is then judged on others.
"""

import argparse
import io
import tempfile
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch
from PIL import Image

from inference.engine.counterfactuals.exaggeration.generator import Exaggeration, load_generator
from inference.engine.counterfactuals.exaggeration.networks import Redrawer
from inference.engine.counterfactuals.exaggeration.recipes import RECIPES, WEIGHTS_FILE
from inference.engine.counterfactuals.exaggeration.samples import take_samples
from inference.engine.counterfactuals.exaggeration.training import train_generator
from inference.engine.counterfactuals.interface import Target
from tests.support.small_lesions import as_is, fitted_classifier, lesions, small_card

TRAINING_LESIONS, TEST_LESIONS = 240, 100


def main() -> None:
    reduced = RECIPES["reduced"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=reduced.steps)
    parser.add_argument("--reconstruction-weight", type=float, default=reduced.reconstruction_weight)
    parser.add_argument("--side", type=int, default=48)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--out", type=Path, help="for a sheet of the test lesions")
    options = parser.parse_args()
    torch.set_num_threads(1)

    card = small_card(width=options.side, height=options.side)
    images, labels = lesions(card.classes, TRAINING_LESIONS, seed=1)
    unseen, truth = lesions(card.classes, TEST_LESIONS, seed=2)
    target = Target.of(fitted_classifier(card, images, labels, steps=300), "Melanoma")
    print(f"Classifier: right on {np.mean((target.scores(unseen) >= 0.5) == truth):.0%} of the test lesions")

    recipe = replace(reduced, steps=options.steps, reconstruction_weight=options.reconstruction_weight)
    with tempfile.TemporaryDirectory() as name:
        folder, started = Path(name), time.process_time()
        train_generator(target, images, as_is, recipe, folder=folder, scratch=folder, seed=options.seed)
        print(f"Generator: {recipe.steps:,} steps in {time.process_time() - started:.0f} CPU seconds")
        generators = {
            "untrained": Exaggeration(target, Redrawer(recipe.channels, recipe.blocks)),
            "stored statistics": load_generator(target, folder / WEIGHTS_FILE),
            "batch statistics": load_generator(target, folder / WEIGHTS_FILE, batch_statistics=True),
        }
    for label, generator in generators.items():
        samples = take_samples(generator, unseen)
        low, high = (target.scores([compressed(series[end]) for series in samples.series]) for end in (0, -1))
        checks = samples.checks() | {"valid_after_jpeg_75": np.mean((low < 0.5) & (high >= 0.5))}
        print(f"{label}: " + ", ".join(f"{name} {value:.3f}" for name, value in checks.items()))
        print("    mean score of each bin:", *(f"{score:.2f}" for score in samples.scores.mean(0)))
        if options.out:
            options.out.mkdir(parents=True, exist_ok=True)
            samples.sheet().save(options.out / f"{label.replace(' ', '-')}.png")


def compressed(pixels: np.ndarray) -> np.ndarray:
    file = io.BytesIO()
    Image.fromarray(pixels).save(file, "JPEG", quality=75)
    return np.asarray(Image.open(file))


if __name__ == "__main__":
    main()
