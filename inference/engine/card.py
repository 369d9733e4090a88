"""The model card: all that turns an image into a model's probabilities, apart from the weights.

No torch here, so that the web process can check a card.
"""

from dataclasses import MISSING, asdict, dataclass, field, fields
from math import isfinite
from typing import Any, Literal, Self

from inference.engine.errors import EngineError

IMAGENET_MEAN = (0.485, 0.456, 0.406)
IMAGENET_STD = (0.229, 0.224, 0.225)
MAX_SIDE = 2048
MAX_NETWORKS = 20
Step = Literal["published", "default"]

CHOICES: dict[str, tuple[Any, ...]] = {
    "library": ("timm", "torchvision", "onnx", "dermstudy"),
    "crop": ("centre", "squash"),
    "interpolation": ("bilinear", "bicubic", "nearest"),
    "channel_order": ("RGB", "BGR"),
    "output": ("logits", "probabilities"),
    "head": ("own", "probe"),
    "key_layout": ("plain", "siim-isic"),
    "views": (1, 2, 4, 8),
    "equalise": (False, True),
    "mean_image": (False, True),
    "transform_input": (False, True),
    "hair_removal": (None, "published", "default"),
    "segmentation": (None, "published", "default"),
}


@dataclass(frozen=True, kw_only=True)
class Card:
    # No defaults in this group: a guessed setting gives a wrong finding that looks right.
    library: str
    classes: tuple[str, ...]  # in the order of the network's outputs
    width: int
    height: int
    crop: str  # "centre" keeps proportions and cuts the edges; "squash" shows the whole image
    interpolation: str
    mean: tuple[float, float, float]  # of pixels scaled to 0-1, in the network's channel order
    std: tuple[float, float, float]
    channel_order: str
    output: str
    threshold: float | None  # for positive_class; None calls the most probable class

    networks: tuple[str, ...] = field(default=())  # several make an ensemble; none for ONNX
    crop_fraction: float | None = None  # timm's crop_pct; required with a centre crop
    positive_class: str | None = None

    # Steps that a model either has or lacks.
    hair_removal: Step | None = None
    segmentation: Step | None = None
    equalise: bool = False  # each channel's histogram
    mean_image: bool = False  # a whole image, from a file, is subtracted after normalising
    transform_input: bool = False  # torchvision's Inception v3 and GoogLeNet
    views: int = 1  # probabilities are averaged over this many flips and transposes
    temperature: float = 1.0
    head: str = "own"  # "probe" is the head that training puts on a backbone
    key_layout: str = "plain"
    # To keep one output of many as positive_class, and pool the rest into the other class.
    positive_output: int | None = None
    network_outputs: int | None = None

    def __post_init__(self) -> None:
        if problems := _problems(self):
            raise EngineError("The model card cannot be used: " + "; ".join(problems) + ".")

    @classmethod
    def from_dict(cls, settings: dict[str, Any]) -> Self:
        known = {setting.name for setting in fields(cls)}
        missing = [name for name in REQUIRED_SETTINGS if name not in settings]
        if unknown := [name for name in settings if name not in known]:
            raise EngineError(f"The model card has unknown settings: {', '.join(unknown)}.")
        if missing:
            raise EngineError(f"The model card must state {', '.join(missing)}. None of these is guessed.")
        stated: dict[str, Any] = {k: tuple(v) if isinstance(v, list) else v for k, v in settings.items()}
        return cls(**stated)

    def to_dict(self) -> dict[str, Any]:
        return {k: list(v) if isinstance(v, tuple) else v for k, v in asdict(self).items()}

    @property
    def outputs(self) -> int:
        """How many numbers each network gives for an image."""
        return self.network_outputs or len(self.classes)


REQUIRED_SETTINGS = [setting.name for setting in fields(Card) if setting.default is MISSING]


def _is_number(value: Any) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool) and isfinite(value)


def _is_whole(value: Any, low: int, high: int) -> bool:
    return type(value) is int and low <= value <= high


def _are_names(values: Any) -> bool:
    return isinstance(values, tuple) and all(isinstance(name, str) and name.strip() for name in values)


def _are_three_numbers(values: Any) -> bool:
    return isinstance(values, tuple) and len(values) == 3 and all(map(_is_number, values))


def _problems(card: Card) -> list[str]:
    classes = card.classes if _are_names(card.classes) else ()
    networks = card.networks if _are_names(card.networks) else ()
    pooled = card.positive_output is not None
    rules = {
        "classes must list two or more different names": len(set(classes)) == len(classes) >= 2,
        f"networks must list from 1 to {MAX_NETWORKS} architectures, or none for ONNX": (
            card.networks == () if card.library == "onnx" else 1 <= len(networks) <= MAX_NETWORKS
        ),
        f"width and height must be whole numbers from 16 to {MAX_SIDE}": (
            _is_whole(card.width, 16, MAX_SIDE) and _is_whole(card.height, 16, MAX_SIDE)
        ),
        "a centre crop needs crop_fraction, from 0.25 to 1 (1 keeps the whole short side)": (
            card.crop != "centre"
            or (_is_number(card.crop_fraction) and 0.25 <= (card.crop_fraction or 0) <= 1)
        ),
        "mean must be three numbers": _are_three_numbers(card.mean),
        "std must be three numbers above 0": _are_three_numbers(card.std) and min(card.std) > 0,
        "threshold must lie between 0 and 1, or be null to call the most probable class": (
            card.threshold is None or (_is_number(card.threshold) and 0 < card.threshold < 1)
        ),
        "positive_class must be one of the classes": (
            card.positive_class in classes
            or (card.positive_class is None and card.threshold is None and not pooled)
        ),
        "temperature must be above 0": _is_number(card.temperature) and card.temperature > 0,
        "network_outputs goes with positive_output, and is a whole number up to 100,000": (
            card.network_outputs is None or (pooled and _is_whole(card.network_outputs, 1, 100_000))
        ),
        "positive_output needs two classes and, unless the model is ONNX, a larger network_outputs": (
            not pooled
            or (
                len(classes) == 2
                and _is_whole(card.positive_output, 0, 99_999)
                and (
                    card.library == "onnx"
                    or _is_whole(card.network_outputs, (card.positive_output or 0) + 1, 100_000)
                )
            )
        ),
        "more than 4 views need a square input": card.views != 8 or card.width == card.height,
    }
    problems = [
        f"{name} must be one of {', '.join(str(choice) for choice in choices if choice is not None)}"
        for name, choices in CHOICES.items()
        if getattr(card, name) not in choices
    ]
    return problems + [rule for rule, holds in rules.items() if not holds]
