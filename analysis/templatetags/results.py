from typing import Any

from django import template

from analysis.stats.figures.chart import FIGURE_FORMATS, Chart
from analysis.stats.writers import TABLE_FORMATS

register = template.Library()
FOLDED_ABOVE = 30  # rows


@register.filter
def printed(table: Any) -> dict[str, Any]:
    """Cells as (text, is a number). A label that repeats the one above is marked, to be shown faintly."""
    headings, rows, numeric = table.printed()
    headings = [text.replace("95% CI", "95%\N{NO-BREAK SPACE}CI") for text in headings]
    labels = numeric.index(True) if True in numeric else 0
    body = [
        [
            (
                text,
                "number"
                if right
                else "again"
                if at < labels - 1 and above[: at + 1] == row[: at + 1]
                else "",
            )
            for at, (text, right) in enumerate(zip(row, numeric, strict=True))
        ]
        for above, row in zip([[""], *rows], rows, strict=False)
    ]
    return {"headings": list(zip(headings, numeric, strict=True)), "rows": body}


@register.filter
def is_chart(item: Any) -> bool:
    return isinstance(item, Chart)


@register.filter
def folded_rows(table: Any) -> int:
    """The number of rows, if there are so many that the page folds them away."""
    rows = len(table.printed()[1])
    return rows if rows > FOLDED_ABOVE else 0


@register.filter
def formats(item: Any) -> list[tuple[str, str]]:
    if isinstance(item, Chart):
        return [(ending, ending.upper()) for ending in FIGURE_FORMATS]
    return [(ending, name) for ending, (name, _) in TABLE_FORMATS.items()]


@register.filter
def image_in(chart: Chart, images: dict[str, str]) -> str:
    return images[chart.key]
