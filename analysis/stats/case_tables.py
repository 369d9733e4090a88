"""The cases themselves: a paper's first table, and plots of classes, age, sex and site."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from analysis.stats.figures.chart import Chart
from analysis.stats.tables import Table, format_value
from analysis.stats.wording import lower_first

NOT_RECORDED = "not recorded"
MOST_CATEGORIES = 15
AGE_BANDS = {"under 40": 40, "40 to 59": 60, "60 to 74": 75, "75 and over": np.inf}


@dataclass(frozen=True)
class Cases:
    """Aligned by case id. `images` counts each modality's images; `metadata` has a column per field."""

    truth: pd.Series
    patients: pd.Series
    images: pd.DataFrame
    metadata: pd.DataFrame


def case_table(cases: Cases, classes: Sequence[str]) -> Table:
    present = set(cases.truth)
    members = [(name, cases.truth == name) for name in classes if name in present]
    members.append(("All classes", pd.Series(True, cases.truth.index)))
    rows = [
        ["Cases", *(f"{chosen.sum():,}" for _, chosen in members)],
        ["Patients", *(f"{cases.patients[chosen].nunique():,}" for _, chosen in members)],
    ]
    for modality, counts in cases.images.items():
        rows.append([f"Images: {modality}", *(f"{int(counts[chosen].sum()):,}" for _, chosen in members)])
    for field, values in cases.metadata.items():
        if (numbers := as_measurements(values)) is not None:
            rows.append([f"{field}, mean (SD)", *(_mean(numbers[chosen]) for _, chosen in members)])
            rows.append([f"{field}, range", *(_range(numbers[chosen]) for _, chosen in members)])
            matches = {NOT_RECORDED: numbers.isna()} if numbers.hasnans else {}
        else:
            groups = as_groups(values)
            matches = {name: groups == name for name in groups.cat.categories}
        for name, match in matches.items():
            cells = (
                f"{match[chosen].sum():,} ({format_value(match[chosen].mean(), '.0%')})"
                for _, chosen in members
            )
            rows.append([f"{field}: {name}", *cells])
    frame = pd.DataFrame(rows, columns=["Characteristic", *(name for name, _ in members)])
    notes = [
        "Percentages are of the class's cases. Where the source names no patient, each lesion counts as one."
    ]
    return Table("cases", "The cases by class", frame, dict.fromkeys(frame.columns[1:], "int"), notes)


def case_charts(cases: Cases) -> list[Chart]:
    charts = [_counts_chart("cases-by-class", "Cases by class", cases.truth.value_counts())]
    for number, (field, values) in enumerate(cases.metadata.items(), start=1):
        key, title = f"cases-by-field-{number}", f"Cases by {lower_first(str(field))}"
        if (numbers := as_measurements(values)) is None:
            charts.append(_counts_chart(key, title, as_groups(values).value_counts(sort=False)))
            continue
        known = numbers.dropna()
        # Ages are often rounded to five years, which other bin widths would show as a comb.
        bins = np.arange(known.min() // 5 * 5, known.max() + 6, 5) if _is_age(known) else "sturges"
        counts, edges = np.histogram(known, bins)
        data = {"edges": edges.tolist(), "values": counts.tolist(), "axis": field}
        caption = f"Not recorded for {numbers.isna().sum():,} of the cases." if numbers.hasnans else ""
        charts.append(Chart(key, title, "histogram", data, caption))
    return charts


def as_measurements(values: pd.Series) -> pd.Series | None:
    """The values as numbers, unless they are text or a few codes, such as skin types 1 to 6."""
    numbers = pd.to_numeric(values, errors="coerce").astype(float)
    if np.isfinite(numbers).sum() < max(values.count(), 1):
        return None
    return numbers if _is_age(numbers) or numbers.nunique() > 7 else None


def as_groups(values: pd.Series) -> pd.Series:
    """Ordered categories: ages in bands, other measurements in thirds, and rare values together."""
    numbers = as_measurements(values)
    if numbers is None:
        text = values.map(
            lambda value: f"{value:g}" if isinstance(value, float) else str(value), na_action="ignore"
        )
        common = sorted(text.value_counts().index[:MOST_CATEGORIES])
        text = text.astype(object).where(text.isin(common) | text.isna(), "all others")
        groups = pd.Series(pd.Categorical(text, list(dict.fromkeys([*common, "all others"]))), values.index)
    elif _is_age(numbers):
        groups = pd.cut(numbers, [-np.inf, *AGE_BANDS.values()], labels=list(AGE_BANDS), right=False)
    else:
        thirds = pd.qcut(numbers, 3, duplicates="drop")
        spans = numbers.groupby(thirds, observed=True).agg(_range)
        groups = thirds.cat.remove_unused_categories().cat.rename_categories(list(spans))
    if NOT_RECORDED not in groups.cat.categories:
        groups = groups.cat.add_categories(NOT_RECORDED)
    return groups.fillna(NOT_RECORDED).cat.remove_unused_categories()


def _is_age(numbers: pd.Series) -> bool:
    return "age" in str(numbers.name).lower().replace("_", " ").split() and numbers.abs().max() < 130


def _counts_chart(key: str, title: str, counts: pd.Series) -> Chart:
    return Chart(key, title, "counts", {"labels": list(map(str, counts.index)), "values": counts.tolist()})


def _mean(numbers: pd.Series) -> str:
    mean, sd = format_value(numbers.mean(), ".1f"), format_value(numbers.std(), ".1f")
    return f"{mean} ({sd})" if numbers.count() > 1 else mean


def _range(numbers: pd.Series) -> str:
    return f"{numbers.min():g} to {numbers.max():g}" if numbers.count() else format_value(None)
