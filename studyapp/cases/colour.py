"""From whatever colour space a file declares to sRGB."""

import functools
import io
import itertools
from collections.abc import Callable

from PIL import ExifTags, Image, ImageChops, ImageCms, ImageFilter

Conversion = Callable[[Image.Image], Image.Image]
Matrix = tuple[tuple[float, float, float], ...]

# Linear light in each space to linear sRGB. All three share the D65 white.
FROM_ADOBE_RGB: Matrix = ((1.39836, -0.39836, 0), (0, 1, 0), (0, -0.04293, 1.04293))
FROM_DISPLAY_P3: Matrix = ((1.22494, -0.22494, 0), (-0.04206, 1.04206, 0), (-0.01964, -0.07864, 1.09828))
ADOBE_GAMMA = 563 / 256
HEIF_P3_PRIMARIES = 12


def to_srgb(pixels: Image.Image, *, described_by: Image.Image) -> Image.Image:
    """Convert L, RGB or CMYK pixels by what the opened file says of them. Saying nothing means sRGB.

    `pixels` may be overwritten, which saves a large photo's worth of fresh memory.
    """
    convert = conversion_for(described_by, pixels.mode)
    if convert:
        return convert(pixels)
    return pixels if pixels.mode == "RGB" else pixels.convert("RGB")


def conversion_for(image: Image.Image, mode: str) -> Conversion | None:
    if profile := image.info.get("icc_profile"):
        return _from_profile(profile, mode)
    if mode != "RGB":
        return None
    if (image.info.get("nclx_profile") or {}).get("color_primaries") == HEIF_P3_PRIMARIES:
        return _from_primaries(FROM_DISPLAY_P3, gamma=None)
    if _camera_says_adobe_rgb(image):
        return _from_primaries(FROM_ADOBE_RGB, gamma=ADOBE_GAMMA)
    return None


def _camera_says_adobe_rgb(image: Image.Image) -> bool:
    """Cameras set to Adobe RGB embed no profile: they write "R03" in the EXIF interoperability block."""
    exif = image.getexif()
    if ExifTags.IFD.Interop not in exif.get_ifd(ExifTags.IFD.Exif):
        return False
    return exif.get_ifd(ExifTags.IFD.Interop).get(ExifTags.Interop.InteropIndex) == "R03"


@functools.lru_cache(maxsize=16)
def _from_profile(profile: bytes, mode: str) -> Conversion | None:
    source = ImageCms.ImageCmsProfile(io.BytesIO(profile))
    if source.profile.xcolor_space.strip() != {"L": "GRAY"}.get(mode, mode):
        return None  # left over from before a change of mode; browsers ignore it too
    transform = ImageCms.buildTransform(
        source,
        ImageCms.createProfile("sRGB"),
        mode,
        "RGB",
        flags=ImageCms.Flags.NOCACHE,  # the one-pixel cache is not safe between threads
    )
    if mode != "RGB":
        return transform.apply
    if _changes_nothing(transform.apply):
        return None
    return lambda pixels: transform.apply(pixels, None if pixels.readonly else pixels)


def _changes_nothing(convert: Conversion) -> bool:
    """sRGB profiles come under many names, so one is known by what it does."""
    lattice = bytes(itertools.chain.from_iterable(itertools.product(range(0, 256, 51), repeat=3)))
    colours = Image.frombytes("RGB", (len(lattice) // 3, 1), lattice)
    return max(ImageChops.difference(colours, convert(colours)).tobytes()) <= 1


@functools.cache
def _from_primaries(matrix: Matrix, *, gamma: float | None) -> Conversion:
    def linear(value: float) -> float:
        if gamma:
            return value**gamma
        return value / 12.92 if value <= 0.04045 else ((value + 0.055) / 1.055) ** 2.4

    def encoded(light: float) -> float:
        return max(light * 12.92, 0) if light <= 0.0031308 else 1.055 * light ** (1 / 2.4) - 0.055

    def convert(*colour: float) -> tuple[float, ...]:
        red, green, blue = map(linear, colour)
        return tuple(encoded(row[0] * red + row[1] * green + row[2] * blue) for row in matrix)

    table = ImageFilter.Color3DLUT.generate(33, convert)
    return lambda pixels: pixels.filter(table)
