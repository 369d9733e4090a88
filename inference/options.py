"""What a user may choose when training, checked against the data set."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from inference.engine.training.recipes import RECIPES, Recipe
from studyapp.cases.models import Dataset
from studyapp.cases.tables import key
from studyapp.common.errors import Refusal

OTHER = "other"
STEPS = ("none", "default", "published")
LIMITS = {"seed": (0, 2**31 - 1), "epochs": (1, 1000), "learning_rate": (1e-8, 1), "size": (16, 2048)}


@dataclass(frozen=True, kw_only=True)
class TrainingOptions:
    """Whatever is left empty is the recipe's own choice, or all that the data set has."""

    recipe: str = "default"
    classes: Sequence[str] = field(default_factory=list)
    positive_class: str = ""  # against the other classes, pooled
    modalities: Sequence[str] = field(default_factory=list)
    hold_out: float | None = None  # a share of each class, or from 1 up a number of patients
    seed: int = 0
    networks: Sequence[str] = field(default_factory=list)
    size: int | None = None
    epochs: int | None = None
    learning_rate: float | None = None
    hair_removal: str = ""
    segmentation: str = ""

    def checked(self, dataset: Dataset) -> "TrainingOptions":
        """With the data set's own codes for classes and modalities, however they were typed."""
        if self.recipe not in RECIPES:
            raise Refusal(f'There is no recipe "{self.recipe}". There are: {", ".join(RECIPES)}.')
        if not RECIPES[self.recipe].fine_tune and (self.epochs or self.learning_rate):
            raise Refusal("Epochs and a learning rate apply only to recipes that fine-tune.")
        for name, (low, high) in LIMITS.items():
            if (value := getattr(self, name)) is not None and not low <= value <= high:
                raise Refusal(f"The {name.replace('_', ' ')} must lie between {low:,} and {high:,}.")
        hold_out = self.hold_out
        if hold_out is not None and not (0 <= hold_out < 1 or (hold_out >= 1 and hold_out % 1 == 0)):
            raise Refusal("Hold out a share of each class, such as 0.2, or a number of patients, such as 10.")
        classes = codes_for(self.classes, dataset.class_names, "class")
        positive = (
            codes_for([self.positive_class], dataset.class_names, "class") if self.positive_class else []
        )
        if positive == [OTHER]:
            raise Refusal(
                f'"{OTHER}" is the name of all the rest, so choose another class to tell from them.'
            )
        return replace(
            self,
            classes=[code for code in dataset.class_names if classes and code in classes + positive],
            positive_class=positive[0] if positive else "",
            modalities=codes_for(self.modalities, dataset.modality_names, "modality"),
            networks=list(dict.fromkeys(self.networks)),
        )

    def to_recipe(self) -> Recipe:
        recipe = RECIPES[self.recipe]
        changes: dict[str, Any] = {
            "networks": tuple(self.networks),
            "size": self.size and (self.size, self.size),
            "epochs": self.epochs,
            "learning_rate": self.learning_rate,
            "hair_removal": self.hair_removal,
            "segmentation": self.segmentation,
        }
        stated: dict[str, Any] = {name: None if v == "none" else v for name, v in changes.items() if v}
        return replace(recipe, **stated)


def codes_for(typed: Sequence[str], names: Mapping[str, str], kind: str) -> list[str]:
    codes = {key(name): code for code, name in names.items()} | {key(code): code for code in names}
    if unknown := [text for text in typed if text not in names and key(text) not in codes]:
        raise Refusal(f'The data set has no {kind} "{unknown[0]}". It has: {", ".join(names)}.')
    found = {text if text in names else codes[key(text)] for text in typed}
    return [code for code in names if code in found]
