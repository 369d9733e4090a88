"""Simulated annotators. They are given the pixels of A and B and nothing else, and go through the same
services as people. Their eyes are a few colour measurements with noise, and say nothing about real experts.
"""

import uuid
from random import Random
from typing import Any

import numpy as np
from django.core.files.storage import default_storage
from scipy.ndimage import gaussian_filter
from skimage.color import rgb2lab

from annotation.models import Annotator
from annotation.queue import open_turns
from annotation.services.labels import label_store
from studyapp.cases.pixels import load_image
from studyapp.common.errors import Refusal

SIZE = (160, 120)
# The difference at which each attribute is seen half of the time, in the units of `_measure`.
NOTICED_FROM = {
    "Pinker image": 2.5,
    "Yellower image": 3.5,
    "Brighter image": 3.5,
    "Darker pigmentation": 3.5,
    "Erythema of the lesion": 3.5,
    "Number of colours": 1.2,
    "Prominent pigment pattern": 0.25,
    "Background texture": 0.25,
}
# What a clinician would call malignant. A colour cast is not among them.
WORRYING = ("Darker pigmentation", "Erythema of the lesion", "Number of colours", "Prominent pigment pattern")
# Words sometimes typed in place of an attribute, and whether they mean its opposite.
OWN_WORDS = {"Pinker image": ("pink tint", False), "Darker pigmentation": ("paler lesion", True)}
OWN_WORDS_SHARE, IMAGINED_SHARE = 0.2, 0.04


def simulated_annotator_label(annotator: Annotator) -> None:
    if not annotator.is_simulated:
        raise Refusal(f"{annotator} is a person, and must give their own labels.")
    chance = Random(f"{annotator.audit.seed} eyes of {annotator}")
    keenness = {name: chance.lognormvariate(0, 0.25) for name in NOTICED_FROM}
    while turns := open_turns(annotator):
        turn = turns[0]
        a, b = (
            default_storage.path(turn.item.pair.file(turn.member_on(side), "screen") or "") for side in "AB"
        )
        label = judge(_seen(a), _seen(b), keenness, chance)
        milliseconds = round(chance.lognormvariate(9.6, 0.4)) + 6000 * len(label["marks"])
        label_store(
            annotator, client_id=uuid.uuid4(), position=turn.position, milliseconds=milliseconds, **label
        )


def judge(a: np.ndarray, b: np.ndarray, keenness: dict[str, float], chance: Random) -> dict[str, Any]:
    labs = [rgb2lab(pixels) for pixels in (a, b)]
    lightness = gaussian_filter((labs[0] + labs[1])[..., 0], 3)
    lesion, skin = lightness <= np.percentile(lightness, 15), lightness >= np.median(lightness)
    in_a, in_b = (_measure(lab, lesion, skin) for lab in labs)
    felt = {
        name: (in_a[name] - in_b[name]) / least * keenness[name] * chance.lognormvariate(0, 0.3)
        for name, least in NOTICED_FROM.items()
    }
    if chance.random() < IMAGINED_SHARE:
        felt[chance.choice(list(felt))] = chance.choice([-1.5, 1.5])
    marks = []
    for name, more_in_a in felt.items():
        words, is_opposite = (
            OWN_WORDS[name] if name in OWN_WORDS and chance.random() < OWN_WORDS_SHARE else (name, False)
        )
        if abs(more_in_a) > 1:
            marks.append(
                {"words": words, "direction": "a_more" if (more_in_a > 0) != is_opposite else "b_more"}
            )
    worry = sum(felt[name] for name in WORRYING) + chance.gauss(0, 0.3)
    return {"verdict": "neither" if abs(worry) < 0.7 else "A" if worry > 0 else "B", "marks": marks}


def _seen(path: str) -> np.ndarray:
    return np.asarray(load_image(path).resize(SIZE))


def _measure(lab: np.ndarray, lesion: np.ndarray, skin: np.ndarray) -> dict[str, float]:
    """Colours in CIELAB units, and detail as a logarithm."""
    around, within = lab[skin].mean(axis=0), lab[lesion].mean(axis=0)
    smooth = gaussian_filter(lab, (1.5, 1.5, 0))
    detail = np.abs(lab - smooth)[..., 0] + 0.05
    return {
        "Pinker image": around[1],
        "Yellower image": around[2],
        "Brighter image": around[0],
        "Darker pigmentation": around[0] - within[0],
        "Erythema of the lesion": within[1] - around[1],
        "Number of colours": float(np.linalg.norm(smooth[lesion][:, 1:].std(axis=0))),
        "Prominent pigment pattern": np.log(detail[lesion].mean()),
        "Background texture": np.log(detail[skin].mean()),
    }
