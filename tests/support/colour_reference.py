"""The six probes through colour-science alone, in float64."""

import warnings

import numpy as np

with warnings.catch_warnings():
    warnings.simplefilter("ignore")
    import colour

D65_XY = colour.CCS_ILLUMINANTS["CIE 1931 2 Degree Standard Observer"]["D65"]
D65 = colour.xy_to_XYZ(D65_XY)


def reference(srgb, probe, step):
    """sRGB in 0-1, with the channels last."""
    if probe == "exposure":
        return colour.cctf_encoding(np.clip(colour.cctf_decoding(srgb) * 2**step, 0, 1))
    xyz = colour.sRGB_to_XYZ(srgb)
    offset = 20 * np.array([0, np.cos(np.radians(step)), np.sin(np.radians(step))])
    if probe == "lightness":
        xyz = colour.Luv_to_XYZ(colour.XYZ_to_Luv(xyz) + np.array([step, 0, 0]))
    elif probe == "jzazbz":
        xyz = colour.Jzazbz_to_XYZ(colour.XYZ_to_Jzazbz(xyz) * np.array([2**step, 1, 1]))
    elif probe == "cieluv":
        xyz = colour.Luv_to_XYZ(colour.XYZ_to_Luv(xyz) + offset)
    elif probe == "cielab":
        white = colour.Lab_to_XYZ(np.array([100, 0, 0]) + offset)
        xyz = colour.Lab_to_XYZ(colour.XYZ_to_Lab(xyz, colour.XYZ_to_xyY(white)))
    else:
        white = colour.CAM16_to_XYZ(colour.CAM_Specification_CAM16(J=100, C=30, h=step), 100 * D65, 300, 100)
        xyz = colour.adaptation.chromatic_adaptation_VonKries(xyz, white / white[1], D65, transform="CAT16")
    return np.clip(colour.XYZ_to_sRGB(xyz), 0, 1)


def colour_grid(levels):
    """Every colour whose three channels are among these 8-bit levels, in 0-1."""
    return np.stack(np.meshgrid(levels, levels, levels), -1).reshape(-1, 3) / 255
