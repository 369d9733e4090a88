"""What the readers did, before any model: accuracy, time and answers by arm, level, reader and class.

Each function takes checked reads whose `arm` holds the names to print.
"""

import math
from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from analysis.stats.figures.chart import Chart
from analysis.stats.intervals import Estimate, score_interval
from analysis.stats.tables import Table

CANNOT_ASSESS = "cannot assess"
FORMATS = {"Accuracy": "percent"} | dict.fromkeys(["Mean seconds", "SD", "Median seconds"], ".1f")
GENERAL = "Intervals allow for other readers and other cases; with a single reader, for other cases only."
THESE_READERS = "Intervals allow for other cases, read by these same readers."
HEADINGS = {"arm": "Arm", "level": "Level", "reader": "Reader", "truth": "True class", "shown": "Shown"}


def accuracy(reads: pd.DataFrame, *, other_readers: bool = True) -> Estimate:
    """The share correct. Its variance and degrees of freedom follow Hillis's for a single arm."""
    correct = reads["correct"].to_numpy(float)
    scored = ~np.isnan(correct)
    if not len(correct := correct[scored]):
        return Estimate(math.nan)
    residuals = (correct - correct.mean()) / len(correct)

    def clustered(column: str) -> tuple[float, int]:
        sums = np.bincount(pd.factorize(reads[column].array[scored])[0], residuals)
        return float(sums @ sums) * len(sums) / max(len(sums) - 1, 1), len(sums)

    (variance, cases), (by_reader, readers) = clustered("case"), clustered("reader")
    df = math.inf
    if other_readers and readers > 1 and by_reader > 1e-14:
        beyond_readers = max(variance - float(residuals @ residuals), 0)
        variance = max(by_reader + beyond_readers, variance)
        df = (readers - 1) * (variance / by_reader) ** 2
    critical = float(stdtrit(df, 0.975))
    return score_interval(correct.mean(), variance, cases, at_most=len(correct), critical=critical)


def summary_table(reads: pd.DataFrame, by: Sequence[str], *, key: str, title: str) -> Table:
    """Reads, accuracy and time in each combination of the columns `by`."""
    general = not {"level", "reader"} & set(by)
    rows = []
    for values, group in reads.groupby(list(by), observed=True):
        row = {HEADINGS[column]: value for column, value in zip(by, values, strict=True)}
        if "reader" not in by:
            row["Readers"] = group["reader"].nunique()
        row["Reads"] = len(group)
        if "correct" in reads:
            row["Correct"] = int(group["correct"].sum())
            row |= accuracy(group, other_readers=general).columns("Accuracy")
        if "answer" in reads:
            row["Cannot assess"] = int((group["answer"] == CANNOT_ASSESS).sum())
        if "seconds" in reads:
            seconds = group["seconds"].dropna()
            row |= {"Mean seconds": seconds.mean(), "SD": seconds.std(), "Median seconds": seconds.median()}
        rows.append(row)
    notes = [GENERAL if general else THESE_READERS] if "correct" in reads else []
    return Table(key, title, pd.DataFrame(rows), FORMATS, notes)


def assistance_table(reads: pd.DataFrame, assistance: Mapping[str, Sequence[str]]) -> Table:
    """Time and number of reads by what was added, as in {"Model": arms, "Metadata": arms}."""
    added = {
        arm: " and ".join(kind for kind, arms in assistance.items() if arm in arms).capitalize()
        or "Unassisted"
        for arm in reads["arm"].unique()
    }
    times = reads[["reader", "seconds"]].assign(shown=reads["arm"].astype(str).map(added))
    table = summary_table(times, ["shown"], key="time-by-assistance", title="Time by kind of assistance")
    return table.with_notes(
        "Rows can differ in their images and readers too. This is a description, not a test."
    )


def level_chart(reads: pd.DataFrame, comparisons: Sequence[tuple[str, str]], outcome: str) -> Chart:
    """A panel per baseline, with its bar beside those of the arms compared with it."""
    families: dict[str, list[str]] = {}
    for arm, baseline in comparisons:
        families.setdefault(baseline, [baseline]).append(arm)
    panels, reads = [], reads[reads.columns.intersection(["reader", "case", "arm", "level", outcome])]
    for arms in families.values() or [list(reads["arm"].unique())]:
        family = reads[reads["arm"].isin(arms)]
        groups = dict(list(family.groupby("level", observed=True))) if "level" in reads else {}
        if len(groups) != 1:
            groups["All readers"] = family
        series = []
        for arm in arms:
            parts = [group[group["arm"] == arm] for group in groups.values()]
            if outcome == "correct":
                values, lower, upper = zip(
                    *(accuracy(part, other_readers=False) for part in parts), strict=True
                )
                series.append({"name": arm, "values": values, "lower": lower, "upper": upper})
            else:
                series.append({"name": arm, "values": [part["seconds"].mean() for part in parts]})
        panels.append({"title": arms[0], "groups": list(groups), "series": series})
    by = "arm and level" if "level" in reads else "arm"
    if outcome == "correct":
        data = {"panels": panels, "axis": "Accuracy", "share": True}
        return Chart("accuracy-by-level", f"Accuracy by {by}", "bars", data, THESE_READERS)
    return Chart(
        "time-by-level", f"Time by {by}", "bars", {"panels": panels, "axis": "Mean seconds per read"}
    )


def confusion_matrices(reads: pd.DataFrame, classes: Sequence[str]) -> dict[str, pd.DataFrame]:
    """Per arm, the true classes against the answers given, "cannot assess" last."""
    given = set(reads["answer"].dropna())
    rows = [name for name in classes if name in set(reads["truth"])]
    others = sorted(given - set(rows), key=lambda name: (name == CANNOT_ASSESS, name))
    counts = reads.groupby(["arm", "truth", "answer"], observed=True).size()
    return {
        str(arm): cells.droplevel("arm")
        .unstack(fill_value=0)
        .reindex(index=rows, columns=rows + others, fill_value=0)
        for arm, cells in counts.groupby(level="arm", observed=True)
    }


def question_table(reads: pd.DataFrame, column: str, text: str, choices: Sequence[str]) -> Table:
    """A further question by arm: the mean of a number, or the share of each choice."""
    answers = reads.dropna(subset=column).groupby("arm", observed=True)[column]
    frame, notes = pd.DataFrame({"Answers": answers.size()}), ["“Cannot assess” counts as no answer."]
    if pd.api.types.is_numeric_dtype(reads[column]):
        frame = frame.assign(Mean=answers.mean(), SD=answers.std(), Median=answers.median())
        formats = dict.fromkeys(["Mean", "SD", "Median"], ".1f")
        notes += [f"From 1 ({choices[0]}) to {len(choices)} ({choices[-1]})."] if choices else []
    else:
        shares = answers.value_counts(normalize=True).unstack(fill_value=0)
        shares = shares.reindex(columns=choices, fill_value=0.0).add_suffix(" (share)")
        frame, formats = frame.join(shares), dict.fromkeys(shares.columns, "percent")
    return Table(column, f"Answers by arm: {text}", frame.rename_axis("Arm").reset_index(), formats, notes)
