from collections.abc import Mapping, Sequence

from analysis.stats.effects import Effect
from analysis.stats.figures.chart import Chart


def forest_chart(
    key: str, title: str, labels: Sequence[str], series: Mapping[str, Sequence[Effect | None]], **look: object
) -> Chart | None:
    if not any(effect and effect.lower is not None for effects in series.values() for effect in effects):
        return None
    drawn = [
        {"name": name}
        | {
            part: [getattr(effect, field, None) for effect in effects]
            for part, field in [("values", "value"), ("lower", "lower"), ("upper", "upper")]
        }
        for name, effects in series.items()
    ]
    data = {"labels": list(labels), "series": drawn, **look}
    return Chart(
        key, title, "forest", data, "Lines are 95% intervals, not adjusted for multiple comparisons."
    )
