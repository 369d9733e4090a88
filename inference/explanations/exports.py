"""An explanation as files. The pages offer the same ones that the command writes."""

import io
from pathlib import Path

from django.utils.text import slugify

from analysis.stats.writers import TABLE_FORMATS, write_tables
from analysis.stats.writers.delimited import csv_chunks
from inference.explanations.models import Explanation, HeatMap

REPORT_FILES = (*(f"comparison.{ending}" for ending in TABLE_FORMATS), "maps.csv", "curves.svg", "curves.pdf")


def report_file(explanation: Explanation, name: str) -> bytes:
    from inference.explanations.comparison import RANDOM, comparison_table, curves_figure, map_rows

    stem, ending = name.split(".")
    rows = map_rows(explanation)
    if stem == "comparison":
        return write_tables([comparison_table(explanation, rows)], ending)
    if stem == "curves":
        return curves_figure(rows, ending)
    maps = rows[rows["method"] != RANDOM].drop(columns="curves").astype(object)
    return b"".join(csv_chunks([maps.columns, *maps.where(maps.notna(), None).itertuples(index=False)]))


def picture(heat_map: HeatMap) -> bytes:
    """A PNG of the image that readers see, under the map."""
    from PIL import Image

    with (
        Image.open(heat_map.explained.image.screen.path) as image,
        Image.open(heat_map.overlay.file.path) as top,
    ):
        layer = top.resize(image.size, Image.Resampling.BILINEAR)
        blended = Image.alpha_composite(image.convert("RGBA"), layer).convert("RGB")
    file = io.BytesIO()
    blended.save(file, "PNG", compress_level=3)
    return file.getvalue()


def picture_name(heat_map: HeatMap) -> str:
    image = heat_map.explained.image
    case = image.case.key
    if slugify(case) != case.lower() or len(case) > 80:  # Two such ids could otherwise share a name.
        case = f"{slugify(case)[:80]}-{image.case_id}"
    return f"{case}_{slugify(image.modality)}_{heat_map.method}.png"


def write_folder(explanation: Explanation, folder: Path) -> None:
    for name in ("comparison.csv", "maps.csv", "curves.svg"):
        (folder / name).write_bytes(report_file(explanation, name))
    for heat_map in explanation.maps.select_related("explained__image__case", "overlay").iterator():
        (folder / picture_name(heat_map)).write_bytes(picture(heat_map))
