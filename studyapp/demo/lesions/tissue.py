"""What each diagnosis is made of. The features are the textbook's, and look-alikes share some."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np
from numpy.random import Generator
from PIL import ImageDraw

from studyapp.demo.lesions.textures import (
    Layer,
    X,
    Y,
    cells,
    drawn,
    noise,
    places,
    ramp,
    softened,
    spots,
    wander,
)


def _nothing() -> Layer:
    return np.zeros_like(X)


@dataclass(kw_only=True)
class Tissue:
    melanin: Layer = field(default_factory=_nothing)  # near the surface: tan to black
    deep_melanin: Layer = field(default_factory=_nothing)  # in the dermis: blue-grey
    blood: Layer = field(default_factory=_nothing)
    keratin: Layer = field(default_factory=_nothing)  # yellow
    veil: Layer = field(default_factory=_nothing)  # white, over the rest: 0 to 1
    height: Layer = field(default_factory=_nothing)


def outline(rng: Generator, *, radius: float, irregularity: float) -> Layer:
    """0 at the middle of the lesion and 1 at its edge."""
    angle, stretch = rng.uniform(0, np.pi), rng.uniform(1.02, 1.14) + irregularity * rng.uniform(0, 1)
    cos, sin = float(np.cos(angle)), float(np.sin(angle))
    x, y = X - rng.normal(0, 14), Y - rng.normal(0, 8)
    along, across = (x * cos + y * sin) / (radius * stretch), (y * cos - x * sin) * (stretch / radius)
    lobes = irregularity * (noise(rng, 90) + 0.3 * noise(rng, 30)) + 0.016 * noise(rng, 12)
    return np.sqrt(along * along + across * across) * (1 + np.clip(lobes, -0.4, 0.6))


def melanocytic(rng: Generator, atypia: float) -> Tissue:
    """From a banal naevus at 0 to a florid melanoma at 1."""
    reach = outline(rng, radius=rng.uniform(105, 150) + 40 * atypia, irregularity=0.035 + 0.15 * atypia)
    angle = rng.uniform(0, 2 * np.pi)
    side = np.tanh((X * float(np.cos(angle)) + Y * float(np.sin(angle))) / 130 + 0.5 * noise(rng, 60))
    body = ramp(reach + 0.05 * noise(rng, 6), 1.1, 0.72 + 0.2 * atypia)
    core = ramp(reach + 0.08 * noise(rng, 30), 0.85, 0.1)
    depth = rng.uniform(0.55, 1.0) + 0.25 * atypia
    uneven = np.exp(0.13 * noise(rng, 12) + (0.08 + 0.22 * atypia) * noise(rng, 30) + 0.5 * atypia * side)

    if rng.random() < 0.7 + atypia:
        lines = ramp(cells(rng, 11)[0] + 0.1 * noise(rng, 6), 0.62, 0.12)
        coarse = ramp(cells(rng, 17)[0] + 0.12 * noise(rng, 6), 0.65, 0.15)
        lines += (coarse - lines) * ramp(side, 0, 0.6) * min(1, 1.5 * atypia)
        pattern = 1 + (lines - 0.5) * ramp(noise(rng, 30) + 2 * (reach - 0.4), -1.6, 0.9) * 0.62
    else:
        walls, shades = cells(rng, 17)
        pattern = 0.75 + ramp(walls, 0.2, 0.75) * shades * 0.9
    melanin = depth * (body + rng.uniform(0.2, 0.9) * (1 - atypia) * core) * uneven * pattern
    melanin += 0.12 * ramp(reach, 1.35, 0.9)
    melanin += 0.8 * spots(rng, body * ramp(side, -0.5, 1), int(6 + 45 * atypia), 2.4)
    tissue = Tissue(melanin=melanin, blood=0.14 * body, height=ramp(reach, 1.1, 0.2) * rng.uniform(0.1, 0.6))

    if (severity := (atypia - 0.4) / 0.6) > 0:
        inner = ramp(reach, 1, 0.7)
        blotch = ramp(side + 0.35 * noise(rng, 30), 0.1, 1.1) * inner
        veil = (
            ramp(noise(rng, 60) + 0.25 * noise(rng, 6) + side, 0.1, 1.7) * ramp(reach, 0.85, 0.4) * severity
        )
        regression = ramp(noise(rng, 60) + 0.2 * noise(rng, 6) - side, 0.7, 1.9) * inner * severity
        tissue.melanin = (melanin + 1.3 * severity * blotch) * (1 - 0.85 * regression) * (1 - 0.6 * veil)
        tissue.deep_melanin = 1.3 * veil + 0.35 * regression * ramp(noise(rng, 3), 0, 1.6)
        tissue.veil = 0.26 * veil
        tissue.blood += 0.3 * regression + 0.16 * severity * ramp(reach, 1.4, 0.8)
        tissue.height += 0.4 * blotch
    return tissue


def basal_cell_carcinoma(rng: Generator) -> Tissue:
    reach = outline(rng, radius=rng.uniform(125, 180), irregularity=0.08)
    body, inner = ramp(reach, 1.1, 0.8), ramp(reach, 0.85, 0.5)

    def vessels(pen: ImageDraw.ImageDraw) -> None:
        def branch(start: np.ndarray, heading: float, width: int) -> None:
            path = wander(rng, start, heading, 5 + 5 * width, step=5, bend=0.22)
            pen.line(path.ravel().tolist(), fill=110 + 35 * width, width=width)
            if width > 1:
                for fork, turn in ((rng.integers(3, len(path)), 0.9), (len(path) - 1, 0.3)):
                    across, down = path[fork] - path[fork - 1]
                    branch(path[fork], np.arctan2(down, across) + rng.choice([-turn, turn]), width - 1)

        for x, y in places(rng, body * ramp(reach, 0.7, 0.95), rng.integers(5, 11)):
            inwards = np.arctan2(X.shape[0] / 2 - y, X.shape[1] / 2 - x)
            branch(np.array([x, y]), inwards + rng.normal(0, 0.5), int(rng.integers(2, 5)))

    is_pigmented = rng.random() < 0.6
    nests = spots(rng, inner * ramp(noise(rng, 60), 0, 1), rng.integers(6, 22) * is_pigmented, 10, blur=7)
    nests = ramp(nests * (1 + 0.2 * noise(rng, 6)), 0, 1.1) + 0.6 * spots(
        rng, inner, 25 * is_pigmented, 2, blur=2
    )
    erosion = spots(rng, ramp(reach, 0.5, 0.2), rng.integers(0, 4), 17, blur=9)
    erosion = ramp(erosion * (1 + 0.35 * noise(rng, 6)), 0.25, 0.7)
    flush = ramp(reach, 1.45, 0.85) * (0.3 + 0.07 * noise(rng, 30) + 0.035 * noise(rng, 6))
    in_focus = ramp(noise(rng, 30), -2, 0.6) * ramp(reach, 1.3, 1)
    return Tissue(
        melanin=0.45 * nests
        + 0.5 * erosion
        + body * (0.25 * is_pigmented * ramp(noise(rng, 30), 0, 2) - 0.1),
        deep_melanin=0.75 * nests,
        blood=flush + 0.95 * drawn(vessels, blur=1.2) * in_focus + 1.1 * erosion,
        keratin=0.4 * erosion,
        veil=inner * (1 - erosion) * (0.06 + 0.22 * ramp(noise(rng, 30) + 0.5 * noise(rng, 6), -0.3, 2)),
        height=ramp(reach, 1.1, 0.45) * (1 + 0.08 * noise(rng, 30)) - 0.25 * erosion,
    )


def seborrhoeic_keratosis(rng: Generator) -> Tissue:
    reach = outline(rng, radius=rng.uniform(130, 185), irregularity=rng.uniform(0.04, 0.1))
    body, inner = ramp(reach, 1.03, 0.94), ramp(reach, 0.92, 0.7)
    folds = noise(rng, 30) + 0.25 * noise(rng, 12)
    fissures = (
        softened(ramp(np.abs(np.sin(folds * 2)), 0.7, 0), 2)
        * ramp(noise(rng, 60), -2, 1)
        * rng.uniform(0.3, 1.4)
    )
    walls, shades = cells(rng, 17)
    plugs = ramp(spots(rng, inner, rng.integers(10, 45), 4.5, blur=2) * (1 + 0.2 * noise(rng, 3)), 0.1, 0.8)
    cysts = spots(rng, inner, rng.integers(4, 26), 2.8, blur=2.2)
    depth = rng.uniform(0.45, 1.15)
    mottle = np.exp(0.16 * noise(rng, 60) + 0.09 * noise(rng, 6)) + 0.2 * (shades - walls)
    return Tissue(
        melanin=body * (depth * mottle + 0.6 * fissures) + 0.85 * plugs,
        deep_melanin=inner * depth * rng.uniform(0.05, 0.3),
        blood=0.08 * ramp(reach, 1.3, 1),
        keratin=body * rng.uniform(0.12, 0.4) + 0.3 * plugs,
        veil=0.05 * body * (1 - plugs) + 0.6 * cysts,
        height=ramp(reach, 1.08, 0.85) * (0.5 + 0.03 * noise(rng, 12) - 0.07 * fissures) - 0.07 * plugs,
    )


def angioma(rng: Generator) -> Tissue:
    reach = outline(rng, radius=rng.uniform(85, 140), irregularity=0.06)
    walls, shades = (softened(layer, 4) for layer in cells(rng, int(rng.choice([26, 38]))))
    body = ramp(reach + 0.16 * (0.5 - walls), 1.1, 0.84)
    lacunae = ramp(walls + 0.07 * noise(rng, 12) + 0.14 * noise(rng, 30), 0.1, 0.8) * body
    clotted = ramp(noise(rng, 60) + shades, 1.2, 2.2) * rng.uniform(0, 1.3)
    return Tissue(
        melanin=0.2 * body + 0.6 * lacunae * clotted,
        deep_melanin=body * rng.uniform(0.03, 0.45) * (0.5 + shades) + lacunae * clotted,
        blood=body * (0.7 + 0.1 * noise(rng, 12))
        + lacunae * (0.2 + 0.9 * shades)
        + 0.16 * ramp(reach, 1.45, 0.9),
        veil=body * (1.1 - lacunae) * (0.03 + 0.16 * ramp(noise(rng, 30), -1, 1.5)),
        height=ramp(reach, 1.1, 0.25) + 0.04 * lacunae,
    )


GROWERS: dict[str, Callable[[Generator], Tissue]] = {
    "Melanoma": lambda rng: melanocytic(rng, rng.uniform(0.42, 1)),
    "Naevus": lambda rng: melanocytic(rng, rng.beta(1.2, 2.2) * 0.65),
    "Basal cell carcinoma": basal_cell_carcinoma,
    "Seborrhoeic keratosis": seborrhoeic_keratosis,
    "Angioma": angioma,
}
