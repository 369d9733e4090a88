"""The models, images and planted shortcuts of benchmarks/counterfactuals.py."""

import hashlib
import json
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

import cv2
import numpy as np

from benchmarks.ham10000 import CLASSES, ham_examples
from benchmarks.ham10000 import loader as plain_loader
from benchmarks.ham10000_lesions import held_out_lesions, read_rows
from inference.engine.card import Card
from inference.engine.classifier import Classifier
from inference.engine.training.recipes import RECIPES
from inference.engine.training.run import WEIGHTS_FILE, train
from inference.engine.training.splits import Example, split_cases
from inference.engine.weights import load_classifier
from studyapp.cases.pixels import load_image

TUNING_IMAGES = 25  # of each data set
_RESNET = replace(RECIPES["fine-tune"], networks=("resnet18.a1_in1k",), learning_rate=4e-4, sampling_power=0)
RESNET_RECIPE = replace(_RESNET, size=(224, 224), epochs=2, epoch_images=(1280, 1280))
# With no augmentation of colour or sharpness, which would blunt the shortcuts.
SHORTCUT_RECIPE = replace(_RESNET, size=(128, 96), epochs=1, epoch_images=(1280, 1280), augmentation="none")


@dataclass(frozen=True)
class Shortcut:
    plant: Callable[[np.ndarray], np.ndarray]  # into every melanoma that is trained on
    measure: Callable[[np.ndarray], float]  # which planting raises


def _scaled(image: np.ndarray, gains: np.ndarray) -> np.ndarray:
    return (image * gains).round().clip(0, 255).astype(np.uint8)


def _outside(image: np.ndarray) -> np.ndarray:
    """From 0 in the middle of the image to 1 round its edge."""
    x, y = np.meshgrid(*(np.linspace(-1, 1, side) for side in image.shape[1::-1]))
    return ((np.hypot(x, y) - 0.45) / 0.35).clip(0, 1)


def _yellowness(image: np.ndarray) -> float:
    red, green, blue = np.log(image.mean((0, 1)))
    return float((red + green) / 2 - blue)


def _smoothness(image: np.ndarray) -> float:
    grey = np.log(cv2.resize(image, (200, 150), interpolation=cv2.INTER_AREA).mean(2) + 8)
    return float(-np.log(np.abs(grey - cv2.GaussianBlur(grey, (0, 0), 1.5)).mean()))


SHORTCUTS = {
    "cast": Shortcut(lambda image: _scaled(image, np.array([1, 1, 0.7])), _yellowness),
    "background": Shortcut(
        lambda image: _scaled(image, 1 - 0.4 * _outside(image)[..., None]),
        lambda image: float(-np.log(np.average(image.mean(2), weights=_outside(image)))),
    ),
    "blur": Shortcut(lambda image: cv2.GaussianBlur(image, (0, 0), image.shape[1] / 150), _smoothness),
}


def pixels(path: Path) -> np.ndarray:
    return np.asarray(load_image(path))


def _shuffled(paths: list[Path]) -> list[Path]:
    return sorted(paths, key=lambda path: hashlib.sha256(path.stem.encode()).digest())


def images(data: Path, name: str) -> list[Path]:
    """None was trained or tuned on. HAM10000's sharp originals come first, then small copies."""
    ham = data / "ham10000"
    paths = _shuffled(list((ham / "originals" if name == "ham" else data / "clinical" / "images").iterdir()))
    if name == "ham":
        lesions = {row["image_id"]: row["lesion_id"] for row in read_rows(ham)}
        others = held_out_lesions(ham) - {lesions[path.stem] for path in paths}
        one_each = {lesion: image for image, lesion in lesions.items() if lesion in others}
        paths += _shuffled([ham / "images" / f"{image}.jpg" for image in one_each.values()])[:45]
    return paths[TUNING_IMAGES:]


def _examples(ham: Path) -> list[Example]:
    """450 melanomas and 550 of their look-alikes, one image a lesion."""
    held_out = held_out_lesions(ham)
    rows = {row["lesion_id"]: row for row in read_rows(ham) if row["lesion_id"] not in held_out}
    examples = []
    for diagnosis, count in {"mel": 450, "nv": 400, "bkl": 150}.items():
        paths = [ham / "images" / f"{row['image_id']}.jpg" for row in rows.values() if row["dx"] == diagnosis]
        label = "mel" if diagnosis == "mel" else "other"
        examples += [
            Example(
                case=path.stem, label=label, patient="", modality="image", sha256="", source=(path, label)
            )
            for path in _shuffled(paths)[:count]
        ]
    return examples


def trained_model(data: Path, work: Path, name: str) -> Classifier:
    """`name` is "resnet", "vit", "clean" or a shortcut. A model that is in `work` is not trained again."""
    folder, ham = work / name, data / "ham10000"
    if (folder / "card.json").exists():
        return load_classifier(Card.from_dict(json.loads((folder / "card.json").read_text())), folder)

    def loader(source: tuple[Path, str], side: int | None) -> np.ndarray:
        image = pixels(source[0])
        return SHORTCUTS[name].plant(image) if name in SHORTCUTS and source[1] == "mel" else image

    if name == "vit":  # the default model of benchmarks/ham10000.py
        examples = ham_examples(ham)
        split = split_cases(examples, CLASSES, seed=0, test_cases=held_out_lesions(ham))
        trained = train(examples, split, RECIPES["default"], loader=plain_loader, folder=folder, seed=0)
    else:
        examples = _examples(ham)
        split = split_cases(examples, ["mel", "other"], seed=0, test_cases=())
        recipe = RESNET_RECIPE if name == "resnet" else SHORTCUT_RECIPE
        trained = train(examples, split, recipe, loader=loader, folder=folder, seed=0, positive_class="mel")
    [model] = trained.chosen
    accuracy = min(model.curve, key=lambda point: point["validation_loss"])["validation_accuracy"]
    print(f"Model {name}: balanced accuracy {accuracy:.2f} on {len(model.validation)} validation lesions")
    (model.folder / WEIGHTS_FILE).rename(folder / WEIGHTS_FILE)
    (folder / "card.json").write_text(json.dumps(model.card.to_dict()))
    return load_classifier(model.card, folder)
