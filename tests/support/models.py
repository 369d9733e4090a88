"""Images that a small network learns in a second, and recipes that need no download."""

import csv
from dataclasses import replace

import numpy as np
from PIL import Image

from inference.engine.card import Card
from inference.engine.training.recipes import RECIPES
from inference.engine.training.splits import Example
from studyapp.cases.importing import dataset_import

COLOURS = {"MEL": (40, 30, 60), "NV": (150, 90, 30), "BCC": (230, 90, 130), "DF": (90, 160, 90)}
QUICK_FINE_TUNING = replace(RECIPES["small"], size=(24, 24), epochs=4, epoch_images=(192, 192))
QUICK_HEAD = replace(RECIPES["default"], networks=("test_vit",), pretrained=False, size=(48, 32))


def spot(label, seed, size=(40, 30)):
    """A square of the class's colour on noisy skin."""
    rng = np.random.default_rng(seed)
    pixels = np.full((size[1], size[0], 3), (220, 180, 160), float)
    pixels[size[1] // 5 : -size[1] // 5, size[0] // 4 : -size[0] // 4] = COLOURS[label]
    return (pixels + rng.normal(0, 6, pixels.shape) + rng.normal(0, 5, 3)).clip(0, 255).astype(np.uint8)


def as_given(pixels, side):
    return pixels


def spot_examples(counts, modalities=("clinical",)):
    labels = [label for label, count in counts.items() for _ in range(count)]
    return [
        Example(
            case=f"case{number}",
            label=label,
            patient=f"patient{number}",
            modality=modality,
            sha256=f"{modality}{number}",
            source=spot(label, [number, kind]),
        )
        for kind, modality in enumerate(modalities)
        for number, label in enumerate(labels)
    ]


def spot_dataset(folder, counts, *, name="Spots", user=None, seed=0, lacking=(), prefix="P"):
    """Two cases a patient and two images a case, except that the case numbers in `lacking` have no dermoscopy."""
    folder.mkdir()
    labels = [label for label, count in counts.items() for _ in range(count)]
    with (folder / "cases.csv").open("w", newline="") as file:
        table = csv.writer(file)
        table.writerow(["case", "patient", "diagnosis", "clinical", "dermoscopy"])
        for number, label in enumerate(labels):
            names = [f"{number}c.png", "" if number in lacking else f"{number}d.png"]
            for kind, image_name in enumerate(filter(None, names)):
                Image.fromarray(spot(label, [seed, number, kind])).save(folder / image_name)
            table.writerow([f"case{number:03}", f"{prefix}{number // 2}", label, *names])
    return dataset_import(path=folder, name=name, user=user)


def plain_card(**changes):
    settings = {
        "library": "timm",
        "networks": ["test_resnet"],
        "classes": ["NV", "MEL"],
        "width": 32,
        "height": 32,
        "crop": "centre",
        "crop_fraction": 0.875,
        "interpolation": "bicubic",
        "mean": [0.5] * 3,
        "std": [0.5] * 3,
        "channel_order": "RGB",
        "output": "logits",
        "threshold": None,
    }
    return Card.from_dict(settings | changes)


def lively(network, size=32, batch=4, images=None):
    """Give random weights batch statistics, without which a deep network says the same of every image."""
    import torch

    for layer in network.modules():
        if isinstance(layer, torch.nn.BatchNorm2d):
            layer.momentum = 1.0
            torch.nn.init.constant_(layer.weight, 0.3)
    patches = torch.nn.functional.interpolate(torch.randn(batch, 3, 4, 4), size, mode="bilinear")
    with torch.no_grad():
        network.train()(patches if images is None else images)
    return network.eval()
