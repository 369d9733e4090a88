"""The look of every figure, and the one way a figure becomes a file."""

import io
import threading
import warnings
from collections.abc import Callable, Iterable
from typing import Any

import matplotlib
from matplotlib.figure import Figure
from matplotlib.rcsetup import cycler

# Okabe and Ito's palette, which readers with any common colour blindness can tell apart.
COLOURS = ("#0072B2", "#E69F00", "#009E73", "#CC79A7", "#56B4E9", "#D55E00", "#F0E442", "#000000")
GREY = "#8a8f98"
MARKERS = ("o", "s", "^", "D", "v", "P", "X")
LINES = ("-", "--", "-.", ":")
HEAT = "Blues"
SIZE = (6.5, 4.0)

STYLE: Any = {
    "axes.prop_cycle": cycler(color=COLOURS),
    "axes.axisbelow": True,
    "axes.spines.right": False,
    "axes.spines.top": False,
    "axes.titlesize": 10,
    "font.size": 9,
    "grid.color": "#e4e6ea",
    "legend.frameon": False,
    "pdf.fonttype": 42,  # Journals refuse Type 3 fonts.
    "savefig.dpi": 300,
    "svg.fonttype": "none",
    "svg.hashsalt": "dermstudy",
    "text.parse_math": False,  # A class called "$5 or $10" is text.
}
UNDATED = {"svg": {"Date": None}, "pdf": {"CreationDate": None}, "png": {}}

# Matplotlib's settings are global, and the web server runs requests in threads.
_drawing = threading.Lock()


def render(draw: Callable[[Figure], None], file_format: str, *, size: tuple[float, float] = SIZE) -> bytes:
    """Call `draw` on an empty figure of `size` inches and return it as "svg", "pdf" or "png"."""
    return render_each(draw, [file_format], size=size)[file_format]


def render_each(
    draw: Callable[[Figure], None], file_formats: Iterable[str], *, size: tuple[float, float] = SIZE
) -> dict[str, bytes]:
    """Laying a figure out costs more than writing it, so that is done once for all the formats."""
    files = {}
    with _drawing, matplotlib.rc_context(STYLE), warnings.catch_warnings():
        # The bundled font lacks some scripts. An SVG's text is set by its viewer, and is not affected.
        warnings.filterwarnings("ignore", "Glyph .* missing")
        figure = Figure(figsize=size, layout="compressed")
        draw(figure)
        for file_format in file_formats:
            file = io.BytesIO()
            figure.savefig(file, format=file_format, metadata=UNDATED[file_format])
            figure.set_layout_engine(None)
            files[file_format] = file.getvalue()
    return files
