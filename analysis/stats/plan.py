"""What is to be compared, and in which design: as named at launch, or else as the reads show."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import pandas as pd

from analysis.stats.errors import AnalysisError
from analysis.stats.reads import check_reads, in_order

DESIGNS = ("rotating", "crossover", "sequential", "parallel")
PAIRED_DESIGNS = ("crossover", "sequential")
OUTCOMES = ("correct", "seconds", "auc", "sensitivity", "specificity")
BASELINE_NAME = re.compile(r"(un-?aided|un-?assisted|baseline|control|without|before|alone|no)(\b|_)", re.I)
# A few repeated cases do not make a rotating study a crossover.
PAIRED_SHARE = 0.2

Pair = tuple[str, str]


@dataclass(frozen=True)
class Plan:
    """Each comparison is (arm, baseline). With no `primary_outcome`, each analysis takes its own first."""

    comparisons: list[Pair]
    primary: Pair | None
    design: str
    primary_outcome: str | None = None
    margin: float | None = None
    labels: dict[str, str] = field(default_factory=dict)

    @property
    def paired(self) -> bool:
        return self.design in PAIRED_DESIGNS

    def label(self, arm: str) -> str:
        return self.labels.get(arm, arm)

    def name(self, arm: str, baseline: str) -> str:
        return f"{self.label(arm)} vs {self.label(baseline)}"


def make_plan(
    frame: pd.DataFrame,
    comparisons: Sequence[Sequence[object]] | None = None,
    primary: Sequence[object] | None = None,
    primary_outcome: str | None = None,
    design: str | None = None,
    margin: float | None = None,
    labels: Mapping[str, str] | None = None,
) -> Plan:
    """Fill in from the reads whatever is not given. The margin is a proportion: 0.05 is five points."""
    if design is not None:
        check_choice("design", design, DESIGNS)
    if primary_outcome is not None:
        check_choice("primary outcome", primary_outcome, OUTCOMES)
    if margin is not None:
        check_margin(margin)
    if comparisons is None or design is None:
        reads = check_reads(frame, ["arm"])
        comparisons = _infer_comparisons(reads) if comparisons is None else comparisons
        design = design or _infer_design(reads)
    pairs = list(dict.fromkeys(map(_pair, comparisons)))
    # Of several comparisons, none is primary unless it was named: choosing one now would be arbitrary.
    first = _pair(primary) if primary else pairs[0] if len(pairs) == 1 else None
    if first and first not in pairs:
        pairs = [first, *(pair for pair in pairs if pair != first[::-1])]
    return Plan(pairs, first, design, primary_outcome, margin, dict(labels or {}))


def check_choice(what: str, given: object, choices: Sequence[str]) -> None:
    if given not in choices:
        raise AnalysisError(f'The {what} must be one of {", ".join(choices)}, not "{given}".')


def check_margin(margin: float) -> None:
    if not 0 < margin < 1:
        raise AnalysisError(f"The margin must be between 0 and 1 (0.05 for five points), not {margin:g}.")


def readers_by_arm(reads: pd.DataFrame) -> dict[str, set[str]]:
    readers, arms = reads["reader"].to_numpy(), reads["arm"].to_numpy()
    return {arm: set(readers[arms == arm]) for arm in in_order(reads["arm"])}


def arm_groups(readers: dict[str, set[str]]) -> list[list[str]]:
    """The arms, gathered into sets that share no reader with one another."""
    order, groups = list(readers), [[arm] for arm in readers]
    for arm in order:
        linked = [group for group in groups if any(readers[arm] & readers[other] for other in group)]
        groups = [group for group in groups if group not in linked]
        groups.append([other for other in order if any(other in group for group in linked)])
    return sorted(groups, key=lambda group: order.index(group[0]))


def _pair(names: Sequence[object]) -> Pair:
    if len(names) != 2 or str(names[0]) == str(names[1]):
        raise AnalysisError(f"A comparison needs two different arms, not {' and '.join(map(str, names))}.")
    return str(names[0]), str(names[1])


def _infer_comparisons(reads: pd.DataFrame) -> list[Pair]:
    readers = readers_by_arm(reads)
    groups = [group for group in arm_groups(readers) if len(group) > 1] or [list(readers)]
    pairs = []
    for group in groups:
        baseline = next(filter(BASELINE_NAME.match, group), group[0])
        pairs += [(arm, baseline) for arm in group if arm != baseline]
    return pairs


def _infer_design(reads: pd.DataFrame) -> str:
    repeats = reads.duplicated(["reader", "case"], keep=False)
    if repeats.mean() <= PAIRED_SHARE:
        one_arm_each = len(reads.drop_duplicates(["reader", "arm"])) == reads["reader"].nunique()
        return "parallel" if one_arm_each else "rotating"
    if "period" in reads and reads["period"].notna().all():
        at_one_sitting = reads.duplicated(["reader", "case", "period"], keep=False)
        if at_one_sitting.equals(repeats):
            return "sequential"
    return "crossover"
