"""Importing cases and a vendor's probabilities, and what a phone's photo costs beside plain Pillow."""

import csv
import io
import shutil
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from PIL import ExifTags, Image, ImageCms, ImageOps

from benchmarks import harness
from benchmarks.browser import Staff, chromium
from benchmarks.table import Peer, Run, least_cpu_seconds, record, stopwatch
from studyapp.cases.pixels import load_image
from studyapp.cases.renditions import SCREEN_SIDE, THUMBNAIL_SIDE, make_renditions
from studyapp.demo.lesions.folder import write_lesions
from tests.support.installation import Installation

PHOTO_SIZE = (4032, 3024)


def time_import(site: Installation, folder: Path, size: str) -> None:
    with stopwatch("Import cases", size=size, through="command"):
        peak = harness.peak_mib(site, "import_cases", folder, "--name", size)
    record("Import cases: peak memory", peak, "MiB", size=size, through="command")


def time_upload(staff: Staff, folder: Path, size: str) -> None:
    archive = Path(shutil.make_archive(str(folder), "zip", folder))
    staff.open("/data/import/")
    with stopwatch("Import cases", size=size, through="browser"):
        staff.upload(archive, name=f"{size}, uploaded")
        staff.wait_for("button[name=import]")
        staff.page.locator("button[name=import]").first.click()
        staff.wait_for_job()


def time_probabilities(site: Installation, dataset: Any, size: str) -> None:
    with (path := site.home / "vendor.csv").open("w", newline="") as file:
        rows = ([key, 0.6, 0.1, 0.1, 0.1, 0.1] for key in dataset.cases.values_list("key", flat=True))
        csv.writer(file).writerows([["case", *harness.CLASSES], *rows])
    command = ("import_predictions", path, "--dataset", dataset, "--name", "Vendor")
    harness.time_command(site, "Import a vendor's probabilities", *command, size=size)


def phone_photos(scratch: Path, heic: Path | None) -> dict[str, bytes]:
    """A generated lesion with sensor noise, so that it compresses as badly as a real photo."""
    write_lesions(scratch / "lesions", per_class=1)
    lesion = load_image(next((scratch / "lesions").glob("*clinical.jpg"))).resize(PHOTO_SIZE)
    grain = np.random.default_rng(0).integers(-6, 7, (*PHOTO_SIZE[::-1], 1), dtype=np.int16)
    photo = Image.fromarray(np.clip(np.asarray(lesion) + grain, 0, 255).astype(np.uint8))
    turned = Image.Exif()
    turned[ExifTags.Base.Orientation] = 6

    def jpeg(**options: object) -> bytes:
        file = io.BytesIO()
        photo.save(file, "JPEG", quality=92, **options)
        return file.getvalue()

    photos = {"JPEG, upright sRGB": jpeg(), "JPEG, turned": jpeg(exif=turned)}
    if heic:
        photos["JPEG, turned, the HEIC's profile"] = jpeg(
            exif=turned, icc_profile=Image.open(heic).info["icc_profile"]
        )
        photos["HEIC"] = heic.read_bytes()
    return photos


def plain_pillow(original: bytes) -> None:
    """The usual recipe for the same three copies."""
    image = ImageOps.exif_transpose(Image.open(io.BytesIO(original))).convert("RGB")
    if profile := image.info.get("icc_profile"):
        image = ImageCms.profileToProfile(image, io.BytesIO(profile), ImageCms.createProfile("sRGB"))
    image.save(io.BytesIO(), "JPEG", quality=95, subsampling=0)
    for side, quality in ((SCREEN_SIDE, 90), (THUMBNAIL_SIDE, 80)):
        image.thumbnail((side, side))
        image.save(io.BytesIO(), "JPEG", quality=quality, subsampling=0)


def measure(run: Run) -> None:
    photos = phone_photos(run.work, next(run.data.glob("formats/heic/*.heic"), None) if run.data else None)
    for name, original in photos.items():
        ours, plain = (
            least_cpu_seconds(partial(work, original), run.pick(1, 3, 5))
            for work in (make_renditions, plain_pillow)
        )
        record("The three copies of a phone's photo", ours, "CPU s", size=name, peer=Peer("Pillow", plain))
    with harness.installation(run.work) as site, chromium() as browser:
        from studyapp.cases.models import Dataset

        harness.settled(site.serve())
        staff = Staff(browser, site)
        for count, width, height in run.sizes((50, 600, 450), (10_000, 600, 450), quick=(10_000, 200, 150)):
            size = f"{count:,} images of {width} x {height}"
            folder = harness.write_cases(run.work / str(count), count, (width, height))
            time_import(site, folder, size)
            time_upload(staff, folder, size)
            time_probabilities(site, Dataset.objects.get(name=size), f"{count:,} cases")
        for count in run.sizes(2, 160, quick=16):
            (folder := run.work / f"{count} photos").mkdir()
            for number in range(count):
                (folder / f"{number}.jpg").write_bytes(photos["JPEG, turned"])
            time_import(site, folder, f"{count} turned photos of 12 megapixels")
