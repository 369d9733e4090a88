"""Images with tables: rows that name the images, and further tables joined to them by an id."""

import contextlib
from collections import Counter, defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field

from studyapp.cases.layouts.columns import ID_ROLES, Columns
from studyapp.cases.layouts.labels import is_diagnosis, meaning
from studyapp.cases.layouts.metadata import cell_value
from studyapp.cases.layouts.plan import Choices, Entry, Plan, Sheet, Value
from studyapp.cases.sources import Source, UnreadableFile, base_name, without_suffix
from studyapp.cases.tables import Table, is_missing, key
from studyapp.cases.vocabulary import known_modality


@dataclass(kw_only=True)
class Row:
    """What one row says, with whatever joined tables add."""

    where: str
    cells: dict[str, str]
    ids: dict[str, str]  # by role; empty where no table gives one
    label: str
    label_where: str  # empty once its fault has been named
    fields: dict[str, Value] = field(default_factory=dict)


def add_entries(plan: Plan, source: Source, main: Sheet, sides: list[Sheet], choices: Choices) -> None:
    columns, modality = main.columns, plan.published.modality if plan.published else ""
    rows = _rows(plan, main)
    for side in sides:
        _join(plan, main, rows, side)
    finder = _Finder(source, main)
    rows = _wanted(plan, main, rows, finder, choices)
    # PAD-UFES-20, like many clinics, numbers lesions within each patient.
    owners = defaultdict(set)
    for row in rows:
        if row.ids["lesion"] and row.ids["patient"]:
            owners[row.ids["lesion"]].add(row.ids["patient"].casefold())
    lesions_need_patient = any(len(patients) > 1 for patients in owners.values())

    for row in rows:
        named = {heading: row.cells[heading] for heading in columns.images if _id(row.cells, heading)}
        if not named:
            plan.problems.append(f"{row.where}: no image is named.")
            continue
        files = {heading: finder.find(plan, row, cell) for heading, cell in named.items()}
        case, lesion, patient = row.ids["case"], row.ids["lesion"], row.ids["patient"]
        if lesion and lesions_need_patient:
            lesion = f"{patient}_{lesion}"
        for heading, file in files.items():
            entry = Entry(
                where=row.where,
                file=file,
                case=case or lesion or finder.case_id(next(iter(named.values()))),
                label=row.label,
                label_where=row.label_where,
                patient=patient or (lesion if case else ""),
                modality=heading if len(columns.images) > 1 else _modality(row, columns, modality),
                may_repeat=bool(lesion and not case),
                fields=row.fields,
            )
            plan.entries.append(entry)


def _wanted(plan: Plan, main: Sheet, rows: list[Row], finder: "_Finder", choices: Choices) -> list[Row]:
    """Whatever is left out is counted in a note."""

    def keeping(test: Callable[[Row], object], reason: str) -> list[Row]:
        kept = list(filter(test, rows))
        if len(kept) < len(rows):
            plan.notes.append(f"Left out {len(rows) - len(kept):,} rows of {main.table.name} {reason}.")
        return kept

    def has_its_images(row: Row) -> bool:
        return all(finder.matches[cell] for h in main.columns.images if (cell := _id(row.cells, h)))

    published = plan.published
    if published and published.is_archive and main.columns.has_truth:
        rows = keeping(lambda row: not is_missing(row.label), "that have no diagnosis")
    if choices.look_alikes and published and (class_of := published.look_alike_filter):
        for row in rows:
            cells = {key(heading): cell for heading, cell in row.cells.items()}
            row.fields["published diagnosis"] = row.label
            row.label = class_of(row.label, cells) or ""
        rows = keeping(lambda row: row.label, "that are not among the audit's melanomas and look-alikes")
    return keeping(has_its_images, "whose image is missing") if choices.skip_missing else rows


def shared_id(main: Sheet, side: Sheet) -> tuple[str, str] | None:
    """The finest id that both tables have: its heading in each."""
    for heading in main.columns.ids:
        if other := side.table.find(heading):
            return heading, other
    return None


def _id(cells: dict[str, str], heading: str | None) -> str:
    return "" if heading is None or is_missing(cells[heading]) else cells[heading]


def _modality(row: Row, columns: Columns, default: str) -> str:
    return row.ids["modality"] or known_modality(columns.images[0]) or default


def _rows(plan: Plan, sheet: Sheet) -> list[Row]:
    table, columns = sheet.table, sheet.columns
    values = {
        heading: {cell: cell_value(table, cell) for cell in set(table.cells(heading))}
        for heading in table.columns
        if heading not in columns.roles
    }
    rows = []
    for number, cells in table.records():
        where = table.where(number)
        ids = {role: _id(cells, getattr(columns, role)) for role in ID_ROLES}
        row = Row(where=where, cells=cells, ids=ids, label="", label_where=where)
        row.fields = {h: value for h in values if (value := values[h][cells[h]]) is not None}
        if columns.truth:
            row.label = cells[columns.truth]
        elif columns.one_hot:
            row.label = _marked(table, cells, columns.one_hot)
            if not row.label:
                plan.problems.append(f"{where}: exactly one diagnosis must be 1, and the others 0.")
                row.label_where = ""
        rows.append(row)
    return rows


def _marked(table: Table, cells: dict[str, str], headings: tuple[str, ...]) -> str:
    with contextlib.suppress(ValueError):
        marks = {heading: mark for heading in headings if (mark := table.number(cells[heading]))}
        if list(marks.values()) == [1]:
            return next(iter(marks))
    return ""


def _join(plan: Plan, main: Sheet, rows: list[Row], side: Sheet) -> None:
    headings = shared_id(main, side)
    assert headings
    gives_truth = side.columns.has_truth and not main.columns.has_truth
    # An "id" may only number the table's rows, or its patients.
    numbers_rows = key(side.columns.case or "") == "id" and (
        main.columns.lesion or headings[0] == main.columns.patient
    )
    carried = [role for role in ID_ROLES if not (role == "case" and numbers_rows)]

    def id_of(row: Row, heading: str) -> str:
        return without_suffix(row.cells[heading]).casefold()

    by_id: dict[str, Row] = {}
    for row in _rows(plan, side):
        earlier = by_id.setdefault(id_of(row, headings[1]), row)
        if earlier is not row:
            plan.problems.append(f'{row.where}: "{row.cells[headings[1]]}" is already in {earlier.where}.')
    unused = dict(by_id)
    for row in rows:
        other = by_id.get(id_of(row, headings[0]))
        unused.pop(id_of(row, headings[0]), None)
        if other:
            row.fields = row.fields | other.fields | row.fields
            row.ids |= {role: other.ids[role] for role in carried if not row.ids[role]}
            if not is_diagnosis(row.label):
                if gives_truth:
                    row.label, row.label_where = other.label, other.label_where
            elif is_diagnosis(other.label) and meaning(other.label) != meaning(row.label):
                plan.problems.append(
                    f'{row.label_where}: the diagnosis is "{row.label}", but "{other.label}" in {other.where}. '
                    "Correct one, or keep the column that is not the truth from readers "
                    "(on the command line, --column HEADING=withheld)."
                )
        elif gives_truth:
            plan.problems.append(f'{row.where}: "{row.cells[headings[0]]}" is not in {side.table.name}.')
            row.label_where = ""
    if gives_truth:
        plan.problems += [
            f'{row.where}: "{row.cells[headings[1]]}" is not in {main.table.name}.' for row in unused.values()
        ]


class _Finder:
    """The file that a cell names."""

    def __init__(self, source: Source, sheet: Sheet) -> None:
        self.source = source
        self.beside_table = sheet.table.name.rpartition("/")[0]
        cells = {cell for heading in sheet.columns.images for cell in sheet.table.cells(heading)}
        self.matches = {cell: source.find(cell) for cell in cells}
        self.named_in = Counter(_folder(file) for files in self.matches.values() for file in files)
        self.stems = Counter(_stem(cell).casefold() for cell in {cell.casefold() for cell in cells})

    def case_id(self, cell: str) -> str:
        return _stem(cell) if self.stems[_stem(cell).casefold()] == 1 else cell

    def find(self, plan: Plan, row: Row, cell: str) -> str | None:
        files = self.matches[cell]
        if len(files) > 1:
            files = [file for file in files if file.startswith(f"{self.beside_table}/")] or files
            # Published ids are unique, so these are copies of one image: all are taken at one size.
            if plan.published or self._are_identical(files):
                files = [max(files, key=lambda file: self.named_in[_folder(file)])]
        if len(files) == 1:
            return files[0]
        fault = (
            f"could be {' or '.join(files[:5])}; give its folder too" if files else "is not among the images"
        )
        plan.problems.append(f'{row.where}: "{cell}" {fault}.')
        return None

    def _are_identical(self, files: list[str]) -> bool:
        try:
            first = self.source.read(files[0])
            return all(self.source.read(file) == first for file in files[1:])
        except UnreadableFile:
            return False


def _folder(file: str) -> str:
    return file.rpartition("/")[0]


def _stem(cell: str) -> str:
    return without_suffix(base_name(cell.replace("\\", "/")))
