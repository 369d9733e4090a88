"""Keeps an annotator from sorting pairs by the model that they were made for (rule 2).

Pairs that show the same data must come at the same size. Reducing an image keeps about what a model saw of it.
Cutting it to another shape could remove what the model relied on, such as dark corners, so that is refused.
"""

from collections import defaultdict
from collections.abc import Sequence
from itertools import combinations

from django.core.files.images import get_image_dimensions

from annotation.models import Pair, PairSet
from studyapp.common.errors import Refusal

Size = tuple[int, int]
LEAST_SIDE = 224  # What most models see. Below it, detail that moved a score could vanish.
MOST_TRIMMED = 0.05  # Of one side, where shapes nearly agree.
ADVICE = "Start an audit for each, or make their pairs with one generator and one size."


def common_sizes(pair_sets: Sequence[PairSet], pairs: Sequence[Pair]) -> dict[int, Size]:
    """By pair id, the size at which to show it. Sets whose sizes tell nothing are left as they are."""
    shown: dict[int, Size] = {}
    for rivals in _by_data(pair_sets):
        if len({each.classifier for each in rivals}) > 1:
            by_id = {each.pk: each for each in rivals}
            sizes: dict[PairSet, dict[Pair, Size]] = defaultdict(dict)
            for pair in pairs:
                if pair.pair_set_id in by_id:
                    sizes[by_id[pair.pair_set_id]][pair] = get_image_dimensions(pair.benign.path)  # type: ignore[assignment]
            if any(_differ(one, other) for one, other in combinations(sizes.values(), 2)):
                shown |= _made_alike(sizes)
    return shown


def can_be_told_apart(pair_sets: Sequence[PairSet]) -> bool:
    """Whether what the images show could still sort them: a generator's style, or data that a model lacks."""
    groups = _by_data(pair_sets)
    models = {frozenset(each.model_name for each in rivals) for rivals in groups}
    return len(models) > 1 or any(len({each.generator for each in rivals}) > 1 for rivals in groups)


def _by_data(pair_sets: Sequence[PairSet]) -> list[list[PairSet]]:
    """Sets of one data set and modality. One that names no modality could be of any."""
    unnamed = {each.dataset_name for each in pair_sets if not each.modality}
    groups = defaultdict(list)
    for each in pair_sets:
        groups[each.dataset_name, "" if each.dataset_name in unnamed else each.modality].append(each)
    return list(groups.values())


def _differ(*two_sets: dict[Pair, Size]) -> bool:
    ours, theirs = ({pair.source: size for pair, size in each.items()} for each in two_sets)
    if shared := ours.keys() & theirs.keys():
        return any(ours[source] != theirs[source] for source in shared)
    # With no image in common, only a set that is all of one size stands out.
    kinds = [set(each.values()) for each in two_sets]
    return kinds[0] != kinds[1] and min(map(len, kinds)) == 1


def _made_alike(sizes: dict[PairSet, dict[Pair, Size]]) -> dict[int, Size]:
    """Every pair gets the coarsest set's short side, and the shape that the most uniform set gives it."""
    finest = {each: max(sizes[each].values(), key=min) for each in sizes}
    coarse, fine = (pick(finest, key=lambda each: min(finest[each])) for pick in (min, max))
    side = min(finest[coarse])
    if side < min(LEAST_SIDE, min(finest[fine])):
        cause = "The first are too small to reduce the others to."
        raise _refusal(coarse, finest[coarse], fine, finest[fine], cause)

    shapes: dict[str, tuple[PairSet, Size]] = {}
    shown: dict[int, Size] = {}
    in_order = sorted(sizes, key=lambda each: len(set(sizes[each].values())))
    if len(only := set(sizes[in_order[0]].values())) == 1:
        sources = (pair.source for each in sizes.values() for pair in each)
        shapes = dict.fromkeys(sources, (in_order[0], only.pop()))
    for each in in_order:
        for pair, size in sizes[each].items():
            pattern, shape = shapes.setdefault(pair.source, (each, size))
            aspects = size[0] / size[1], shape[0] / shape[1]
            if min(aspects) / max(aspects) < 1 - MOST_TRIMMED:
                cause = "Cutting them to one shape could hide what a model relies on."
                raise _refusal(pattern, shape, each, size, cause)
            shown[pair.pk] = round(shape[0] * side / min(shape)), round(shape[1] * side / min(shape))
    return shown


def _refusal(one: PairSet, ours: Size, other: PairSet, theirs: Size, cause: str) -> Refusal:
    sizes = f"“{one}” has images of {ours[0]} × {ours[1]} pixels, and “{other}” of {theirs[0]} × {theirs[1]}."
    summary = "The audit was not started, because annotators could tell these sets apart by their images."
    return Refusal(summary, [f"{sizes} {cause}", ADVICE])
