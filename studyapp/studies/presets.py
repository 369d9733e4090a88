"""The templates that a new study starts from. Each gives a protocol without cases."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

from studyapp.cases.models import Dataset
from studyapp.common.errors import Refusal

Protocol = dict[str, Any]
LEVELS = ["Director dermatologist", "Dermatologist in charge", "Resident", "General practitioner"]
CAPTION = "AI suggestion"
INSTRUCTIONS = (
    "You will see one case at a time. Choose the diagnosis that you think most likely.\n\n"
    "Some cases may come with more information, such as an AI’s suggestion. It can be wrong: use it as you "
    "would in the clinic.\n\nAccuracy counts, and speed does not. Please work alone, and pause whenever you like."
)
QUESTIONS: dict[str, dict[str, Any]] = {
    "diagnosis": {"text": "Diagnosis", "options": []},
    "confidence": {"text": "Confidence", "options": ["Very low", "Low", "Moderate", "High", "Very high"]},
    "likelihood": {"text": "Likelihood of malignancy", "options": []},
    "management": {"text": "Management", "options": ["No action", "Follow up", "Biopsy or excise"]},
    "comment": {"text": "Comment", "options": []},
}


@dataclass(frozen=True)
class Preset:
    label: str
    description: str
    build: Callable[[Dataset], Protocol]


def _protocol(
    arms: list[Protocol], seats: list[tuple[str, str]], *questions: str, **settings: Any
) -> Protocol:
    return {
        "settings": {"instructions": INSTRUCTIONS, **settings},
        "questions": [{"kind": kind, **QUESTIONS[kind]} for kind in ("diagnosis", *questions)],
        "arms": arms,
        "seats": [{"group": group, "level": level} for group, level in seats],
        "primary_arm": arms[-1]["code"] if arms else None,
        "cases": [],
    }


def _arm(code: str, name: str, group: str, modalities: list[str], **more: Any) -> Protocol:
    return {"code": code, "name": name, "group": group, "modalities": modalities, **more}


def _aids(dataset: Dataset, modalities: list[str], caption: str = CAPTION) -> list[Protocol]:
    """The newest predictions made from just these images, else the newest whose inputs are unknown."""
    sets = list(dataset.predictionsets.order_by("-id").values_list("name", "modalities"))
    fitting = [name for name, seen in sets if set(seen) == set(modalities)]
    fitting += [name for name, seen in sets if not seen]
    return [{"predictions": name, "caption": caption} for name in fitting[:1]]


def _seven_arm(dataset: Dataset) -> Protocol:
    names = dataset.modality_names
    if len(names) < 2:
        raise Refusal(f"The seven-arm study needs two kinds of image or more, and “{dataset}” has one.")
    photo, *others = everything = list(names)
    second = " and ".join(names[code] for code in others)
    charts = [
        aid
        for code in others
        for aid in _aids(dataset, [code], f"{CAPTION}: {names[code]}" if len(others) > 1 else CAPTION)
    ]
    charts = list({aid["predictions"]: aid for aid in charts}.values())
    published_fields = [code for code in dataset.metadata_names if code in {"age", "sex", "site"}]
    fields = published_fields or list(dataset.metadata_names)
    arms = [
        _arm("a", names[photo], "A", [photo]),
        _arm("e", f"{names[photo]} + model", "A", [photo], baseline="a", aids=_aids(dataset, [photo])),
        _arm("b", second, "B", others),
        _arm("f", f"{second} + model", "B", others, baseline="b", aids=charts),
        _arm("c", "All images", "C", everything),
        _arm("d", "All images + metadata", "C", everything, baseline="c", metadata_fields=fields),
        _arm("g", "All images + model", "C", everything, baseline="c", aids=_aids(dataset, everything)),
    ]
    return _protocol(arms, [(group, level) for group in "ABC" for level in LEVELS])


def _two_arm(dataset: Dataset, *, aided_group: str = "A", **settings: Any) -> Protocol:
    images = list(dataset.modality_names)
    arms = [
        _arm("unaided", "Unaided", "A", images),
        _arm("aided", "With the model", aided_group, images, baseline="unaided", aids=_aids(dataset, images)),
    ]
    seats = [
        (group, level) for group in sorted({"A", aided_group}) for level in ("Dermatologist", "Resident")
    ]
    return _protocol(arms, [seat for seat in seats for _ in range(6)], "confidence", **settings)


PRESETS = {
    "two-arm": Preset(
        "Unaided against aided",
        "Each reader sees each case once: half with the model, half without.",
        _two_arm,
    ),
    "seven-arm": Preset(
        "The seven-arm study",
        "Zhang et al. 2024: three groups of four readers; each kind of image with and without its model.",
        _seven_arm,
    ),
    "crossover": Preset(
        "Crossover",
        "Each reader sees each case with and without the model, four weeks apart.",
        partial(_two_arm, design="crossover"),
    ),
    "sequential": Preset(
        "Sequential",
        "The reader answers unaided, then sees the model and answers again.",
        partial(_two_arm, design="sequential"),
    ),
    "parallel": Preset(
        "Parallel groups",
        "One group of readers always has the model, and another never does.",
        partial(_two_arm, design="parallel", aided_group="B"),
    ),
    "split-plot": Preset(
        "Split-plot crossover",
        "A crossover in which each reader takes a third of the cases.",
        partial(_two_arm, design="crossover", case_subsets=3),
    ),
    "empty": Preset("From nothing", "Add your own arms and seats.", lambda dataset: _protocol([], [])),
}
