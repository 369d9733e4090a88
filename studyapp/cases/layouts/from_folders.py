"""Images with no table: a folder for each diagnosis."""

import re
from collections import Counter

from studyapp.cases.layouts.plan import Entry, Plan
from studyapp.cases.sources import base_name, shared_start, without_suffix
from studyapp.cases.tables import key
from studyapp.cases.vocabulary import known_modality

SAYS_NOTHING = {"train", "training", "val", "valid", "validation", "test", "testing", "images", "photos"}
NOT_PHOTOS = {"mask", "masks", "segmentation", "segmentations", "thumbnails"}
UNLABELLED = {"unlabelled": "No diagnosis"}
UNLABELLED_NOTE = (
    "No table or folder gives a diagnosis, so these images cannot serve for training or a study."
)


def plan_from_folders(images: list[str]) -> Plan:
    """A modality may be a folder's name or end a file's; images that differ only in that are one lesion."""
    plan = Plan(labels_are_typed=False)
    images = [image for image in images if not NOT_PHOTOS.intersection(map(key, image.split("/")[:-1]))]
    wrapper = shared_start([image.split("/")[:-1] for image in images])
    places = {}
    for image in images:
        folders = image.split("/")[wrapper:-1]
        stem, modality = _split_modality(without_suffix(base_name(image)))
        modality = next(filter(known_modality, folders), modality)
        folders = [folder for folder in folders if not known_modality(folder)]
        telling = [folder for folder in folders if key(folder) not in SAYS_NOTHING]
        if not stem and telling:  # melanoma/lesion 7/dermoscopy.jpg
            stem = telling.pop()
            folders.remove(stem)
        places[image] = ("/".join([*folders, stem]), stem, telling, modality)

    is_labelled = any(telling for _, _, telling, _ in places.values())
    if not is_labelled:
        plan.class_names = UNLABELLED
        plan.notes.append(UNLABELLED_NOTE)
    stems = Counter(stem.casefold() for _, stem in {place[:2] for place in places.values()})
    twins = Counter((path.casefold(), modality) for path, _, _, modality in places.values())
    for image, (path, stem, telling, modality) in places.items():
        if is_labelled and len(telling) != 1:
            fault = "is in a folder within a folder" if telling else "is in no diagnosis's folder"
            plan.problems.append(f"{image} {fault}. Put it directly in one, or add a table of the cases.")
            continue
        # The shortest id that is not another lesion's too.
        case = stem if stems[stem.casefold()] == 1 else path
        entry = Entry(
            where=image,
            file=image,
            case=case if case and twins[path.casefold(), modality] == 1 else image,
            label=telling[0] if is_labelled else "unlabelled",
            label_where=image,
            modality=modality,
        )
        plan.entries.append(entry)
    return plan


def _split_modality(stem: str) -> tuple[str, str]:
    """("lesion7", "dermoscopy") for lesion7_dermoscopy."""
    for cut in re.finditer(r"^|[\s_.-]+", stem):
        if known_modality(stem[cut.end() :]):
            return stem[: cut.start()], stem[cut.end() :]
    return stem, ""
