"""The default recipe on MILK10k: each modality and their vote, in five-fold cross-validation.

    python -m benchmarks.milk10k ../shared/data --work /tmp/milk

Each fold repeats all of the training, so no penalty, temperature or vote weight has seen the cases that
it is scored on. The backbone is frozen, so the features of the same pixels are computed only once.
"""

import argparse
import hashlib
from pathlib import Path

import numpy as np
import torch

from analysis.stats.metrics import score
from analysis.stats.model_tables import calibration_table, summary_table
from benchmarks.ham10000 import loader, milk_images
from inference.engine.predict import predict
from inference.engine.probe import Probe
from inference.engine.training.recipes import RECIPES
from inference.engine.training.run import train
from inference.engine.training.splits import Example, deal_folds, split_cases
from inference.engine.voting import soft_vote
from inference.engine.weights import load_classifier

FOLDS = 5


def remember_features() -> None:
    known: dict[bytes, torch.Tensor] = {}
    compute = Probe.features

    def features(probe: Probe, images: torch.Tensor) -> torch.Tensor:
        keys = [hashlib.sha256(image.cpu().numpy().tobytes()).digest() for image in images]
        if new := [at for at, key in enumerate(keys) if key not in known]:
            known.update(zip([keys[at] for at in new], compute(probe, images[new]), strict=True))
        return torch.stack([known[key] for key in keys])

    Probe.features = features


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--work", type=Path, required=True)
    options = parser.parse_args()
    remember_features()
    examples = [
        Example(case=lesion, label=truth, patient=lesion, modality=modality, sha256="", source=path)
        for modality in ("clinical: close-up", "dermoscopic")
        for path, truth, lesion in milk_images(options.data / "milk10k", modality)
    ]
    whole = split_cases(examples, sorted({one.label for one in examples}), seed=0)
    labels = {one.case: one.label for one in examples if one.label in whole.classes}
    folds = deal_folds(labels, whole.groups, folds=FOLDS, seed=1)
    sources = {(one.modality, one.case): one.source for one in examples}
    truth, rows = [], []
    for fold in range(FOLDS):
        cases = [case for case in labels if folds[case] == fold]
        split = split_cases(examples, whole.classes, seed=0, test_cases=cases)
        trained = train(
            examples, split, RECIPES["default"], loader=loader, folder=options.work / str(fold), seed=0
        )
        each = np.array(
            [
                list(
                    predict(
                        load_classifier(one.card, one.folder),
                        [sources[one.modality, c] for c in cases],
                        loader,
                    )
                )
                for one in trained.chosen
            ]
        )
        rows.append([*each, soft_vote(each, trained.vote_weights, trained.vote_temperature)])
        truth += [labels[case] for case in cases]
        print(f"Fold {fold + 1}: weights {np.round(trained.vote_weights, 2)}", flush=True)
    scores = {
        name: score(truth, np.concatenate(column), whole.classes)
        for name, column in zip(["Close-up", "Dermoscopy", "Soft vote"], zip(*rows, strict=True), strict=True)
    }
    print(f"Left out: {whole.too_small}", summary_table(scores), calibration_table(scores), sep="\n\n")


if __name__ == "__main__":
    main()
