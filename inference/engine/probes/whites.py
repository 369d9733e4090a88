"""The colour casts that are one matrix: each takes a tinted light away, and puts daylight in its place."""

import numpy as np

D65 = np.array([0.3127, 0.3290, 1 - 0.3127 - 0.3290]) / 0.3290
CAT16 = np.array(
    [[0.401288, 0.650173, -0.051461], [-0.250268, 1.204414, 0.045854], [-0.002079, 0.048952, 0.953127]]
)
CIELAB_CHROMA = 20
CAM16_CHROMA = 30
ADAPTING_LUMINANCE = 300  # cd/m²; the background is as light as the white, in an average surround


def cielab_adaptation(hue: float) -> np.ndarray:
    """XYZ to XYZ: into CIELAB under the white at L* 100 and this hue, and out again under D65."""
    a, b = CIELAB_CHROMA * np.cos(np.radians(hue)), CIELAB_CHROMA * np.sin(np.radians(hue))
    return np.diag(np.array([1 + a / 500, 1, 1 - b / 200]) ** -3)


def cat16_adaptation(hue: float) -> np.ndarray:
    """XYZ to XYZ: full adaptation from the CAM16 white of this hue to D65."""
    white = _cam16_white(np.radians(hue))
    return np.linalg.inv(CAT16) @ np.diag(white[1] * (CAT16 @ D65) / (CAT16 @ white)) @ CAT16


def _cam16_white(hue: float) -> np.ndarray:
    """The inverse of CAM16 at J = 100, where the achromatic response is the reference white's own."""
    degree = 1 - np.exp(-(ADAPTING_LUMINANCE + 42) / 92) / 3.6
    gains = degree / (CAT16 @ D65) + 1 - degree
    k4 = (5 * ADAPTING_LUMINANCE + 1) ** -4.0
    level = k4 * ADAPTING_LUMINANCE + 0.1 * (1 - k4) ** 2 * np.cbrt(5 * ADAPTING_LUMINANCE)
    signal = (level * gains * (CAT16 @ D65)) ** 0.42
    achromatic = np.array([2, 1, 1 / 20]) @ (400 * signal / (signal + 27.13))

    t = (CAM16_CHROMA / (1.64 - 0.29) ** 0.73) ** (1 / 0.9)
    eccentricity = 50000 / 13 * 0.725 * (np.cos(hue + 2) + 3.8) / 4
    radius = 23 * (achromatic + 0.305) * t / (23 * eccentricity + t * (11 * np.cos(hue) + 108 * np.sin(hue)))
    opponents = np.array([achromatic, radius * np.cos(hue), radius * np.sin(hue)])
    responses = np.array([[460, 451, 288], [460, -891, -261], [460, -220, -6300]]) @ opponents / 1403
    cones = (27.13 * responses / (400 - responses)) ** (1 / 0.42) / level
    return np.linalg.solve(CAT16, cones / gains)
