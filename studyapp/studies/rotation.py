"""Who reads which case in which arm, and in what order. No database: cases and arms are any ids.

A seat's queue depends only on the plan and its own number, so seats added later keep the balance.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from random import Random
from typing import NamedTuple


class Step(NamedTuple):
    period: int
    stage: int
    kind: str
    case: int
    arm: int
    number: int
    out_of: int


class Item(NamedTuple):
    case: int
    arm: int
    kind: str = "main"


@dataclass(frozen=True, kw_only=True)
class GroupPlan:
    seed: int
    group: str
    classes: Sequence[Sequence[int]]  # The cases of each true class.
    arms: Sequence[int]  # Those that rotate.
    first_look: int | None = None  # Sequential: the unaided arm that comes before each of them.
    crossover: bool = False
    blocked: bool = False
    subsets: int = 1
    repeats: int = 0
    practice: Sequence[int] = ()

    def queue(self, seat_number: int) -> list[Step]:
        turn, subset = divmod(seat_number - 1, self.subsets)
        shuffler = self._random(self.group, "seat", seat_number)
        practice = [
            Item(case, self.arms[(turn + index) % len(self.arms)], "practice")
            for index, case in enumerate(self.practice)
        ]
        steps = list(self._steps(practice, period=1))
        for period, blocks in enumerate(self._periods(turn, subset), start=1):
            items = []
            for index, block in enumerate(blocks):
                shuffler.shuffle(block)
                share = len(range(index, self.repeats, len(blocks)))
                items += _with_repeats(block, share, shuffler)
            steps += self._steps(items, period)
        return steps

    def _periods(self, turn: int, subset: int) -> list[list[list[Item]]]:
        count = len(self.arms)
        square = turn // count
        order = _williams_row(count, mirrored=square % 2 == 1)
        # Each run of `count` seats is a Latin square of its own, so that seats do not share one pattern.
        shuffler = self._random(self.group, "square", subset, square)
        cases = [case for members in self._subsets[subset] for case in shuffler.sample(members, len(members))]

        def rotated(shift: int) -> list[Item]:
            # Neighbours share a class, so dealing arms in turn balances them within each class.
            return [Item(case, self.arms[(index + shift) % count]) for index, case in enumerate(cases)]

        sequence = [self.arms[(turn + shift) % count] for shift in order]
        if self.crossover and self.blocked:
            return [[[Item(case, arm) for case in cases]] for arm in sequence]
        if self.crossover:
            return [[rotated(turn + shift)] for shift in order]
        items = rotated(turn)
        if self.blocked:
            blocks = ([item for item in items if item.arm == arm] for arm in sequence)
            return [[block for block in blocks if block]]
        return [[items]]

    @cached_property
    def _subsets(self) -> list[list[list[int]]]:
        """Each subset's cases by class. The same in every group, so that groups can be compared."""
        shuffler = self._random("subsets")
        subsets: list[list[list[int]]] = [[] for _ in range(self.subsets)]
        dealt = 0
        for members in self.classes:
            shuffled = shuffler.sample(members, len(members))
            for index, subset in enumerate(subsets):
                subset.append(shuffled[(index - dealt) % self.subsets :: self.subsets])
            dealt += len(members)
        return subsets

    def _steps(self, items: list[Item], period: int) -> Iterator[Step]:
        for number, (case, arm, kind) in enumerate(items, start=1):
            if self.first_look is not None:
                yield Step(period, 1, kind, case, self.first_look, number, len(items))
            yield Step(period, 1 if self.first_look is None else 2, kind, case, arm, number, len(items))

    def _random(self, *purpose: object) -> Random:
        return Random("/".join(map(str, (self.seed, *purpose))))


def _williams_row(count: int, *, mirrored: bool) -> list[int]:
    """0, 1, n-1, 2, ...: shifted by seat, each arm follows each other equally often.

    An odd number of arms needs the mirrored square too.
    """
    row = [(index + 1) // 2 if index % 2 else -(index // 2) % count for index in range(count)]
    return row[::-1] if mirrored and count % 2 else row


def _with_repeats(block: list[Item], count: int, shuffler: Random) -> list[Item]:
    """Repeat cases from the first half, each at least half a block after its first showing."""
    half = (len(block) + 1) // 2
    placed: list[tuple[float, Item]] = list(enumerate(block))
    for index in shuffler.sample(range(max(half, count)), count) if count else ():
        place = shuffler.uniform(min(index + half, len(block)), len(block))
        placed.append((place, block[index]._replace(kind="repeat")))
    return [item for _, item in sorted(placed, key=lambda pair: pair[0])]
