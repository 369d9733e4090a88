"""Which cases a model may learn from. Patients, and identical images, never lie on two sides."""

import hashlib
from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from typing import Any

from inference.engine.errors import EngineError

TRAIN, VALIDATION, TEST = "train", "validation", "test"
FEWEST_GROUPS = 5  # one to test on, one to validate on, three to learn from
FEWEST_TO_LEARN_FROM = 3
DEFAULT_TEST_SHARE = 0.2
ENOUGH_FOR_A_STUDY = 10  # the seven-arm study reads this many cases of each class
VALIDATION_SHARE = 0.1


@dataclass(frozen=True, kw_only=True, slots=True)
class Example:
    """One image. `source` is whatever the caller's loader opens."""

    case: str
    label: str
    patient: str
    modality: str
    sha256: str
    source: Any
    is_first: bool = True  # of its case and modality: the one that readers see and that is scored


@dataclass(frozen=True)
class Split:
    classes: list[str]
    roles: dict[str, str]  # by case; the cases of other classes have none
    groups: dict[str, str]  # by case; cases that must stay together share one
    too_small: dict[str, int] = field(default_factory=dict)  # classes left out, and their patients


def split_cases(
    examples: Sequence[Example],
    classes: Sequence[str],
    *,
    seed: int,
    hold_out: float | None = None,
    test_cases: Collection[str] | None = None,
    drop_small_classes: bool = True,
) -> Split:
    """`hold_out` is a share of each class's patients or, from 1 up, their number. Or give `test_cases`."""
    groups = group_cases(examples)
    labels = {example.case: example.label for example in examples if example.label in classes}
    by_class = _groups_by_class(labels, groups, seed)
    sizes = {name: len(by_class.get(name, ())) for name in classes}
    too_small = {name: size for name, size in sizes.items() if size < FEWEST_GROUPS}
    kept = [name for name in classes if name not in too_small]
    if len(kept) < 2 or (too_small and not drop_small_classes):
        listed = ", ".join(f"{name} has {size}" for name, size in too_small.items())
        raise EngineError(
            f"Training needs two or more classes, each with at least {FEWEST_GROUPS} patients to split into "
            "training, validation and test cases" + (f": {listed}." if listed else ".")
        )

    roles: dict[str, str] = {}
    fixed = {groups[case] for case in test_cases or () if case in groups}
    for name in sorted(kept, key=sizes.__getitem__):
        # Rarer classes choose first, and a patient whom they placed counts here too.
        placed = Counter(roles.get(group) for group in by_class[name])
        free = [group for group in by_class[name] if group not in roles]
        if test_cases is None:
            test = free[: max(0, _test_size(sizes[name], hold_out) - placed[TEST])]
        else:
            test = [group for group in free if group in fixed]
        roles |= dict.fromkeys(test, TEST)
        free = [group for group in free if group not in roles]
        left = sizes[name] - placed[TEST] - len(test)
        wanted = max(1, round(VALIDATION_SHARE * left), min(3, left // 5)) - placed[VALIDATION]
        roles |= {group: VALIDATION if at < wanted else TRAIN for at, group in enumerate(free)}
        if left < FEWEST_TO_LEARN_FROM or not any(roles[group] == TRAIN for group in by_class[name]):
            raise EngineError(
                f"The class {name} is too small to split like this: of its {sizes[name]} patients, "
                f"fewer than {FEWEST_TO_LEARN_FROM} would be left to learn from. Hold out fewer, or omit it."
            )
    case_roles = {case: roles[groups[case]] for case, label in labels.items() if label in kept}
    return Split(kept, case_roles, groups, too_small)


def group_cases(examples: Sequence[Example]) -> dict[str, str]:
    """Name each case's group after its first member: cases are linked by a patient or an identical image."""
    from scipy.cluster.hierarchy import DisjointSet

    linked = DisjointSet(example.case for example in examples)
    first_case: dict[tuple[str, str], str] = {}
    for example in examples:
        for link in [("patient", example.patient), ("image", example.sha256)]:
            if link[1]:
                linked.merge(example.case, first_case.setdefault(link, example.case))
    return {case: name for cases in linked.subsets() for name in [min(cases)] for case in cases}


def modality_problem(modality: str, examples: Sequence[Example], split: Split) -> str:
    """Why no network can be trained on this modality, or ""."""
    present = {(split.roles.get(one.case), one.label) for one in examples if one.modality == modality}
    if missing := [name for name in split.classes if (TRAIN, name) not in present]:
        return f"No training case of {', '.join(missing)} has a {modality} image."
    if not any(role == VALIDATION for role, _ in present):
        return f"No validation case has a {modality} image."
    return ""


def deal_folds(labels: dict[str, str], groups: dict[str, str], *, folds: int, seed: int) -> dict[str, int]:
    """A fold for each case, with each class's groups dealt evenly."""
    fold_of_group: dict[str, int] = {}
    for members in sorted(_groups_by_class(labels, groups, seed).values(), key=len):
        for group in members:
            fold_of_group.setdefault(group, len(fold_of_group) % folds)
    return {case: fold_of_group[groups[case]] for case in labels}


def _groups_by_class(labels: dict[str, str], groups: dict[str, str], seed: int) -> dict[str, list[str]]:
    """Shuffled by a hash, so that the order of the cases does not matter."""
    members = defaultdict(set)
    for case, label in labels.items():
        members[label].add(groups[case])
    return {
        label: sorted(members[label], key=lambda group: hashlib.sha256(f"{seed}:{group}".encode()).digest())
        for label in sorted(members)
    }


def _test_size(groups: int, hold_out: float | None) -> int:
    if hold_out is None:
        return max(round(DEFAULT_TEST_SHARE * groups), min(ENOUGH_FOR_A_STUDY, groups // 3))
    return int(hold_out) if hold_out >= 1 or not hold_out else max(1, round(hold_out * groups))
