"""Small pair sets and audits, made through the real services."""

import numpy as np

from annotation.pairs.services import Findings, NewPair, pair_set_freeze

SHARES = {"Colour balance": 0.75, "Texture": 0.25}


def members(number, size=(64, 48)):
    """The malignant member is the redder, and the noisier: unpadded, its file would be the larger."""
    noise = np.random.default_rng(number).integers(0, 40, (size[1], size[0], 3))
    benign = np.broadcast_to(np.array([100, 120, number % 200]), noise.shape)
    return benign.astype(np.uint8), (benign + noise + [60, 0, 0]).astype(np.uint8)


def make_pairs(model="Secretnet", *, count=6, invalid=(), dataset=None, size=(64, 48), **options):
    cases = list(dataset.cases.order_by("pk")) if dataset else []

    def pairs():
        for index in range(count):
            benign, malignant = members(index, size)
            high = 0.4321 if index in invalid else 0.8765
            yield NewPair(
                case=cases[index] if cases else None,
                source="" if cases else f"source{index:03}",
                benign=benign,
                malignant=malignant,
                findings=Findings(benign_score=0.1234, malignant_score=high, shares=SHARES),
            )

    defaults = {
        "generator": "Hiddengen",
        "target_class": "melanoma",
        "threshold": 0.5,
        "dataset_name": "Archive",
    }
    return pair_set_freeze(pairs=pairs(), model_name=model, dataset=dataset, **defaults | options)
