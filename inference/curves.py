"""The figure of a model's learning curves."""

from typing import Any

from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from analysis.stats.figures import style


def learning_curves(training: dict[str, Any], file_format: str) -> bytes:
    curves = training["curves"]
    across = "Epoch" if training["recipe"]["fine_tune"] else "Step towards a weaker penalty"

    def draw(figure: Figure) -> None:
        for row, curve in zip(figure.subplots(len(curves), 2, squeeze=False), curves, strict=True):
            steps = range(1, len(curve["points"]) + 1)
            for axes, measure, label in zip(
                row, ["loss", "accuracy"], ["Loss", "Balanced accuracy"], strict=True
            ):
                for cases, line in [("training", "--"), ("validation", "-")]:
                    values = [point[f"{cases}_{measure}"] for point in curve["points"]]
                    axes.plot(steps, values, line, marker="o", markersize=3, label=cases.capitalize())
                axes.axvline(curve["kept"] + 1, color="grey", linestyle=":", label="Kept")
                axes.set(xlabel=across, ylabel=label)
                axes.xaxis.set_major_locator(MaxNLocator(integer=True))
            row[1].set_ylim(0, 1.03)
            row[0].set_title(curve["title"], loc="left")
        figure.axes[0].legend()

    return style.render(draw, file_format, size=(9, 2.6 * len(curves)))
