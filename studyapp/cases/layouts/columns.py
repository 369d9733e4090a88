"""Which column of a table of cases holds what."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace

from studyapp.cases.sources import Source, is_image_name
from studyapp.cases.tables import Table, is_missing, key
from studyapp.cases.vocabulary import diagnosis_name, known_modality

# Each in order of preference.
IMAGE_HEADINGS = (
    *("image", "image_id", "image_name", "image_file", "image_path", "img_id", "img", "isic_id"),
    *("file", "file_name", "file_path", "path", "photo", "picture"),
)
CASE_HEADINGS = ("case", "case_id", "case_no", "case_number", "case_num")
LESION_HEADINGS = ("lesion_id", "lesion", "lesion_no", "lesion_number")
PATIENT_HEADINGS = (
    *("patient_id", "patient", "patient_no", "patient_number", "patient_code", "pat_id", "pid"),
    *("subject_id", "subject", "participant_id", "participant", "person_id", "mrn"),
)
TRUTH_HEADINGS = (
    *("truth", "ground_truth", "true_diagnosis", "final_diagnosis", "reference_diagnosis", "diagnosis"),
    *("dx", "diagnostic", "label", "class", "disease", "category", "diagnosis_1"),
)
MODALITY_HEADINGS = ("modality", "image_type", "view")
HEADINGS = (
    *(*IMAGE_HEADINGS, *CASE_HEADINGS, *LESION_HEADINGS, "id"),
    *(*PATIENT_HEADINGS, *TRUTH_HEADINGS, *MODALITY_HEADINGS),
)
# What a user may say that a column holds.
ROLES = {
    "image": "Image files",
    "diagnosis": "True diagnosis",
    "case": "Case id",
    "lesion": "Lesion id (may have several images)",
    "patient": "Patient id",
    "modality": "Kind of image",
    "age": "Age",
    "sex": "Sex",
    "site": "Site",
    "skin_type": "Fitzpatrick skin type",
    "other": "Another detail",
    "withheld": "Keep from readers",
}
ID_ROLES = ("case", "lesion", "patient", "modality")
NOT_A_PHOTO = re.compile("mask|segmentation|thumbnail|url")


@dataclass(frozen=True, kw_only=True)
class Columns:
    """Headings as the table spells them."""

    images: tuple[str, ...] = ()  # with several, each is a modality
    case: str | None = None  # an id may come back only for another modality
    lesion: str | None = None  # an id may come back for any further image
    patient: str | None = None
    modality: str | None = None
    truth: str | None = None
    one_hot: tuple[str, ...] = ()  # a column per class, in place of `truth`

    @property
    def has_truth(self) -> bool:
        return bool(self.truth or self.one_hot)

    @property
    def ids(self) -> list[str]:
        return [heading for heading in (*self.images, self.case, self.lesion, self.patient) if heading]

    @property
    def roles(self) -> dict[str, str]:
        """By heading. A column of images may be the case id too."""
        roles = {heading: role for role in ID_ROLES if (heading := getattr(self, role))}
        roles |= dict.fromkeys([self.truth] if self.truth else self.one_hot, "diagnosis")
        return roles | dict.fromkeys(self.images, "image")


def guess_columns(table: Table, source: Source) -> Columns:
    truth = table.find(*TRUTH_HEADINGS)
    lesion = table.find(*(name for name in LESION_HEADINGS if name != "lesion" or _holds_ids(table, name)))
    return Columns(
        images=_image_columns(table, source),
        case=table.find(*CASE_HEADINGS) or (None if lesion else table.find("id")),
        lesion=lesion,
        patient=table.find(*PATIENT_HEADINGS),
        modality=table.find(*MODALITY_HEADINGS),
        truth=truth,
        one_hot=() if truth else _one_hot_columns(table),
    )


def with_roles(guessed: Columns, table: Table, roles: Mapping[str, str]) -> Columns:
    """A stated role replaces the guess, both for that role and for that column."""
    stated = {heading: role for name, role in roles.items() if (heading := table.find(name))}
    changed = {heading for heading, role in stated.items() if role != guessed.roles.get(heading)}

    def having(role: str, *guesses: str | None) -> tuple[str, ...]:
        chosen = tuple(heading for heading in table.columns if stated.get(heading) == role)
        return chosen or tuple(heading for heading in guesses if heading and heading not in changed)

    truths = having("diagnosis", guessed.truth, *guessed.one_hot)
    ids = {role: next(iter(having(role, getattr(guessed, role))), None) for role in ID_ROLES}
    return replace(
        guessed,
        images=having("image", *guessed.images),
        truth=truths[0] if len(truths) == 1 else None,
        one_hot=truths if len(truths) > 1 else (),
        **ids,
    )


def _holds_ids(table: Table, name: str) -> bool:
    """Such as "L07" or "Lesion 7", and not "papule" or "5 mm papule"."""
    heading = table.find(name)
    cells = [cell for cell in table.cells(heading) if not is_missing(cell)] if heading else []
    return sum(bool(re.search(r"\d", cell.split()[-1])) for cell in cells) > len(cells) / 2


def _image_columns(table: Table, source: Source) -> tuple[str, ...]:
    def filled(heading: str) -> list[str]:
        return [cell for cell in table.cells(heading) if not is_missing(cell)]

    def files(heading: str) -> list[str]:
        return [file for cell in filled(heading) for file in source.find(cell)[:1]]

    named_by = {
        heading: frozenset(files(heading))
        for heading in table.columns
        if not NOT_A_PHOTO.search(key(heading))
        and (known_modality(heading) or any(map(is_image_name, filled(heading)[:20])))
    }
    # Two columns may name the same files, as "file" and "path" do.
    distinct = {names: heading for heading, names in reversed(named_by.items()) if names}
    if distinct:
        # Beside a column that works, one whose files are all missing is a fault to be named.
        lost = [h for h, names in named_by.items() if not names and known_modality(h)]
        lost = [heading for heading in lost if any(map(is_image_name, filled(heading)))]
        return tuple(heading for heading in named_by if heading in (*distinct.values(), *lost))
    # Without file endings only an id column counts: the age 45 is not the file 45.jpg.
    for names in (IMAGE_HEADINGS, (*CASE_HEADINGS, *LESION_HEADINGS, "id", "name")):
        if headings := [heading for heading in map(table.find, names) if heading and files(heading)]:
            return (max(headings, key=lambda heading: len(files(heading))),)
    heading = table.find(*IMAGE_HEADINGS)
    return (heading,) if heading else ()


def _one_hot_columns(table: Table) -> tuple[str, ...]:
    """As in the ISIC challenges: a column of 0 and 1 for each diagnosis."""
    others = [heading for heading in table.columns if key(heading) not in map(key, HEADINGS)]
    classes = [heading for heading in others if diagnosis_name(heading) or are_mostly_marks(table, [heading])]
    are_diagnoses = sum(diagnosis_name(heading) is not None for heading in classes) >= 2
    return tuple(classes) if are_diagnoses and are_mostly_marks(table, classes) else ()


def are_mostly_marks(table: Table, headings: Iterable[str]) -> bool:
    """Of the cells that are filled in: some people leave the zeros out."""

    def is_mark(cell: str) -> bool:
        try:
            return table.number(cell) in (0, 1)
        except ValueError:
            return False

    cells = Counter(cell for heading in headings for cell in table.cells(heading) if not is_missing(cell))
    return sum(count for cell, count in cells.items() if is_mark(cell)) > 0.8 * cells.total()
