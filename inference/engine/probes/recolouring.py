"""One image under every probe. What the steps share is converted once, on the model's own device."""

from functools import cached_property

import numpy as np
import torch
from torch import Tensor

from inference.engine.probes.whites import D65, cat16_adaptation, cielab_adaptation

# As IEC 61966-2-1 prints them.
RGB_TO_XYZ = np.array([[0.4124, 0.3576, 0.1805], [0.2126, 0.7152, 0.0722], [0.0193, 0.1192, 0.9505]])
XYZ_TO_RGB = np.array([[3.2406, -1.5372, -0.4986], [-0.9689, 1.8758, 0.0415], [0.0557, -0.2040, 1.0570]])

CIELUV_CHROMA = 20
WHITE_U, WHITE_V = (np.array([4, 9]) * D65[:2] / (D65 @ [1, 15, 3])).tolist()
KAPPA = 24389 / 27  # the slope of L* near black

# Jzazbz (Safdar et al. 2017), with white at 1 cd/m² as in the published probe.
XYZ_TO_CONES = np.array(
    [[0.41478972, 0.579999, 0.014648], [-0.20151, 1.120649, 0.0531008], [-0.0166008, 0.2648, 0.6684799]]
) @ np.array([[1.15, 0, -0.15], [0.34, 0.66, 0], [0, 0, 1]])
PEAK = 10_000
C1, C2, C3, N, P = 3424 / 2**12, 2413 / 2**7, 2392 / 2**7, 2610 / 2**14, 1.7 * 2523 / 2**5
D, D0 = -0.56, 1.6295499532821566e-11


class Recolouring:
    """Takes and gives sRGB in 0-1, (3, height, width). Results are clipped to the gamut, and not rounded."""

    def __init__(self, image: Tensor) -> None:
        self.image = image.contiguous()
        self._linear = torch.where(
            self.image <= 0.04045, self.image / 12.92, ((self.image + 0.055) / 1.055) ** 2.4
        )

    def under(self, probe: str, step: float) -> Tensor:
        linear = getattr(self, f"_{probe}")(step).clamp_(0, 1)
        # The straight part near black lies above the curve, until the two meet.
        curved = _power(linear.clamp_min(0.0031308), 1 / 2.4).mul_(1.055).sub_(0.055)
        return torch.minimum(curved, linear.mul_(12.92), out=curved)

    def _exposure(self, stops: float) -> Tensor:
        return self._linear * 2**stops

    def _lightness(self, added: float) -> Tensor:
        lightness, u, v = self._luv
        return _from_luv(lightness + added, u, v)

    def _jzazbz(self, stops: float) -> Tensor:
        responses = self._cone_responses
        intensity = (responses[0] + responses[1]) / 2
        jz = ((1 + D) * intensity / (1 + D * intensity) - D0) * 2**stops + D0
        # The rows for az and bz sum to zero, so holding them moves all three responses alike.
        moved = responses + (jz / (1 + D - D * jz) - intensity)
        root = _power(moved.clamp_min_(1e-30), 1 / P)
        cones = _power(((root - C1) / (C2 - C3 * root)).clamp_min_(1e-4), 1 / N)
        return _mix(XYZ_TO_RGB @ np.linalg.inv(XYZ_TO_CONES) * PEAK, cones)

    def _cieluv(self, hue: float) -> Tensor:
        lightness, u, v = self._luv
        angle = np.radians(hue)
        return _from_luv(lightness, u + CIELUV_CHROMA * np.cos(angle), v + CIELUV_CHROMA * np.sin(angle))

    def _cielab(self, hue: float) -> Tensor:
        return _mix(XYZ_TO_RGB @ cielab_adaptation(hue) @ RGB_TO_XYZ, self._linear)

    def _cat16(self, hue: float) -> Tensor:
        return _mix(XYZ_TO_RGB @ cat16_adaptation(hue) @ RGB_TO_XYZ, self._linear)

    @cached_property
    def _luv(self) -> tuple[Tensor, Tensor, Tensor]:
        x, y, z = _mix(RGB_TO_XYZ, self._linear)
        lightness = torch.where(y > 8 / KAPPA, 116 * y ** (1 / 3) - 16, KAPPA * y)
        total = (x + 15 * y + 3 * z).clamp_min_(1e-20)
        u, v = 4 * x / total - WHITE_U, 9 * y / total - WHITE_V
        return lightness, 13 * lightness * u, 13 * lightness * v

    @cached_property
    def _cone_responses(self) -> Tensor:
        cones = _mix(XYZ_TO_CONES @ RGB_TO_XYZ / PEAK, self._linear) ** N
        return ((C1 + C2 * cones) / (1 + C3 * cones)) ** P


def _from_luv(lightness: Tensor, u: Tensor, v: Tensor) -> Tensor:
    """To linear RGB. u' and v' are kept multiplied by 13 L*, so that black divides nothing by zero."""
    y = torch.where(lightness > 8, ((lightness + 16) / 116) ** 3, lightness / KAPPA)
    u, v = u.add(lightness, alpha=13 * WHITE_U), v.add(lightness, alpha=13 * WHITE_V)
    scale = (y / v).nan_to_num_(0, 0, 0)
    to_xyz = np.array([[9 / 4, 0, 0], [0, 1, 0], [-3 / 4, -5, 39]])
    return _mix(XYZ_TO_RGB @ to_xyz, torch.stack([u * scale, y, lightness * scale]))


def _mix(matrix: np.ndarray, channels: Tensor) -> Tensor:
    return (channels.new_tensor(matrix) @ channels.flatten(1)).view_as(channels)


def _power(values: Tensor, exponent: float) -> Tensor:
    """In place, and several times faster on a processor than torch.pow."""
    return values.log2_().mul_(exponent).exp2_()
