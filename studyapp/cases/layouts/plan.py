"""What every layout is turned into, and the checks that they share."""

from dataclasses import dataclass, field

from studyapp.cases.layouts.columns import Columns
from studyapp.cases.layouts.published import Published
from studyapp.cases.tables import Table
from studyapp.cases.vocabulary import MODALITIES, code_for, known_modality, readable

MAX_ID_LENGTH = 200
Value = str | int | float


@dataclass(kw_only=True)
class Entry:
    """One image, and what its row or folder says of it."""

    where: str
    file: str | None  # None when it is missing, so that the rest of the row is still checked
    case: str
    label: str
    label_where: str
    patient: str = ""
    modality: str = ""
    may_repeat: bool = False  # whether its id may come back with another image of the same modality
    fields: dict[str, Value] = field(default_factory=dict)


@dataclass(frozen=True, kw_only=True)
class Choices:
    """What a user may say about an import. All of it is optional."""

    roles: dict[str, str] = field(default_factory=dict)  # by heading, from columns.ROLES
    diagnoses: list[str] = field(default_factory=list)  # the only labels to accept, in this order
    look_alikes: bool = False  # the audit's subset of a published data set
    skip_missing: bool = False  # leave out rows whose image is absent, instead of refusing


@dataclass(frozen=True, eq=False)
class Sheet:
    table: Table
    columns: Columns


@dataclass(kw_only=True)
class Plan:
    sheets: list[Sheet] = field(default_factory=list)
    published: Published | None = None
    roles: dict[str, str] = field(default_factory=dict)  # stated by the user or known of the data set
    entries: list[Entry] = field(default_factory=list)
    class_names: dict[str, str] = field(default_factory=dict)  # when set, no other label is accepted
    labels_are_typed: bool = True  # a cell may hold a slip; a folder's name is meant
    credit: str = ""
    notes: list[str] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)


@dataclass(kw_only=True)
class PlannedCase:
    key: str
    truth: str
    patient: str
    entries: list[Entry]
    fields: dict[str, Value]


def group_into_cases(plan: Plan) -> list[PlannedCase]:
    """Adds to the plan's problems whatever contradicts an earlier row."""
    groups: dict[str, list[Entry]] = {}
    first_use: dict[str, Entry] = {}
    for entry in plan.entries:
        group = groups.setdefault(entry.case.casefold(), [])
        earlier = first_use.setdefault(entry.file, entry) if entry.file else entry
        if earlier is not entry:
            plan.problems.append(f"{entry.where}: {entry.file} is already used by {earlier.where}.")
        elif fault := _contradiction(entry, group):
            plan.problems.append(f"{entry.where}: {fault}")
        group.append(entry)

    spellings: dict[str, str] = {}
    cases = []
    for group in groups.values():
        first = group[0]
        patient = next((entry.patient for entry in group if entry.patient), first.case)
        fields: dict[str, Value] = {}
        for entry in group:
            fields |= entry.fields | fields
        patient = spellings.setdefault(patient.casefold(), patient)
        cases.append(
            PlannedCase(key=first.case, truth=first.label, patient=patient, entries=group, fields=fields)
        )
    if unnamed := sum(not any(entry.patient for entry in case.entries) for case in cases):
        which = "No case has a" if unnamed == len(cases) else f"{unnamed:,} of the cases have no"
        plan.notes.append(f"{which} patient id, so each such lesion counts as a patient of its own.")
    return cases


def _contradiction(entry: Entry, earlier: list[Entry]) -> str:
    if max(map(len, (entry.case, entry.patient, entry.label))) > MAX_ID_LENGTH:
        return f"an id or diagnosis is longer than {MAX_ID_LENGTH} characters."
    for other in earlier:
        if other.modality == entry.modality and not entry.may_repeat:
            return (
                f'the id "{entry.case}" is already used by {other.where}. '
                'For several images of one lesion, give the ids in a column headed "lesion_id".'
            )
        if entry.label and other.label and entry.label != other.label:
            return f'"{entry.case}" is {entry.label} here, but {other.label} in {other.where}.'
        if entry.patient and other.patient and entry.patient.casefold() != other.patient.casefold():
            return f'"{entry.case}" is of patient {entry.patient} here, but {other.patient} in {other.where}.'
    return ""


def settle_modalities(plan: Plan) -> list[dict[str, str]]:
    """Replace each entry's modality by its code, and return the data set's list."""
    names: dict[str, str] = {}
    codes = {}
    for typed in dict.fromkeys(entry.modality for entry in plan.entries):
        code = codes[typed] = known_modality(typed) or code_for(typed or "image")
        names.setdefault(code, MODALITIES[code][0] if code in MODALITIES else readable(typed))
    for entry in plan.entries:
        entry.modality = codes[entry.modality]
    order = dict.fromkeys([*MODALITIES, *names])
    return [{"code": code, "name": names[code]} for code in order if code in names]
