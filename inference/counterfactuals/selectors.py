from collections.abc import Iterator
from typing import Any

from annotation.models import PairSet
from inference.counterfactuals.models import Review
from inference.explanations.selectors import cases_in_order
from inference.models import UNSTATED_MODALITY, Model, Part
from studyapp.cases.models import Dataset, Image
from studyapp.cases.vocabulary import known_modality
from studyapp.common.errors import Refusal


def images_in_order(model: Model, dataset: Dataset, modality: str) -> list[Image]:
    """In a fixed random order, with the cases that the model learned from last."""
    images = Image.objects.filter(case__dataset=dataset, modality=modality, rank=0).select_related("case")
    of_case = {image.case_id: image for image in images.defer("case__metadata", "case__withheld")}
    return [of_case[case] for case in cases_in_order(model, dataset, [modality])]


def part_for_pairs(model: Model, pair_set: PairSet, modality: str = "") -> Part:
    parts = {part.modality: part for part in model.parts.all()}
    wanted = modality or pair_set.modality or UNSTATED_MODALITY
    if part := parts.get(wanted) or parts.get(known_modality(wanted) or ""):
        return part
    if len(parts) == 1 and UNSTATED_MODALITY in (wanted, *parts):
        return next(iter(parts.values()))
    raise Refusal(f'"{model}" takes {" or ".join(parts)} images. Say which kind these pairs are.')


def mistake_rows(review: Review) -> Iterator[list[Any]]:
    yield ["case", "mistake", "truth", "called", "score", "edited_called", "edited_score", "problem"]
    for one in review.mistakes.select_related("image__case"):
        case = one.image.case
        edit = [one.edited_called, one.edited_score, one.problem]
        yield [case.key, one.get_kind_display().lower(), case.truth, one.called, one.score, *edit]
