"""The look of every figure, and the one way a figure becomes a file."""

import io
import textwrap
import threading
import warnings
from collections.abc import Callable, Collection
from typing import Any

import matplotlib
from matplotlib.figure import Figure
from matplotlib.rcsetup import cycler
from matplotlib.text import Text

from analysis.stats.figures import fonts

# Okabe and Ito's palette, which readers with any common colour blindness can tell apart.
COLOURS = ("#0072B2", "#E69F00", "#009E73", "#CC79A7", "#56B4E9", "#D55E00", "#F0E442", "#000000")
GREY = "#8a8f98"
MARKERS = ("o", "s", "^", "D", "v", "P", "X")
LINES = ("-", "--", "-.", ":")
HEAT = "Blues"
SIZE = (6.5, 4.0)
WIDTH = 6.8  # Inches: a journal's two columns.

Item = dict[str, Any]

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
NO_FONT = "The server has no font for some of this text.\nDownload the SVG, or have a font installed."

# Matplotlib's settings are global, and the web server runs requests in threads.
_drawing = threading.Lock()


def wrap(text: str, width: int, lines: int = 3) -> str:
    """A word is broken only where the text could not fit otherwise."""
    return textwrap.fill(
        text, width, max_lines=lines, placeholder="…", break_long_words=len(text) > lines * width
    )


def render(draw: Callable[[Figure], None], file_format: str, *, size: tuple[float, float] = SIZE) -> bytes:
    """Call `draw` on an empty figure of `size` inches and return it as "svg", "pdf" or "png"."""
    return render_each(draw, [file_format], size=size)[file_format]


def render_each(
    draw: Callable[[Figure], None], file_formats: Collection[str], *, size: tuple[float, float] = SIZE
) -> dict[str, bytes]:
    with _drawing, matplotlib.rc_context(STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        figure, files = _files(draw, file_formats, size)
        # Only now is all the text known: an axis makes its labels as it is drawn.
        if lacking := fonts.lacking("".join(text.get_text() for text in figure.findobj(Text))):
            settings, undrawable = fonts.fallback(lacking)
            with matplotlib.rc_context(settings):
                _, files = _files(draw, file_formats, size, NO_FONT * bool(undrawable))
    return files


def _files(
    draw: Callable[[Figure], None],
    file_formats: Collection[str],
    size: tuple[float, float],
    warning: str = "",
) -> tuple[Figure, dict[str, bytes]]:
    """Laying a figure out costs more than writing it, so that is done once for all the formats."""
    figure, files = Figure(figsize=size, layout="compressed"), {}
    draw(figure)
    note = figure.text(0.5, 0.5, warning, ha="center", color=COLOURS[5], backgroundcolor="white")
    for file_format in file_formats:
        note.set_visible(bool(warning) and file_format != "svg")  # An SVG's text is set by its viewer.
        file = io.BytesIO()
        figure.savefig(file, format=file_format, metadata=UNDATED[file_format])
        figure.set_layout_engine(None)
        files[file_format] = file.getvalue()
    return figure, files
