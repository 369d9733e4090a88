"""Which column of a table of cases holds what."""

import re
from dataclasses import dataclass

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
    def used(self) -> set[str | None]:
        return {*self.ids, self.modality, self.truth, *self.one_hot}


def guess_columns(table: Table, source: Source, *, truth_heading: str = "") -> Columns:
    truth = table.find(truth_heading) if truth_heading else table.find(*TRUTH_HEADINGS)
    lesion = table.find(*LESION_HEADINGS)
    return Columns(
        images=_image_columns(table, source),
        case=table.find(*CASE_HEADINGS) or (None if lesion else table.find("id")),
        lesion=lesion,
        patient=table.find(*PATIENT_HEADINGS),
        modality=table.find(*MODALITY_HEADINGS),
        truth=truth,
        one_hot=() if truth or truth_heading else _one_hot_columns(table),
    )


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
    """As in the ISIC challenges: an id, then a column of 0 and 1 for each diagnosis."""
    classes = [heading for heading in table.columns if key(heading) not in map(key, HEADINGS)]
    cells = [cell for heading in classes for cell in table.cells(heading)]
    binary = sum(bool(re.fullmatch(r"[01]([.,]0*)?", cell)) for cell in cells)
    if sum(diagnosis_name(heading) is not None for heading in classes) >= 2 and binary > 0.8 * len(cells):
        return tuple(classes)
    return ()
