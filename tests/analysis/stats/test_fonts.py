import io

import pytest
from fontTools.fontBuilder import FontBuilder
from fontTools.pens.ttGlyphPen import TTGlyphPen
from matplotlib import font_manager
from PIL import Image

from analysis.stats.figures import style

NAEVUS = "痣"


@pytest.fixture
def installed(monkeypatch):
    paths = []
    monkeypatch.setattr(font_manager, "findSystemFonts", lambda: paths)
    monkeypatch.setattr(font_manager.fontManager, "ttflist", list(font_manager.fontManager.ttflist))
    return paths


def solid_font(path):
    """Its one character is a filled square."""
    pen = TTGlyphPen(None)
    pen.moveTo((0, 0))
    for corner in [(0, 1000), (1000, 1000), (1000, 0)]:
        pen.lineTo(corner)
    pen.closePath()
    font = FontBuilder(1000)
    font.setupGlyphOrder([".notdef", "square"])
    font.setupCharacterMap({ord(NAEVUS): "square"})
    font.setupGlyf({".notdef": TTGlyphPen(None).glyph(), "square": pen.glyph()})
    font.setupHorizontalMetrics({".notdef": (1000, 0), "square": (1000, 0)})
    font.setupHorizontalHeader(ascent=1000, descent=0)
    font.setupNameTable({"familyName": "Solid", "styleName": "Regular", "psName": "Solid"})
    font.setupOS2()
    font.setupPost()
    font.save(path)
    return str(path)


def drawn():
    return style.render_each(
        lambda figure: figure.text(0, 0, NAEVUS, size=72), ["svg", "pdf", "png"], size=(4, 3)
    )


def pixels(png):
    return {colour: count for count, colour in Image.open(io.BytesIO(png)).convert("RGB").getcolors(100_000)}


def test_an_installed_font_draws_what_matplotlibs_own_lacks(installed, tmp_path):
    (tmp_path / "damaged.ttf").write_text("no font")
    installed += [solid_font(tmp_path / "solid.ttf"), str(tmp_path / "damaged.ttf")]
    files = drawn()
    assert pixels(files["png"])[0, 0, 0] == pytest.approx(300 * 300, rel=0.02)  # An inch square.
    assert b"Solid" in files["pdf"]


def test_without_such_a_font_the_picture_says_so_and_the_svg_is_whole(installed):
    files = drawn()
    assert (213, 94, 0) in pixels(files["png"])
    assert NAEVUS in files["svg"].decode() and "no font" not in files["svg"].decode()
