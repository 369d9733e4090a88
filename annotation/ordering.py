"""Each annotator's order and sides. The same seed and pseudonym give the same result."""

from collections import defaultdict, deque
from random import Random
from typing import NamedTuple

from annotation.models import Audit, Item

REPEAT_GAP = 0.25  # Of the whole order, at least, between a pair and its repeat.


class _Shown(NamedTuple):
    pk: int
    kind: str
    pair: int
    pair_set: int
    source: str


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
