"""Tables and figures of one or more models' scores, side by side."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from analysis.stats.case_tables import NOT_RECORDED
from analysis.stats.figures.chart import Chart
from analysis.stats.metrics import CALIBRATION_BINS, Scores, score
from analysis.stats.tables import Table

INTERVALS = (
    "Intervals resample patients. Those of scores between 0 and 1 are Wilson intervals at the "
    "resampled variance, so that a perfect score still has a lower limit."
)
CALIBRATION = (
    "Calibration error is the mean gap between the top probability and the share of right answers, "
    f"in {CALIBRATION_BINS} equal bins; it reads high on few cases. The Brier score sums over classes."
)
SHARES = dict.fromkeys(["Accuracy", "Balanced accuracy", "Precision", "Recall", "Specificity"], "percent")


def summary_table(models: Mapping[str, Scores]) -> Table:
    rows = [
        {"Model": name, "Cases": scores.cases, "Patients": scores.patients}
        | _headline(scores)
        | scores.macro_f1.columns("Macro F1")
        for name, scores in models.items()
    ]
    return Table("models", "Accuracy of the models", pd.DataFrame(rows), SHARES, [INTERVALS])


def calibration_table(models: Mapping[str, Scores]) -> Table:
    rows = [
        {"Model": name, "Cases": scores.cases}
        | scores.calibration_error.columns("Calibration error")
        | scores.brier.columns("Brier score")
        for name, scores in models.items()
    ]
    return Table("models-calibration", "Calibration of the models", pd.DataFrame(rows), notes=[CALIBRATION])


def class_table(models: Mapping[str, Scores]) -> Table:
    rows = [
        {"Model": name, "Class": label, "Cases": one.cases}
        | one.recall.columns("Recall")
        | one.precision.columns("Precision")
        | one.specificity.columns("Specificity")
        | one.f1.columns("F1")
        | one.auc.columns("AUC")
        for name, scores in models.items()
        for label, one in scores.per_class.items()
        if one.cases
    ]
    formats = SHARES | {"F1": ".2f", "AUC": ".2f"}
    notes = [
        "Each class against all others. Recall is the sensitivity, or accuracy within the class.",
        INTERVALS,
    ]
    return Table("models-by-class", "The models by class", pd.DataFrame(rows), formats, notes)


def score_subgroups(
    subgroups: Sequence[Any],
    truth: Sequence[Any],
    probabilities: Any,
    classes: Sequence[Any],
    *,
    patients: Sequence[Any] | None = None,
    predicted: Sequence[Any] | None = None,
) -> dict[str, Scores]:
    """Scores within each value of `subgroups`, which has one value per case."""

    def within(values: Any, rows: np.ndarray) -> Any:
        return None if values is None else np.array(list(values), dtype=object)[rows]

    groups = pd.Series(subgroups).reset_index(drop=True)
    return {
        NOT_RECORDED if pd.isna(name) else str(name): score(
            within(truth, rows.index),
            np.asarray(probabilities)[rows.index],
            classes,
            patients=within(patients, rows.index),
            predicted=within(predicted, rows.index),
        )
        for name, rows in groups.groupby(groups, dropna=False, observed=True)
    }


def subgroup_table(models: Mapping[str, Mapping[str, Scores]], *, key: str, subgroup: str) -> Table:
    """`models` maps each model's name to its `score_subgroups`."""
    rows = [
        {"Model": name, "Subgroup": value, "Cases": scores.cases}
        | {"Classes": sum(one.cases > 0 for one in scores.per_class.values())}
        | _headline(scores)
        for name, groups in models.items()
        for value, scores in groups.items()
    ]
    notes = [
        "Means over classes take in the classes present, so subgroups can differ through their case mix."
    ]
    return Table(key, f"The models by {subgroup}", pd.DataFrame(rows), SHARES, [*notes, INTERVALS])


def class_chart(models: Mapping[str, Scores]) -> Chart:
    panels = []
    for name, scores in models.items():
        recalls = {label: one.recall for label, one in scores.per_class.items() if one.cases}
        values, lower, upper = map(list, zip(*recalls.values(), strict=True))
        series = [{"name": name, "values": values, "lower": lower, "upper": upper}]
        panels.append({"title": name, "groups": list(recalls), "series": series})
    data = {"panels": panels, "axis": "Accuracy within the class", "share": True}
    return Chart("models-by-class", "The models' accuracy by class", "bars", data, "Lines are 95% intervals.")


def calibration_chart(models: Mapping[str, Scores]) -> Chart:
    lines = [
        {"name": name, "x": list(bins["confidence"]), "y": list(bins["accuracy"]), "marked": True}
        for name, scores in models.items()
        for bins in [scores.reliability]
    ]
    data = {"panels": [{"lines": lines}], "across": "Probability of the top class", "up": "Share right"}
    caption = "Each point is an equal share of the cases. Below the diagonal, a model is too sure of itself."
    return Chart("models-calibration", "Calibration of the models", "curves", data, caption)


def _headline(scores: Scores) -> dict[str, float]:
    return (
        scores.accuracy.columns("Accuracy")
        | scores.balanced_accuracy.columns("Balanced accuracy")
        | scores.macro_auc.columns("Macro AUC")
    )
