"""Which pairs an audit shows. The same seed gives the same result."""

import math
from collections import defaultdict
from collections.abc import Sequence
from random import Random

from annotation.blinding import common_sizes
from annotation.models import Audit, Item, Pair, PairSet, Screening
from annotation.models.pairs import MEMBERS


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


def items_for(audit: Audit, pair_sets: Sequence[PairSet], pairs: Sequence[Pair]) -> list[Item]:
    """A control is one member of a real pair, shown twice, so it looks as generated as any other."""
    chance, sizes = Random(f"{audit.seed} items"), common_sizes(pair_sets, pairs)

    def some(percent: int) -> list[Pair]:
        return chance.sample(pairs, math.ceil(len(pairs) * percent / 100))

    def item(pair: Pair, kind: str, control_member: str = "") -> Item:
        return Item(audit=audit, pair=pair, kind=kind, control_member=control_member, size=sizes.get(pair.pk))

    return [
        *(item(pair, Item.Kind.PAIR) for pair in pairs),
        *(item(pair, Item.Kind.REPEAT) for pair in some(audit.repeat_percent)),
        *(item(pair, Item.Kind.CONTROL, chance.choice(MEMBERS)) for pair in some(audit.control_percent)),
    ]
