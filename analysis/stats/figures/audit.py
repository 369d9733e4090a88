"""How an audit's charts are drawn."""

import math
import textwrap
from typing import Any

from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from PIL import Image, ImageOps

from analysis.stats.figures.style import COLOURS, GREY, WIDTH, Item, wrap
from analysis.stats.tables import format_value

FULL_BUBBLE = 21  # Points across, for an attribute that is in every pair.
# Dark, light and empty, so that the sides stay apart in print without colour.
LOOKS: dict[str, dict[str, Any]] = {
    "malignant": {"color": COLOURS[5], "markeredgecolor": COLOURS[5]},
    "benign": {"color": COLOURS[4], "markeredgecolor": "#003a5c"},
    "neither": {"color": "white", "markeredgecolor": GREY},
}
EXAMPLE = (320, 240)  # Pixels: each is embedded in the SVG, without loss.


def bubbles(
    figure: Figure, *, rows: list[str], columns: list[str], cells: list[Item], sides: list[str]
) -> None:
    """Cells of {row, column, size, side}. A bubble's area is in proportion to its size."""
    crowded = len(columns) > 5
    figure.set_size_inches(max(WIDTH, 3 + 0.36 * len(columns)), 1.75 + crowded * 0.8 + 0.32 * len(rows))
    axes = figure.subplots()
    for cell in cells:
        axes.add_artist(_bubble(cell["size"], cell["side"], [cell["column"]], [cell["row"]])).set_in_layout(
            False
        )
        if not crowded:
            text = format_value(cell["size"], ".0%") if cell["size"] >= 0.005 else "<1%"
            place = (cell["column"], cell["row"])
            axes.annotate(
                text, place, (13, 0), textcoords="offset points", va="center", fontsize=7, in_layout=False
            )
    axes.set_yticks(range(len(rows)), [wrap(row, 34, 2) for row in rows], fontsize=8)
    slant: Item = {"rotation": 45, "ha": "left", "rotation_mode": "anchor"} if crowded else {}
    width = 30 if crowded else 70 // len(columns)
    axes.set_xticks(range(len(columns)), [wrap(name, width) for name in columns], fontsize=8, **slant)
    axes.set(xlim=(-0.5, len(columns) - 0.4), ylim=(len(rows) - 0.4, -0.6))
    axes.tick_params(length=0, labeltop=True, labelbottom=False)
    axes.spines[:].set_visible(False)
    axes.grid()

    names = {
        "malignant": f"Stronger in {sides[1]}",
        "benign": f"Stronger in {sides[0]}",
        "neither": "Neither side",
    }
    colours = [(_bubble(0.25, side), name) for side, name in names.items()]
    sizes = [(_bubble(size, "neither"), f"{size:.0%} of pairs") for size in (0.1, 0.5, 1)]
    handles, labels = zip(
        *(key for column in zip(colours, sizes, strict=True) for key in column), strict=True
    )
    figure.legend(
        handles, labels, loc="outside lower center", ncols=3, labelspacing=1.4, borderpad=1, fontsize=8
    )


def pairs(figure: Figure, *, rows: list[Item], sides: list[str]) -> None:
    """Rows of {title, pairs: [{files, caption}]}, where the benign member's file comes first."""
    figure.set_size_inches(WIDTH, 0.3 + 1.85 * len(rows))
    grid = figure.subplots(len(rows), max(2, *(len(row["pairs"]) for row in rows)), squeeze=False)
    for row, cells in zip(rows, grid, strict=True):
        cells[0].set_title(textwrap.shorten(row["title"], 100), loc="left", fontsize=9)
        for axes, pair in zip(cells, row["pairs"], strict=False):
            both = Image.new("RGB", (2 * EXAMPLE[0] + 4, EXAMPLE[1]), "white")
            for left, file in zip((0, EXAMPLE[0] + 4), pair["files"], strict=True):
                with Image.open(file) as image:
                    both.paste(ImageOps.pad(image, EXAMPLE, color="white"), (left, 0))
            axes.imshow(both, interpolation="none")
            axes.set_xticks(
                [both.width / 4, both.width * 3 / 4], [side.capitalize() for side in sides], fontsize=8
            )
            axes.set_xlabel(pair["caption"], fontsize=7, color="#555555", labelpad=1)
            axes.set_yticks([])
            axes.tick_params(length=0)
            axes.spines[:].set_visible(False)
        for spare in cells[len(row["pairs"]) :]:
            spare.set_axis_off()


def _bubble(size: float, side: str, across: Any = (), down: Any = ()) -> Line2D:
    diameter = FULL_BUBBLE * math.sqrt(size)
    return Line2D(
        across, down, marker="o", ls="none", markersize=diameter, markeredgewidth=0.8, **LOOKS[side]
    )
