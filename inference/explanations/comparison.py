"""The table and figure that compare the methods. It imports pandas, so pages import it late."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from scipy.special import stdtrit

from analysis.stats.figures.style import COLOURS, GREY, MARKERS, render
from analysis.stats.tables import Table
from inference.engine.saliency.methods import METHODS
from inference.explanations.models import Explanation

RANDOM = "Random map"
NOTES = [
    "Deletion and insertion are the mean probability of the class that the model calls, as the map's "
    "strongest regions are hidden first (lower is better) or shown first (higher is better).",
    "Gain is insertion less deletion, less the same for random maps of the same image, with a t interval "
    "over images. A method whose interval includes 0 has not been shown to beat chance. Blank maps gain 0.",
    "LIME, Kernel SHAP and Integrated Gradients hide regions just as this test does, which favours them.",
    "The lesion is outlined automatically, and less reliably in clinical photographs. A random map's "
    "share is the lesion's share of what the model saw.",
]


def map_rows(explanation: Explanation) -> pd.DataFrame:
    """A row for each map, and one for each image's random maps."""
    names = explanation.dataset.modality_names
    rows = []
    for explained in explanation.images.select_related("image__case").prefetch_related("maps__overlay"):
        image, chance = explained.image, explained.random_curves
        about = {
            "case": image.case.key,
            "modality": names[image.modality],
            "called": explained.called,
            "probability": explained.probability,
        }
        results = [
            (each.get_method_display(), each.overlay.is_blank, each.share_inside, each.seconds, each.curves)
            for each in explained.maps.all()
        ]
        for method, is_blank, inside, seconds, curves in [
            *results,
            (RANDOM, False, explained.lesion_share, None, chance),
        ]:
            deletion, insertion = _areas(curves)
            gain = insertion - deletion + np.subtract(*_areas(chance)) if method != RANDOM else np.nan
            scores = {"deletion": deletion, "insertion": insertion, "gain": gain, "curves": curves}
            facts = {"method": method, "blank": is_blank, "share_inside": inside, "seconds": seconds}
            rows.append(about | facts | scores)
    return pd.DataFrame(rows).astype({"share_inside": float, "seconds": float})


def comparison_table(explanation: Explanation, rows: pd.DataFrame) -> Table:
    lines = []
    for (modality, method), maps in rows.groupby(["modality", "method"], sort=False):
        gains = maps["gain"].dropna()
        margin = stdtrit(len(gains) - 1, 0.975) * gains.sem()
        lines.append(
            {
                "Images": modality,
                "Method": method,
                "Maps": np.nan if method == RANDOM else len(maps),
                "Blank": np.nan if method == RANDOM else maps["blank"].sum(),
                "Compared": maps["deletion"].count(),
                "Deletion": maps["deletion"].mean(),
                "Insertion": maps["insertion"].mean(),
                "Gain": gains.mean(),
                "Gain lower": gains.mean() - margin,
                "Gain upper": gains.mean() + margin,
                "Inside lesion": maps["share_inside"].mean(),
                "Seconds": maps["seconds"].median(),
            }
        )
    frame = pd.DataFrame(lines)
    notes = [
        *NOTES,
        f"Seconds are the median for one map ({explanation.hardware}). LIME and Kernel SHAP share their "
        "work, so the two together take as long as either.",
    ]
    if explanation.dataset.is_generated:
        notes.append("These lesions are generated, and say nothing about real skin.")
    return Table(
        key="heat-map-methods",
        title="Heat-map methods compared",
        frame=frame if rows["modality"].nunique() > 1 else frame.drop(columns="Images"),
        formats=dict.fromkeys(["Maps", "Blank", "Compared"], "int")
        | {"Inside lesion": "percent", "Seconds": ".2f"},
        notes=notes,
    )


def curves_figure(rows: pd.DataFrame, file_format: str) -> bytes:
    compared = rows.dropna(subset="curves")
    modalities = list(compared["modality"].unique())
    looks = {each.label: (COLOURS[index], MARKERS[index], "-") for index, each in enumerate(METHODS.values())}
    looks[RANDOM] = (GREY, "", "--")

    def draw(figure: Figure) -> None:
        grid = figure.subplots(max(1, len(modalities)), 2, sharey=True, squeeze=False)
        for pair, modality in zip(grid, modalities, strict=False):
            for axes, test, verb in zip(pair, ("deletion", "insertion"), ("hidden", "shown"), strict=True):
                for method, maps in compared[compared["modality"] == modality].groupby("method", sort=False):
                    curve = np.mean([curves[test] for curves in maps["curves"]], axis=0)
                    colour, marker, line = looks[method]
                    shares = np.linspace(0, 100, len(curve))
                    axes.plot(shares, curve, line, color=colour, marker=marker, markersize=3, label=method)
                title = test.capitalize() + (f": {modality}" if len(modalities) > 1 else "")
                axes.set(title=title, xlabel=f"Strongest regions {verb} (% of the image)", ylim=(0, 1.02))
            pair[0].set_ylabel("Probability of the called class")
        figure.legend(*grid[0, 0].get_legend_handles_labels(), loc="outside right upper")

    return render(draw, file_format, size=(8.5, 3 * max(1, len(modalities))))


def _areas(curves: dict[str, list[float]] | None) -> tuple[float, float]:
    if curves is None:
        return np.nan, np.nan
    step = 1 / (len(curves["deletion"]) - 1)
    return np.trapezoid(curves["deletion"], dx=step), np.trapezoid(curves["insertion"], dx=step)
