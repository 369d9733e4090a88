"""How evenly a schedule spreads its arms, counted from the queues themselves."""

from collections import Counter
from collections.abc import Iterable
from typing import Any

from studyapp.studies.models import Study
from studyapp.studies.schedule import Queue

# Okabe and Ito's colours, which people with colour blindness can tell apart.
COLOURS = ["#56b4e9", "#e69f00", "#009e73", "#f0e442", "#0072b2", "#d55e00", "#cc79a7", "#777777"]
PICTURE_SEATS = 40
PICTURE_CASES = 120


def balance_counts(study: Study, queues: Iterable[Queue]) -> list[dict[str, Any]]:
    """For each arm: its reads, and the fewest and most per reader, per case and per reader and class."""
    strata = dict(study.cases.filter(is_practice=False).values_list("pk", "stratum"))
    per_case: Counter[tuple[int, int]] = Counter()
    per_seat: dict[int, list[Counter[tuple[int, str]]]] = {}
    for seat, steps in queues:
        main = [(step.arm, step.case) for step in steps if step.kind == "main"]
        per_case.update(main)
        per_seat.setdefault(seat.group_id, []).append(Counter((arm, strata[case]) for arm, case in main))
    classes = set(strata.values())
    rows = []
    for arm in study.arms.filter(group__in=per_seat).select_related("group"):
        seats = [[counts[arm.pk, code] for code in classes] for counts in per_seat[arm.group_id]]
        rows.append(
            {
                "arm": str(arm),
                "group": arm.group.name,
                "reads": sum(map(sum, seats)),
                "per_reader": _span(map(sum, seats)),
                "per_case": _span(per_case[arm.pk, case] for case in strata),
                "per_reader_and_class": _span(count for counts in seats for count in counts),
            }
        )
    return rows


def balance_picture(study: Study, queues: Iterable[Queue]) -> dict[str, Any]:
    """A row for each seat and period, a column for each case, and the arm's colour in each cell."""
    cases = sorted(study.cases.filter(is_practice=False).values_list("stratum", "case__key", "pk"))
    shown = cases[:: -(-len(cases) // PICTURE_CASES)]
    arms = list(study.arms.all())
    colours = {arm.pk: COLOURS[index % len(COLOURS)] for index, arm in enumerate(arms)}
    rows = []
    for seat, steps in queues:
        cells = {(step.period, step.case): step.arm for step in steps if step.kind == "main"}
        periods = steps[-1].period
        for period in range(1, periods + 1):
            label = f"{seat}, {seat.level}" + (f", session {period}" if periods > 1 else "")
            fills = [colours[cells[period, pk]] if (period, pk) in cells else "#eef1f3" for *_, pk in shown]
            stripes = ", ".join(f"{fill} 0 {100 * (x + 1) / len(fills):.2f}%" for x, fill in enumerate(fills))
            rows.append({"label": label, "stripes": stripes, "group": seat.group_id})
    names = study.dataset.class_names
    return {
        "rows": rows,
        "classes": [(names[code], count) for code, count in Counter(code for code, *_ in shown).items()],
        "legend": [(arm, colours[arm.pk]) for arm in arms],
        "columns": len(shown),
        "cases": len(cases),
    }


def _span(counts: Iterable[int]) -> str:
    low, *_, high = sorted([*counts] * 2)
    return str(low) if low == high else f"{low}–{high}"
