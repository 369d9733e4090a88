"""How readers fared when the aid was right and when it was wrong."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

import pandas as pd

from analysis.stats.descriptives import GENERAL, accuracy
from analysis.stats.figures.chart import Chart
from analysis.stats.tables import Table

SHARES = ["Accuracy with the aid", "Accuracy without", "Matched it without", "Matched it with"]


@dataclass(frozen=True)
class Advice:
    """What one aid said in one arm: `calls` maps each case to the aid's top class.

    `lumped` maps the diagnoses that the aid cannot name to the class that it has for all of them.
    Where readers got different advice on one case, `by_reader` has it by reader and case.
    """

    aid: str
    arm: str
    baseline: str | None
    calls: pd.Series
    lumped: dict[str, str] = field(default_factory=dict)
    by_reader: dict[tuple[str, str], str] = field(default_factory=dict)


def reliance_table(reads: pd.DataFrame, advice: Sequence[Advice]) -> Table:
    rows = [
        labels
        | {"Cases": aided["case"].nunique(), "Reads": len(aided)}
        | accuracy(unaided).columns("Accuracy without")
        | accuracy(aided).columns("Accuracy with the aid")
        | {"Matched it without": _followed(unaided), "Matched it with": _followed(aided)}
        for labels, aided, unaided in _by_advice(reads, advice)
    ]
    notes = [
        'The aid is right when its most probable class is the truth; a reader "matched it" by giving that '
        'class. "Without" means the same cases in the baseline arm, as cases that mislead a model are often '
        "hard for readers too.",
        GENERAL,
    ]
    title = "Accuracy when the aid was right and when it was wrong"
    return Table("reliance", title, pd.DataFrame(rows), dict.fromkeys(SHARES, "percent"), notes)


def reliance_chart(table: Table) -> Chart:
    panels = [
        {
            "groups": [f"Aid {verdict}" for verdict in rows["The aid was"]],
            "series": [
                {"name": name, "values": list(rows[column])}
                | {end: list(rows[f"{column} {end}"]) for end in ("lower", "upper")}
                for name, column in [
                    ("Baseline", "Accuracy without"),
                    (f"{arm}: {aid}", "Accuracy with the aid"),
                ]
            ],
        }
        for (arm, aid), rows in table.frame.groupby(["Arm", "Aid"], sort=False)
    ]
    return Chart(
        "reliance", table.title, "bars", {"panels": panels, "axis": "Accuracy", "share": True}, GENERAL
    )


def switches_table(
    reads: pd.DataFrame, comparisons: Sequence[tuple[str, str]], advice: Sequence[Advice]
) -> Table:
    """For a sequential study, where each aided answer follows the same reader's unaided one."""
    rows = [
        {"Arm": arm, "Aid": "any", "The aid was": "right or wrong"}
        | _switches(reads[reads["arm"] == arm], reads[reads["arm"] == baseline])
        for arm, baseline in comparisons
    ]
    rows += [labels | _switches(aided, unaided) for labels, aided, unaided in _by_advice(reads, advice)]
    formats = dict.fromkeys(["Wrong answers put right", "Right answers lost"], "percent")
    notes = ["Shares are of the unaided answers that were wrong, and of those that were right."]
    return Table("switches", "Changes of mind after seeing the aid", pd.DataFrame(rows), formats, notes)


def _by_advice(
    reads: pd.DataFrame, advice: Sequence[Advice]
) -> Iterator[tuple[dict[str, str], pd.DataFrame, pd.DataFrame]]:
    for one in advice:
        calls = reads["case"].astype(object).map(one.calls)
        if one.by_reader:
            keys = zip(reads["reader"], reads["case"], strict=True)
            calls = pd.Series(
                [one.by_reader.get(*pair) for pair in zip(keys, calls, strict=True)], reads.index
            )
        advised = reads.assign(call=calls).dropna(subset="call")
        for column in advised.columns.intersection(["truth", "answer"]):
            advised[column] = advised[column].replace(one.lumped)
        for verdict, right in [("right", True), ("wrong", False)]:
            cases = advised[(advised["call"] == advised["truth"]) == right]
            labels = {"Arm": one.arm, "Aid": one.aid, "The aid was": verdict}
            yield labels, cases[cases["arm"] == one.arm], cases[cases["arm"] == one.baseline]


def _followed(reads: pd.DataFrame) -> float | None:
    return float((reads["answer"] == reads["call"]).mean()) if len(reads) and "answer" in reads else None


def _switches(aided: pd.DataFrame, unaided: pd.DataFrame) -> dict[str, float | None]:
    pairs = unaided.merge(aided, on=["reader", "case"], suffixes=("", " after"))
    pairs = pairs.dropna(subset=["correct", "correct after"])
    before, after = pairs["correct"] == 1, pairs["correct after"] == 1
    gained, lost = int((~before & after).sum()), int((before & ~after).sum())
    return {
        "Pairs": len(pairs),
        "Wrong to right": gained,
        "Right to wrong": lost,
        "Stayed right": int((before & after).sum()),
        "Stayed wrong": int((~before & ~after).sum()),
        "Wrong answers put right": gained / (~before).sum() if not before.all() else None,
        "Right answers lost": lost / before.sum() if before.any() else None,
    }
