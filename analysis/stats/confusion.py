"""Confusion matrices, of readers and of models alike, as a table and as a figure."""

from collections.abc import Mapping

import pandas as pd

from analysis.stats.figures.chart import Chart
from analysis.stats.tables import Table


def confusion_table(matrices: Mapping[str, pd.DataFrame], *, key: str, title: str, source: str) -> Table:
    """Stack count matrices (truth in rows), each named in a first column headed `source`."""
    stacked = pd.concat(matrices).fillna(0).astype(int).add_prefix("Called ")
    frame = stacked.rename_axis(index=[source, "True class"], columns=None).reset_index()
    return Table(key, title, frame)


def confusion_chart(matrices: Mapping[str, pd.DataFrame], *, key: str, title: str) -> Chart:
    panels = [
        {
            "title": name,
            "rows": list(one.index),
            "columns": list(one.columns),
            "values": one.to_numpy().tolist(),
        }
        for name, one in matrices.items()
    ]
    data = {"panels": panels, "across": "Called", "down": "True class", "counted": True}
    return Chart(key, title, "matrices", data, "Counts, shaded by their share of the true class.")
