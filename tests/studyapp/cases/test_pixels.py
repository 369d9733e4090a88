import io
import struct
import zlib

import numpy as np
import pytest
from PIL import ExifTags, Image, ImageCms, ImageOps, PngImagePlugin

from studyapp.cases.pixels import ImageError, load_image
from studyapp.cases.renditions import SCREEN_SIDE, THUMBNAIL_SIDE, make_renditions

SKIN = (224, 150, 120)
# The same colour in two wider spaces.
SKIN_IN_P3 = (213, 153, 126)
SKIN_IN_ADOBE_RGB = (205, 149, 121)


def saved(image, format, **options):
    file = io.BytesIO()
    image.save(file, format, **options)
    return file.getvalue()


def photo(width=600, height=400):
    """Smooth, and different in every corner."""
    corners = np.random.default_rng(0).integers(0, 256, (4, 6, 3), dtype=np.uint8)
    return Image.fromarray(corners).resize((width, height), Image.Resampling.BICUBIC)


def difference(first, second):
    return np.abs(np.asarray(first, float) - np.asarray(second.resize(first.size), float))


def views(original):
    """The file as a model, a reader and the gallery get it. The last three are opened as a browser would."""
    made = make_renditions(original)
    served = [Image.open(io.BytesIO(copy.data)) for copy in (made.full, made.screen, made.thumbnail)]
    return [
        load_image(original),
        load_image(original, min_side=16),
        *(each.convert("RGB") for each in served),
    ]


def display_p3_profile():
    """The sRGB profile with Display P3's published D50 colorants written over its own."""
    profile = bytearray(ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes())
    colorants = {
        b"rXYZ": (0.51512, 0.24120, -0.00105),
        b"gXYZ": (0.29198, 0.69225, 0.04189),
        b"bXYZ": (0.15710, 0.06657, 0.78407),
    }
    for tag, xyz in colorants.items():
        (offset,) = struct.unpack_from(">I", profile, profile.index(tag) + 4)
        struct.pack_into(">3i", profile, offset + 8, *(round(value * 65536) for value in xyz))
    return bytes(profile)


@pytest.mark.parametrize("format", ["JPEG", "PNG", "TIFF", "WEBP"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_every_orientation_is_upright_in_every_view(format, orientation):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = orientation
    stored = photo(360, 240)
    upright = ImageOps.exif_transpose(Image.open(io.BytesIO(saved(stored, "JPEG", exif=exif))))
    for view in views(saved(stored, format, exif=exif)):
        assert (view.width > view.height) == (orientation < 5)
        assert difference(view, upright).mean() < 4


@pytest.mark.parametrize("format", ["PNG", "TIFF"])
def test_a_16_bit_ramp_is_still_a_ramp(format):
    ramp = np.tile(np.arange(256, dtype=np.uint16) * 257, (64, 1))
    original = saved(Image.fromarray(ramp), format)
    assert np.asarray(load_image(original))[0, :, 0].tolist() == list(range(256))
    for view in views(original):
        assert np.mean(view) == pytest.approx(127.5, abs=1)


@pytest.mark.parametrize("format", ["PNG", "JPEG", "TIFF"])
def test_display_p3_and_srgb_agree_within_two_levels(format):
    original = saved(Image.new("RGB", (400, 300), SKIN_IN_P3), format, icc_profile=display_p3_profile())
    for view in views(original):
        assert difference(view, Image.new("RGB", (1, 1), SKIN)).max() <= 2


def test_a_camera_set_to_adobe_rgb_is_understood_without_a_profile():
    exif = Image.Exif()
    exif.get_ifd(ExifTags.IFD.Exif)[ExifTags.IFD.Interop] = {ExifTags.Interop.InteropIndex: "R03"}
    for view in views(saved(Image.new("RGB", (64, 64), SKIN_IN_ADOBE_RGB), "JPEG", exif=exif, quality=100)):
        assert difference(view, Image.new("RGB", (1, 1), SKIN)).max() <= 2


@pytest.mark.parametrize("orientation", [1, 6])
@pytest.mark.parametrize("progressive", [False, True])
def test_no_byte_of_a_jpegs_metadata_survives(orientation, progressive):
    exif = Image.Exif()
    exif[ExifTags.Base.ImageDescription] = "melanoma"
    exif[ExifTags.Base.Orientation] = orientation
    original = saved(photo(), "JPEG", exif=exif, comment="melanoma", xmp=b"melanoma", progressive=progressive)
    late_comment = b"\xff\xfe\x00\x0amelanoma"
    original = original[:-2] + late_comment + original[-2:] + b"melanoma"
    made = make_renditions(original)
    assert original.count(b"melanoma") == 5
    assert b"melanoma" not in made.full.data + made.screen.data + made.thumbnail.data
    assert not load_image(original).info
    assert not load_image(original).getexif()


def test_no_byte_of_a_pngs_text_survives():
    text = PngImagePlugin.PngInfo()
    text.add_text("Diagnosis", "melanoma")
    made = make_renditions(saved(photo(), "PNG", pnginfo=text))
    assert b"melanoma" not in made.full.data + made.screen.data + made.thumbnail.data


@pytest.mark.parametrize(
    ("format", "options"),
    [
        ("JPEG", {}),
        ("JPEG", {"progressive": True}),
        ("JPEG", {"restart_marker_rows": 1}),
        ("JPEG", {"icc_profile": ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()}),
        ("PNG", {}),
    ],
)
def test_an_ordinary_file_loses_nothing(format, options):
    original = saved(photo(), format, **options)
    made = make_renditions(original)
    assert Image.open(io.BytesIO(made.full.data)).tobytes() == Image.open(io.BytesIO(original)).tobytes()
    assert made.screen is made.full


def test_a_jpeg_stored_as_rgb_keeps_its_colours():
    for view in views(saved(photo(), "JPEG", keep_rgb=True, quality=95)):
        assert difference(view, photo()).mean() < 3


def test_a_large_photo_gets_smaller_copies():
    original = saved(photo(3000, 2000), "JPEG")
    _, reduced, full, screen, thumbnail = views(original)
    assert full.size == (3000, 2000)
    assert SCREEN_SIDE * 0.7 < screen.width <= SCREEN_SIDE
    assert THUMBNAIL_SIDE * 0.7 < thumbnail.width <= THUMBNAIL_SIDE
    assert 16 <= reduced.height < 32


def test_what_is_under_a_transparent_area_stays_hidden():
    image = Image.new("RGBA", (40, 40), (10, 20, 30, 0))
    for view in views(saved(image, "PNG")):
        assert view.getextrema() == ((255, 255),) * 3


@pytest.mark.parametrize("format", ["JPEG", "PNG", "TIFF"])
def test_a_file_cut_short_is_refused(format):
    original = saved(photo(), format)
    with pytest.raises(ImageError, match="damaged"):
        make_renditions(original[: len(original) // 2])


@pytest.mark.parametrize("data", [b"", b"not an image", b"%!PS-Adobe-3.0 EPSF-3.0\n", b"\0" * 128 + b"DICM"])
def test_other_files_are_refused(data):
    with pytest.raises(ImageError):
        make_renditions(data)


@pytest.mark.filterwarnings("ignore::PIL.Image.DecompressionBombWarning")
@pytest.mark.parametrize("side", [12_000, 60_000])
def test_too_many_pixels_are_refused_from_the_header(side):
    png = bytearray(saved(Image.new("L", (1, 1)), "PNG"))
    struct.pack_into(">II", png, 16, side, side)
    struct.pack_into(">I", png, 29, zlib.crc32(png[12:29]))
    with pytest.raises(ImageError, match="120 megapixels"):
        load_image(bytes(png))


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_every_sample_format_is_read(shared):
    files = [file for file in shared.glob("data/formats/*/*") if file.suffix != ".txt"]
    assert len(files) > 30
    for file in files:
        pixels = load_image(file)
        full = Image.open(io.BytesIO(make_renditions(file.read_bytes()).full.data))
        assert (pixels.mode, pixels.size) == ("RGB", full.size), file.name
        assert difference(pixels.reduce(2), full.reduce(2)).mean() < 1.5, file.name


def test_dicom_colour_bars_agree_however_they_are_stored(shared):
    plain = load_image(shared / "data/formats/dicom_synthetic/SC_rgb.dcm")
    assert plain.getpixel((5, 5)) == (255, 0, 0)
    for file in shared.glob("data/formats/dicom_synthetic/*.dcm"):
        assert difference(load_image(file), plain).mean() < 2, file.name


def test_a_phones_heic_is_turned_once(shared):
    assert load_image(shared / "data/formats/heic/arrow.heic", min_side=300).size == (303, 404)
