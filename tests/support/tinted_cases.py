"""Cases on which the redness model's calls are known: it calls an image melanoma if red exceeds green."""

import numpy as np
from PIL import Image

from studyapp.cases.importing import dataset_import

# Truth, and red minus green. No natural edit brings the last two to the other side.
TINTS = {
    "hit": ("MEL", 6),
    "missed": ("MEL", -4),
    "=alarm": ("NV", 5),
    "clear": ("NV", -3),
    "crimson": ("NV", 120),
    "scarlet": ("MEL", 130),
}


def tinted_dataset(folder, *, user):
    folder.mkdir()
    rows = ["case,diagnosis,dermoscopy"]
    for number, (case, (truth, tint)) in enumerate(TINTS.items()):
        pixels = np.random.default_rng(number).normal((180, 180 - tint, 245), 2, (48, 64, 3))
        pixels[14:34, 20:44] *= 0.6
        Image.fromarray(pixels.astype(np.uint8)).save(folder / f"{number}.png")
        rows.append(f"{case},{truth},{number}.png")
    (folder / "cases.csv").write_text("\n".join(rows))
    return dataset_import(path=folder, name="Tinted", user=user)
