"""The six probes of DeGrave et al. (2023) and their steps. No torch here, so that pages can use it."""

from collections.abc import Mapping, Sequence
from colorsys import rgb_to_hsv
from dataclasses import dataclass


@dataclass(frozen=True)
class Probe:
    key: str
    name: str
    steps: tuple[float, ...]
    unit: str = ""
    step_name: str = ""

    @property
    def is_cast(self) -> bool:
        """Its steps are hues in degrees, and none leaves the image as it was."""
        return self.steps == HUES


def _either_way(reach: float) -> tuple[float, ...]:
    return tuple(reach * step / 8 for step in range(-8, 9))


HUES = tuple(360 * step / 32 for step in range(32))
PROBES = (
    Probe("exposure", "Exposure", _either_way(2), "n, in linear RGB × 2ⁿ", "RGB × {factor:.2f}"),
    Probe("lightness", "CIELUV lightness", _either_way(15), "Added to L*", "L* {step:+.1f}"),
    Probe("jzazbz", "Jzazbz lightness", _either_way(1), "n, in Jz × 2ⁿ", "Jz × {factor:.2f}"),
    Probe("cieluv", "CIELUV cast", HUES),
    Probe("cielab", "CIELAB cast", HUES),
    Probe("cat16", "CAT16 cast", HUES),
)
HUE_NAMES = [
    "red",
    "orange",
    "yellow",
    "lime",
    "green",
    "mint",
    "cyan",
    "azure",
    "blue",
    "violet",
    "magenta",
    "pink",
]


def columns_of(probe: Probe) -> slice:
    """Where its steps lie among an image's scores. Column 0 is the unaltered image."""
    start = 1 + sum(len(earlier.steps) for earlier in PROBES[: PROBES.index(probe)])
    return slice(start, start + len(probe.steps))


COLUMNS = columns_of(PROBES[-1]).stop


def hue_of(tint: Sequence[float]) -> float:
    """In degrees on the familiar wheel: red is 0, green 120 and blue 240."""
    return 360 * rgb_to_hsv(*tint)[0]


def step_names(tints: Mapping[str, Sequence[Sequence[float]]]) -> list[str]:
    """For every column. A cast is named by the tint that it gives, never by its own hue."""
    names = ["Original"]
    for probe in PROBES:
        if probe.is_cast:
            names += [HUE_NAMES[round(hue_of(tint) / 30) % 12].capitalize() for tint in tints[probe.key]]
        else:
            names += [probe.step_name.format(step=s, factor=2**s) if s else "Original" for s in probe.steps]
    return names
