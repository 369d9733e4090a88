"""Random patterns. Each is made once, larger than a picture, and every use cuts out another piece."""

import functools
from collections.abc import Callable

import numpy as np
from numpy.random import Generator
from PIL import Image, ImageDraw, ImageFilter
from scipy import fft, ndimage

WIDTH, HEIGHT = 640, 480
SHEET = 1024
Layer = np.ndarray  # float32, HEIGHT x WIDTH

Y, X = np.mgrid[-HEIGHT // 2 : HEIGHT // 2, -WIDTH // 2 : WIDTH // 2].astype(np.float32)


def ramp(values: Layer, start: float, end: float) -> Layer:
    """0 at `start`, rising smoothly to 1 at `end`, which may be the smaller."""
    t = np.clip((values - start) * (1 / (end - start)), 0, 1)
    return t * t * (3 - 2 * t)


def noise(rng: Generator, size: float) -> Layer:
    """Standard normal, with blobs about `size` pixels wide and finer detail on them."""
    return _cutter(rng)(_noise_sheet(size))


def cells(rng: Generator, size: int) -> tuple[Layer, Layer]:
    """An uneven honeycomb: the distance to the nearest wall (0 to about 1), and a shade for each cell."""
    cut = _cutter(rng)
    walls, shades = _cell_sheet(size)
    return cut(walls), cut(shades)


def softened(layer: Layer, radius: int) -> Layer:
    return ndimage.uniform_filter(layer, 2 * radius + 1)


def drawn(draw: Callable[[ImageDraw.ImageDraw], None], *, blur: float) -> Layer:
    image = Image.new("L", (WIDTH, HEIGHT))
    draw(ImageDraw.Draw(image))
    return np.asarray(image.filter(ImageFilter.BoxBlur(blur)), np.float32) * (1 / 255)


def spots(
    rng: Generator, within: Layer, count: int | np.integer, radius: float, *, blur: float = 1.2
) -> Layer:
    """Round to oval spots of uneven size and strength, placed where `within` is high."""

    def draw(pen: ImageDraw.ImageDraw) -> None:
        for x, y in places(rng, within, count):
            across, down = radius * rng.lognormal(0, 0.35) * rng.uniform(0.75, 1.25, 2)
            pen.ellipse((x - across, y - down, x + across, y + down), fill=int(rng.uniform(130, 255)))

    return drawn(draw, blur=blur)


def places(rng: Generator, within: Layer, count: int | np.integer) -> np.ndarray:
    step = 4
    weights = within[::step, ::step].astype(float) + 1e-9
    rows, columns = np.divmod(
        rng.choice(weights.size, count, p=weights.ravel() / weights.sum()), WIDTH // step
    )
    return np.column_stack([columns, rows]) * step + rng.uniform(0, step, (count, 2))


def wander(
    rng: Generator, start: np.ndarray, heading: float, steps: int, *, step: float, bend: float
) -> np.ndarray:
    """The points of a line that turns a little at every step."""
    headings = heading + np.cumsum(rng.normal(rng.normal(0, bend / 3), bend, steps))
    moves = np.column_stack([np.cos(headings), np.sin(headings)]) * step
    return np.vstack([start, start + np.cumsum(moves, axis=0)])


def _cutter(rng: Generator) -> Callable[[np.ndarray], Layer]:
    top, left = rng.integers(SHEET - HEIGHT), rng.integers(SHEET - WIDTH)
    flip = rng.choice([-1, 1])
    return lambda sheet: sheet[::flip][top : top + HEIGHT, left : left + WIDTH]


@functools.cache
def _noise_sheet(size: float) -> np.ndarray:
    white = np.random.default_rng(int(size * 10)).standard_normal((SHEET, SHEET), np.float32)
    frequency = np.hypot(fft.fftfreq(SHEET)[:, None], fft.rfftfreq(SHEET)).astype(np.float32)
    sheet = fft.irfft2(fft.rfft2(white) / (1 + (frequency * size * 2) ** 2) ** 1.5)
    return (sheet - sheet.mean()) / sheet.std()


@functools.cache
def _cell_sheet(size: int) -> tuple[np.ndarray, np.ndarray]:
    rng = np.random.default_rng(size)
    grid = np.mgrid[0:SHEET:size, 0:SHEET:size].reshape(2, -1)
    seeds = np.ones((SHEET, SHEET), bool)
    seeds[*((grid + rng.integers(0, size, grid.shape)) % SHEET)] = False
    rows, columns = ndimage.distance_transform_edt(seeds, return_distances=False, return_indices=True)
    shades = rng.random((SHEET, SHEET), np.float32)[rows, columns]
    # Bent, because straight walls look drawn.
    bend = (_noise_sheet(12) * size * 0.09).astype(int)
    down, across = np.indices(shades.shape)
    shades = shades[(down + bend) % SHEET, (across + bend.T) % SHEET]
    inside = (shades == np.roll(shades, 1, 0)) & (shades == np.roll(shades, 1, 1))
    walls = ndimage.distance_transform_edt(inside).astype(np.float32) / (size * 0.35)
    return ndimage.gaussian_filter(walls, size / 12), ndimage.gaussian_filter(shades, size / 12)
