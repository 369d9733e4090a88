"""The look of every figure, and the one way a figure becomes a file."""

import io
import threading
import warnings
from collections.abc import Callable

import matplotlib
from matplotlib.figure import Figure

# Okabe and Ito's palette, which readers with any common colour blindness can tell apart.
COLOURS = ("#0072B2", "#E69F00", "#009E73", "#CC79A7", "#56B4E9", "#D55E00", "#F0E442", "#000000")
GREY = "#8a8f98"
MARKERS = ("o", "s", "^", "D", "v", "P", "X")
LINES = ("-", "--", "-.", ":")
HEAT = "Blues"

STYLE = {
    "axes.prop_cycle": matplotlib.cycler(color=COLOURS),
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


def render(
    draw: Callable[[Figure], None], file_format: str, *, size: tuple[float, float] = (6.5, 4)
) -> bytes:
    """Call `draw` on an empty figure of `size` inches and return it as "svg", "pdf" or "png"."""
    with _drawing, matplotlib.rc_context(STYLE), warnings.catch_warnings():
        if file_format == "svg":  # Its text is set by the viewer, whose fonts cover more scripts.
            warnings.filterwarnings("ignore", "Glyph .* missing")
        figure = Figure(figsize=size, layout="constrained")
        draw(figure)
        file = io.BytesIO()
        figure.savefig(file, format=file_format, metadata=UNDATED[file_format])
        return file.getvalue()
