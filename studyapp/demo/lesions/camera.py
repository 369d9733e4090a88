"""One lesion's tissue as a dermatoscope and as a camera see it."""

from dataclasses import dataclass, fields

import numpy as np
from numpy.random import Generator
from PIL import Image, ImageDraw

from studyapp.demo.lesions.textures import (
    HEIGHT,
    WIDTH,
    Layer,
    X,
    Y,
    cells,
    drawn,
    noise,
    ramp,
    softened,
    spots,
    wander,
)
from studyapp.demo.lesions.tissue import Tissue

# Fitzpatrick types I to VI.
SKIN_COLOURS = np.array(
    [(236, 203, 192), (229, 190, 170), (216, 172, 144), (192, 144, 112), (156, 109, 80), (112, 76, 58)]
)
# How much of red, green and blue each layer takes away.
ABSORPTION = {
    "melanin": (0.62, 0.94, 1.16),
    "deep_melanin": (0.85, 0.62, 0.4),
    "blood": (0.13, 0.74, 0.54),
    "keratin": (0.03, 0.14, 0.62),
}
VEIL_COLOUR = (226, 222, 228)
HAIR_COLOUR = (48, 36, 30)
STRAY_LIGHT = 15
FROM_MIDDLE = np.hypot(X, Y) / (WIDTH / 2)
EVERYWHERE = np.ones_like(X)


@dataclass(frozen=True, kw_only=True)
class Skin:
    fitzpatrick: int
    sun_damage: float  # 0 to 1
    hairs: int


def dermoscopy(rng: Generator, tissue: Tissue, skin: Skin) -> Image.Image:
    faint_network = ramp(cells(rng, 11)[0], 0.7, 0.1) * ramp(noise(rng, 30), -1, 2)
    melanin = (0.012 + 0.03 * skin.sun_damage) * noise(rng, 30) + 0.014 * noise(rng, 3)
    melanin += faint_network * (0.02 + 0.018 * skin.fitzpatrick) - 0.12 * spots(
        rng, EVERYWHERE, 40, 4, blur=3
    )
    capillaries = ramp(np.abs(noise(rng, 30)), 0.16, 0) * ramp(noise(rng, 60), 0, 2)
    blood = 0.025 * noise(rng, 60) + 0.014 * noise(rng, 6) + 0.03 + 0.14 * skin.sun_damage * capillaries

    light = (1 - rng.uniform(0.05, 0.2) * FROM_MIDDLE**2) * (1 + 0.009 * noise(rng, 1))
    if rng.random() < 0.3:
        light *= 0.06 + 0.94 * ramp(FROM_MIDDLE, 1.2, 1.04)  # the rim of the contact plate
    bubbles = drawn(lambda pen: _bubbles(rng, pen), blur=0.8)
    hair = _hair(rng, skin.hairs, length=45, width=2)
    # The lamp makes dark skin look lighter than it does in a room.
    colour = 0.8 * SKIN_COLOURS[skin.fitzpatrick - 1] + 0.2 * np.array([228, 196, 190])
    return _develop(rng, tissue, colour, melanin=melanin, blood=blood, light=light, shine=bubbles, hair=hair)


def close_up(rng: Generator, tissue: Tissue, skin: Skin) -> Image.Image:
    tissue = _from_further_away(tissue, scale=rng.uniform(0.36, 0.5), shift=rng.integers(-35, 35, 2))
    freckles = spots(rng, EVERYWHERE, int(4 + 45 * skin.sun_damage), 3.5, blur=3) * (1 + 0.3 * noise(rng, 3))
    pores = spots(rng, EVERYWHERE, 160, 1.3, blur=1.3)
    melanin = (0.014 + 0.03 * skin.sun_damage) * noise(rng, 12) + 0.015 * noise(rng, 60)
    melanin += 0.24 * freckles + 0.1 * pores
    blood = 0.028 * noise(rng, 30) + 0.02 * noise(rng, 6) + 0.04

    angle = rng.uniform(0, np.pi)
    cos, sin = float(np.cos(angle)), float(np.sin(angle))
    creases = np.sin((X * sin + Y * cos) * 0.55 + 2.2 * noise(rng, 30)) * ramp(noise(rng, 60), -1, 2)
    relief = 0.3 * ramp(cells(rng, 7)[0], 0, 0.7) + 0.16 * creases + 0.2 * noise(rng, 3) - 0.5 * pores
    down, across = np.gradient(relief * (1 - 0.5 * np.minimum(tissue.height, 1)) + 17 * tissue.height)
    facing = down * sin + across * cos  # lit from above
    glancing = X * (cos / WIDTH) + Y * (sin / WIDTH)
    light = (1 - 0.22 * glancing - rng.uniform(0.04, 0.16) * FROM_MIDDLE**2) * (1 + 0.24 * np.tanh(facing))
    sheen = ramp(noise(rng, 90) - 3 * glancing, -1.5, 2.5) * ramp(facing, 0, 0.35) * 0.2
    gloss = ramp(facing + 0.07 * noise(rng, 3), 0.22, 0.75) * ramp(tissue.height, 0.45, 0.95) * 0.5
    hair = _hair(rng, 5 * skin.hairs, length=14, width=1) * 0.75
    colour = SKIN_COLOURS[skin.fitzpatrick - 1] * 0.95
    return _develop(
        rng, tissue, colour, melanin=melanin, blood=blood, light=light, shine=sheen + gloss, hair=hair
    )


def _develop(
    rng: Generator,
    tissue: Tissue,
    skin_colour: np.ndarray,
    *,
    melanin: Layer,
    blood: Layer,
    light: Layer,
    shine: Layer,
    hair: Layer,
) -> Image.Image:
    """`melanin` and `blood` are the surrounding skin's own."""
    layers = [tissue.melanin + melanin, tissue.deep_melanin, tissue.blood + blood, tissue.keratin]
    densities = np.tensordot(-np.array(list(ABSORPTION.values()), np.float32).T, np.stack(layers), 1)
    white_balance = (1 + rng.normal(0, 0.02) * np.array([1, 0, -1])) * rng.uniform(0.96, 1.04)
    channels = []
    for channel, density in enumerate(densities):
        value = np.exp(density) * float(skin_colour[channel] - STRAY_LIGHT) + STRAY_LIGHT
        value += (VEIL_COLOUR[channel] - value) * tissue.veil
        value += (HAIR_COLOUR[channel] - value) * hair
        value *= light * float(white_balance[channel])
        value += (250 - value) * shine
        channels.append(Image.fromarray(np.clip(value, 0, 255).astype(np.uint8)))
    return Image.merge("RGB", channels)


def _from_further_away(tissue: Tissue, *, scale: float, shift: np.ndarray) -> Tissue:
    width, height = int(WIDTH * scale), int(HEIGHT * scale)
    left, top = (WIDTH - width) // 2 + shift[0], (HEIGHT - height) // 2 + shift[1]
    fade = ramp(np.maximum(np.abs(X) / (WIDTH / 2), np.abs(Y) / (HEIGHT / 2)), 1, 0.85)
    small = Tissue()
    for layer in fields(Tissue):
        resized = Image.fromarray(getattr(tissue, layer.name) * fade).resize(
            (width, height), Image.Resampling.BILINEAR
        )
        # Without the dermatoscope's oil, the surface scatters light and hides the fine pattern.
        blurred = softened(np.asarray(resized), 0 if layer.name == "height" else 1)
        getattr(small, layer.name)[top : top + height, left : left + width] = blurred
    return small


def _hair(rng: Generator, count: int, *, length: int, width: int) -> Layer:
    heading = rng.uniform(0, 2 * np.pi)

    def draw(pen: ImageDraw.ImageDraw) -> None:
        for root in rng.uniform((0, 0), (WIDTH, HEIGHT), (count, 2)):
            steps = int(length * rng.uniform(0.5, 1.2))
            path = wander(rng, root, heading + rng.normal(0, 0.5), steps, step=8, bend=0.06)
            strength = rng.uniform(110, 235)
            for at in range(steps):  # fading towards the tip
                fill = int(strength * (1 - (at / steps) ** 2))
                pen.line(path[at : at + 2].ravel().tolist(), fill=fill, width=width)

    return drawn(draw, blur=0.4 * width)


def _bubbles(rng: Generator, pen: ImageDraw.ImageDraw) -> None:
    for x, y in rng.uniform((0, 0), (WIDTH, HEIGHT), (rng.choice([0, 0, 3, 9]), 2)):
        radius = rng.uniform(2, 7)
        pen.ellipse((x - radius, y - radius, x + radius, y + radius), fill=25, outline=150)
