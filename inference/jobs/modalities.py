"""Taking a data set's modalities in turn, each with the model's network for it."""

from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

from inference.engine.progress import Progress, part_of
from inference.models import Model, Part
from inference.selectors import parts_for
from studyapp.cases.models import Dataset, Image
from studyapp.common.errors import Refusal


class Turn(NamedTuple):
    number: int
    modality: str
    part: Part
    images: list[Image]
    progress: Progress


def modalities_in_turn(
    model: Model, dataset: Dataset, only: str, progress: Progress, images_of: Callable[[str], Iterable[Image]]
) -> Iterator[Turn]:
    """Those that have images. `only` is as for `parts_for`."""
    parts, found_any = parts_for(model, dataset, only), False
    for number, (code, part) in enumerate(parts.items()):
        if images := list(images_of(code)):
            found_any = True
            label = f"{dataset.modality_names[code]}: " if len(parts) > 1 else ""
            share = part_of(progress, number / len(parts), (number + 1) / len(parts), label)
            share(0, "loading the model")
            yield Turn(number, code, part, images, share)
    if not found_any:
        raise Refusal(f'{dataset} has no image left that "{model}" takes.')
