"""A figure as plain data, so that a report can be stored and drawn later in any format."""

import textwrap
from collections.abc import Collection
from dataclasses import dataclass, field, replace
from typing import Any

FIGURE_FORMATS = {"svg": "image/svg+xml", "pdf": "application/pdf", "png": "image/png"}


@dataclass(frozen=True)
class Chart:
    """`kind` names a function in `drawing`, and `data` holds its arguments as lists, numbers and text.

    `caption` goes beside the figure; `stamps` are printed inside it, so that they travel with the file.
    """

    key: str
    title: str
    kind: str
    data: dict[str, Any]
    caption: str = ""
    stamps: list[str] = field(default_factory=list)

    def stamped(self, *stamps: str) -> "Chart":
        return replace(self, stamps=[*self.stamps, *stamps])

    def render(self, file_format: str) -> bytes:
        return self.render_each([file_format])[file_format]

    def render_each(self, file_formats: Collection[str] = FIGURE_FORMATS) -> dict[str, bytes]:
        from analysis.stats.figures import drawing, style

        def draw(figure: Any) -> None:
            drawing.KINDS[self.kind](figure, **self.data)
            if self.stamps:
                figure.suptitle(
                    textwrap.fill(" ".join(self.stamps), 115), x=0.01, ha="left", fontsize=8, color="#555555"
                )

        return style.render_each(draw, file_formats)
