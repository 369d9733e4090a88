"""Images with tables: rows that name the images, and further tables joined to them by an id."""

import contextlib
from collections import Counter, defaultdict
from dataclasses import dataclass, field

from studyapp.cases.layouts.columns import Columns
from studyapp.cases.layouts.metadata import cell_value
from studyapp.cases.layouts.plan import Entry, Plan, Value
from studyapp.cases.sources import Source, UnreadableFile, base_name, without_suffix
from studyapp.cases.tables import Table, is_missing
from studyapp.cases.vocabulary import known_modality


@dataclass(frozen=True, eq=False)
class Sheet:
    table: Table
    columns: Columns


@dataclass(kw_only=True)
class Row:
    """What one row says, with whatever joined tables add."""

    where: str
    cells: dict[str, str]
    patient: str
    label: str
    label_where: str  # empty once its fault has been named
    fields: dict[str, Value] = field(default_factory=dict)


def add_entries(plan: Plan, source: Source, main: Sheet, sides: list[Sheet], *, modality: str = "") -> None:
    columns = main.columns
    rows = _rows(plan, main)
    for side in sides:
        _join(plan, main, rows, side)
    finder = _Finder(source, main)
    # PAD-UFES-20, like many clinics, numbers lesions within each patient.
    owners = defaultdict(set)
    for row in rows:
        if (lesion := _id(row.cells, columns.lesion)) and row.patient:
            owners[lesion].add(row.patient.casefold())
    lesions_need_patient = any(len(patients) > 1 for patients in owners.values())

    for row in rows:
        named = {heading: row.cells[heading] for heading in columns.images if _id(row.cells, heading)}
        if not named:
            plan.problems.append(f"{row.where}: no image is named.")
            continue
        files = {heading: finder.find(plan, row, cell) for heading, cell in named.items()}
        case, lesion = _id(row.cells, columns.case), _id(row.cells, columns.lesion)
        if lesion and lesions_need_patient:
            lesion = f"{row.patient}_{lesion}"
        for heading, file in files.items():
            entry = Entry(
                where=row.where,
                file=file,
                case=case or lesion or finder.case_id(next(iter(named.values()))),
                label=row.label,
                label_where=row.label_where,
                patient=row.patient or (lesion if case else ""),
                modality=heading if len(columns.images) > 1 else _modality(row, columns, modality),
                may_repeat=bool(lesion and not case),
                fields=row.fields,
            )
            plan.entries.append(entry)


def shared_id(main: Sheet, side: Sheet) -> tuple[str, str] | None:
    """The finest id that both tables have: its heading in each."""
    for heading in main.columns.ids:
        if other := side.table.find(heading):
            return heading, other
    return None


def _id(cells: dict[str, str], heading: str | None) -> str:
    return "" if heading is None or is_missing(cells[heading]) else cells[heading]


def _modality(row: Row, columns: Columns, default: str) -> str:
    return _id(row.cells, columns.modality) or known_modality(columns.images[0]) or default


def _rows(plan: Plan, sheet: Sheet) -> list[Row]:
    table, columns = sheet.table, sheet.columns
    values = {
        heading: {cell: cell_value(table, cell) for cell in set(table.cells(heading))}
        for heading in table.columns
        if heading not in columns.used
    }
    rows = []
    for number, cells in table.records():
        where = table.where(number)
        row = Row(where=where, cells=cells, patient=_id(cells, columns.patient), label="", label_where=where)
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
            row.patient = row.patient or other.patient
        if other and gives_truth:
            row.label, row.label_where = other.label, other.label_where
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
            if plan.credit or self._are_identical(files):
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
