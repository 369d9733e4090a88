"""Writes generated lesions as a user's folder would be: images and a table."""

import csv
import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np

from studyapp.demo.lesions.camera import Skin, close_up, dermoscopy
from studyapp.demo.lesions.tissue import GROWERS

SITES = ["head and neck", "back", "chest", "abdomen", "arm", "leg"]
# Mean age, and how common each site is.
PATIENTS: dict[str, tuple[int, list[float]]] = {
    "Melanoma": (60, [2, 5, 2, 1, 3, 4]),
    "Naevus": (38, [1, 5, 2, 3, 2, 3]),
    "Basal cell carcinoma": (70, [9, 3, 2, 0.5, 1, 1]),
    "Seborrhoeic keratosis": (66, [4, 5, 3, 2, 1, 1]),
    "Angioma": (52, [1, 3, 4, 4, 2, 1]),
}
SKIN_TYPE_SHARES = [0.14, 0.26, 0.22, 0.16, 0.12, 0.1]


def write_lesions(
    folder: Path, *, per_class: int, seed: int = 0, progress: Callable[[float, str], None] = lambda *_: None
) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    diagnoses = np.random.default_rng(seed).permutation(list(GROWERS) * per_class).tolist()

    def write(number: int) -> dict[str, object]:
        return _write_case(folder, number, diagnoses[number], seed)

    rows = [write(0)]  # alone, so that the threads find most of the textures made
    with ThreadPoolExecutor(min(4, os.cpu_count() or 1)) as pool:
        for row in pool.map(write, range(1, len(diagnoses))):
            rows.append(row)
            progress(len(rows) / len(diagnoses), "Generating lesions")
    with (folder / "cases.csv").open("w", newline="", encoding="utf-8") as file:
        table = csv.DictWriter(file, list(rows[0]))
        table.writeheader()
        table.writerows(rows)


def _write_case(folder: Path, number: int, diagnosis: str, seed: int) -> dict[str, object]:
    rng = np.random.default_rng([seed, number])
    mean_age, site_weights = PATIENTS[diagnosis]
    age = int(np.clip(rng.normal(mean_age, 13), 18, 94))
    sex = str(rng.choice(["female", "male"]))
    fitzpatrick = int(rng.choice(6, p=SKIN_TYPE_SHARES)) + 1
    skin = Skin(
        fitzpatrick=fitzpatrick,
        sun_damage=rng.uniform(0.2, 1) * age / 94 * (7 - fitzpatrick) / 6,
        hairs=int(rng.choice([0, 1, 3, 7] if sex == "male" else [0, 0, 1, 2])),
    )
    tissue = GROWERS[diagnosis](rng)
    case = f"G{number + 1:03}"
    for modality, view in (("clinical", close_up), ("dermoscopy", dermoscopy)):
        view(rng, tissue, skin).save(folder / f"{case}_{modality}.jpg", quality=90)
    return {
        "case": case,
        "patient": f"P{number + 1:03}",
        "diagnosis": diagnosis,
        "clinical": f"{case}_clinical.jpg",
        "dermoscopy": f"{case}_dermoscopy.jpg",
        "age": age,
        "sex": sex,
        "site": rng.choice(SITES, p=np.divide(site_weights, sum(site_weights))),
        "skin_type": fitzpatrick,
    }
