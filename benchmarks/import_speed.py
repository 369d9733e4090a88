"""Import speed and memory.

    python benchmarks/import_speed.py [HAM10000_FOLDER] [--heic PHOTO.heic]

Each import runs the real command in a fresh process and a scratch home, so its time includes start-up.
"""

import argparse
import io
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
from PIL import ExifTags, Image, ImageCms, ImageOps

from studyapp.cases.pixels import load_image
from studyapp.cases.renditions import SCREEN_SIDE, THUMBNAIL_SIDE, make_renditions
from studyapp.demo.lesions.folder import write_lesions

PHOTO_SIZE = (4032, 3024)
REPEATS = 5


def run_import(folder: Path, label: str) -> None:
    with tempfile.TemporaryDirectory() as home:
        environment = os.environ | {"DERMSTUDY_HOME": home, "DATABASE_URL": ""}
        program = [sys.executable, "-m", "studyapp"]
        subprocess.run([*program, "migrate", "-v0"], env=environment, check=True)
        started = time.perf_counter()
        command = [*program, "import_cases", str(folder), "--name", "Benchmark"]
        child = subprocess.Popen(
            command, env=environment, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
        )
        _, status, usage = os.wait4(child.pid, 0)
        wall = time.perf_counter() - started
    if status:
        sys.exit(f"The import of {folder} failed.")
    cpu = usage.ru_utime + usage.ru_stime
    print(f"{label:<36}{wall:6.1f} s wall {cpu:6.1f} s CPU {usage.ru_maxrss / 1024:6.0f} MiB at most")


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


def cpu_seconds(work: Callable[[bytes], object], original: bytes) -> float:
    times = []
    for _ in range(REPEATS):
        started = time.process_time()
        work(original)
        times.append(time.process_time() - started)
    return statistics.median(times)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("ham10000", nargs="?", type=Path)
    parser.add_argument("--heic", type=Path, help="a 12-megapixel phone photo with a colour profile")
    arguments = parser.parse_args()
    if arguments.ham10000:
        run_import(arguments.ham10000, "HAM10000")
    with tempfile.TemporaryDirectory() as scratch:
        # Made elsewhere, and timed last: a child's peak memory counts from its parent's.
        with ProcessPoolExecutor(1) as pool:
            photos = pool.submit(phone_photos, Path(scratch), arguments.heic).result()
        for count in (16, 80):
            folder = Path(scratch) / str(count)
            folder.mkdir()
            for number in range(count):
                (folder / f"{number}.jpg").write_bytes(photos["JPEG, turned"])
            run_import(folder, f"{count} turned 12-megapixel photos")
    print(f"\n{'CPU s for one 12-megapixel photo':<36}{'ours':>6}{'plain Pillow':>14}")
    for name, original in photos.items():
        ours, plain = cpu_seconds(make_renditions, original), cpu_seconds(plain_pillow, original)
        print(f"{name:<36}{ours:6.2f}{plain:14.2f}")


if __name__ == "__main__":
    main()
