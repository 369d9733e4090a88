"""Which pairs an audit shows, and in what order to each annotator. The same seed gives the same result."""

import math
from collections import defaultdict, deque
from collections.abc import Sequence
from itertools import combinations
from random import Random
from typing import NamedTuple

from django.core.files.images import get_image_dimensions

from annotation.models import Audit, Item, Pair, PairSet, Screening
from annotation.models.pairs import MEMBERS

SIZES_COMPARED = 20
REPEAT_GAP = 0.25  # Of the whole order, at least, between a pair and its repeat.


class _Shown(NamedTuple):
    pk: int
    kind: str
    pair: int
    pair_set: int
    source: str


def screen(audit: Audit, pair_sets: Sequence[PairSet]) -> tuple[list[Screening], list[Pair]]:
    usable = {each: list(each.pairs.usable().only("pair_set", "source", "benign")) for each in pair_sets}
    sources: dict[str, dict[tuple, set[str]]] = defaultdict(lambda: defaultdict(set))
    for each, pairs in usable.items():
        sources[each.dataset_name][each.classifier] |= {pair.source for pair in pairs}
    screenings, kept = [], []
    for each, pairs in usable.items():
        shared = set.intersection(*sources[each.dataset_name].values())
        eligible = [pair for pair in pairs if pair.source in shared or not audit.only_shared]
        # One lot for each source image, so that every model's draw falls on the same images.
        eligible.sort(key=lambda pair: Random(f"{audit.seed} {pair.source}").random())
        drawn = eligible[: audit.pairs_per_set]
        attempted = each.pairs.count()
        screenings.append(
            Screening(
                audit=audit,
                pair_set=each,
                attempted=attempted,
                failed=attempted - len(pairs),
                not_shared=len(pairs) - len(eligible),
                not_drawn=len(eligible) - len(drawn),
                kept=len(drawn),
            )
        )
        kept += drawn
    return screenings, kept


def can_be_told_apart(pair_sets: Sequence[PairSet], pairs: Sequence[Pair]) -> bool:
    """Whether the generator or the size in pixels sorts one data set's pairs by their set."""
    sizes: dict[int, dict[str, tuple]] = defaultdict(dict)
    for pair in pairs:
        if len(sizes[pair.pair_set_id]) < SIZES_COMPARED:
            sizes[pair.pair_set_id][pair.source] = get_image_dimensions(pair.benign.path)

    def differ(one: PairSet, other: PairSet) -> bool:
        ours, theirs = sizes[one.pk], sizes[other.pk]
        if one.generator != other.generator:
            return True
        if shared := ours.keys() & theirs.keys():
            return any(ours[source] != theirs[source] for source in shared)
        return len({*ours.values()}) == len({*theirs.values()}) == 1 and {*ours.values()} != {
            *theirs.values()
        }

    return any(
        differ(one, other)
        for one, other in combinations(pair_sets, 2)
        if one.dataset_name == other.dataset_name
    )


def items_for(audit: Audit, pairs: Sequence[Pair]) -> list[Item]:
    """A control is one member of a real pair, shown twice, so it looks as generated as any other."""
    chance = Random(f"{audit.seed} items")

    def some(percent: int) -> list[Pair]:
        return chance.sample(pairs, math.ceil(len(pairs) * percent / 100))

    return [
        *(Item(audit=audit, pair=pair, kind=Item.Kind.PAIR) for pair in pairs),
        *(Item(audit=audit, pair=pair, kind=Item.Kind.REPEAT) for pair in some(audit.repeat_percent)),
        *(
            Item(audit=audit, pair=pair, kind=Item.Kind.CONTROL, control_member=chance.choice(MEMBERS))
            for pair in some(audit.control_percent)
        ),
    ]


def order_for(audit: Audit, pseudonym: str) -> list[tuple[int, str]]:
    """Each item's id, with the side of its malignant member."""
    chance = Random(f"{audit.seed} {pseudonym}")
    items = [
        _Shown(*row)
        for row in audit.items.values_list("pk", "kind", "pair", "pair__pair_set", "pair__source")
    ]
    places = {item: chance.random() for item in items}
    firsts = {item.pair: item for item in items if item.kind == Item.Kind.PAIR}
    for repeat in (item for item in items if item.kind == Item.Kind.REPEAT):
        early, late = sorted(chance.uniform(0, 1 - REPEAT_GAP) for _ in range(2))
        places[firsts[repeat.pair]], places[repeat] = early, late + REPEAT_GAP

    # Sides are even within each set, so that a liking for A or B favours no direction of any model.
    alike = defaultdict(list)
    for item in items:
        alike[item.pair_set, item.kind].append(item)
    sides: dict[_Shown, str] = {}
    for group in alike.values():
        both = chance.sample("AB", 2)
        sides |= {item: both[index % 2] for index, item in enumerate(chance.sample(group, len(group)))}
    return [(item.pk, sides[item]) for item in _sources_apart(sorted(items, key=places.__getitem__))]


def _sources_apart(items: list[_Shown]) -> list[_Shown]:
    """Put off an item that would follow another of the same source image, while there is any other."""
    waiting, order = deque(items[1:]), items[:1]
    while waiting:
        index = next((i for i, item in enumerate(waiting) if item.source != order[-1].source), 0)
        order.append(waiting[index])
        del waiting[index]
    return order
