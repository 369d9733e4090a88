"""Finds the pairs in a folder or zip: from a table, or else from the files' names."""

import re
from collections import defaultdict
from dataclasses import dataclass, field
from typing import Any

from annotation.models.pairs import MEMBERS
from studyapp.cases.sources import Source, UnreadableFile, base_name, without_suffix
from studyapp.cases.tables import SUFFIXES, Table, read_table
from studyapp.common.errors import Refusal

MAX_TEXT = 100
PICTURES = (*MEMBERS, "original")
COLUMNS = {
    **{name: [name, f"{name} image", f"{name} file"] for name in PICTURES},
    **{f"{name}_score": [f"{name} score", f"score {name}", f"{name} probability"] for name in PICTURES},
    "source": ["case", "case id", "source", "source image", "image id", "id"],
    "problem": ["problem"],
}
# Columns that describe the whole set, by the argument of the import that they stand in for.
SET_COLUMNS = {
    "model_name": ["model", "classifier"],
    "dataset_name": ["dataset"],
    "modality": ["modality"],
    "generator": ["generator"],
    "target_class": ["class", "target class", "positive class"],
    "threshold": ["threshold"],
}
ROLE = re.compile(rf"(?<![a-z])({'|'.join(PICTURES)})(?![a-z])", re.IGNORECASE)
ADVICE = (
    'Give a table with the columns "benign" and "malignant", or two folders of those names that hold files '
    "of the same names, or files named like 7_benign.png and 7_malignant.png."
)


@dataclass
class Row:
    source: str
    files: dict[str, str] = field(default_factory=dict)
    scores: dict[str, float] = field(default_factory=dict)
    problem: str = ""


@dataclass
class Layout:
    rows: list[Row] = field(default_factory=list)
    facts: dict[str, Any] = field(default_factory=dict)
    problems: list[str] = field(default_factory=list)


def layout_of(source: Source) -> Layout:
    expected = [heading for headings in (COLUMNS | SET_COLUMNS).values() for heading in headings]
    try:
        names = [name for name in source.names if name.lower().endswith(SUFFIXES)]
        tables = [read_table(source.read(name), name=name, expected=expected) for name in names]
    except UnreadableFile as error:
        raise Refusal(f"A table in {source.name} {error}.") from error
    listing = [table for table in tables if all(table.find(*COLUMNS[member]) for member in MEMBERS)]
    if len(listing) > 1:
        raise Refusal(f"More than one table lists pairs ({', '.join(t.name for t in listing)}). Keep one.")
    if tables and not listing:  # Its scores would be lost without a word.
        raise Refusal(f'{tables[0].name} needs the columns "benign" and "malignant", which name the images.')
    layout = _from_table(source, listing[0]) if listing else _from_names(source)
    if not layout.rows:
        raise Refusal(f"No pairs were found in {source.name}. {ADVICE}")
    return layout


def _from_table(source: Source, table: Table) -> Layout:
    layout = Layout()
    headings = {
        name: found for name, words in (COLUMNS | SET_COLUMNS).items() if (found := table.find(*words))
    }
    facts: dict[str, set] = defaultdict(set)
    used: dict[tuple, int] = {}
    has_scores = any(any(table.cells(headings[f"{m}_score"])) for m in MEMBERS if f"{m}_score" in headings)
    for number, record in table.records():
        cells = {name: record[heading] for name, heading in headings.items()}
        named_after = cells.get("original") or cells["benign"]
        row = Row(
            cells.get("source") or _without_role(base_name(named_after)), problem=cells.get("problem", "")
        )
        faults = _find_files(row, cells, source)
        if (files := tuple(map(row.files.get, MEMBERS))) in used and all(files):
            faults.append(f"it repeats row {used[files]}")
        used.setdefault(files, number)
        for name in [name for name in cells if name.endswith("_score") or name == "threshold"]:
            try:
                value = table.number(cells[name])
            except ValueError as error:
                faults.append(f"{headings[name]} {error}")
                continue
            if value is not None and not 0 <= value <= 1:
                faults.append(f"{headings[name]} is {cells[name]}, and must lie between 0 and 1")
            elif value is not None and name == "threshold":
                facts[name].add(value)
            elif value is not None:
                row.scores[name] = value
        if (
            has_scores
            and not (faults or row.problem)
            and any(f"{m}_score" not in row.scores for m in MEMBERS)
        ):
            faults.append("give the scores of both images, in every row or in none")
        for name in SET_COLUMNS.keys() - {"threshold"}:
            facts[name] |= {" ".join(cells[name].split())} if cells.get(name) else set()
        layout.problems += [f"{table.where(number)}: {fault}." for fault in faults]
        layout.rows.append(row)
    for name, values in facts.items():
        if len(values) > 1:
            listed = ", ".join(sorted(map(str, values))[:10])
            layout.problems.append(
                f"{table.name} has more than one {headings[name]} ({listed}). Import each apart."
            )
        elif values:
            layout.facts[name] = values.pop()
    return layout


def _find_files(row: Row, cells: dict[str, str], source: Source) -> list[str]:
    faults = []
    for role in PICTURES:
        if not (cell := cells.get(role)):
            faults += [f"the {role} image is not named"] if role in MEMBERS and not row.problem else []
            continue
        found = source.find(cell)
        if len(found) > 1:  # One name in each role's folder.
            found = [name for name in found if role in name.casefold().split("/")[:-1]] or found
        if len(found) == 1:
            row.files[role] = found[0]
        else:
            faults.append(
                f"{cell} could be any of {', '.join(found[:5])}" if found else f"there is no image {cell}"
            )
    if "benign" in row.files and row.files["benign"] == row.files.get("malignant"):
        faults.append("both images are the same file")
    return faults


def _from_names(source: Source) -> Layout:
    layout = Layout()
    rows: dict[str, Row] = {}
    for name in source.images:
        # The last such word counts, because a folder above may be named for the source's diagnosis.
        if not (roles := ROLE.findall(name)):
            layout.problems.append(f"{name} is named neither benign, malignant nor original.")
            continue
        place = _without_role(name)
        row, role = rows.setdefault(place.casefold(), Row(place)), roles[-1].lower()
        if role in row.files:
            layout.problems.append(f"{name} and {row.files[role]} are both the {role} image of one pair.")
        row.files[role] = name
    layout.rows = list(rows.values())
    stems = [base_name(row.source) for row in layout.rows]
    for row in layout.rows:
        if missing := [member for member in MEMBERS if member not in row.files]:
            layout.problems.append(f"{next(iter(row.files.values()))} has no {missing[0]} partner.")
    if len(set(stems)) == len(stems):
        for row, stem in zip(layout.rows, stems, strict=True):
            row.source = stem
    return layout


def _without_role(name: str) -> str:
    """Both "benign/7.png" and "7_malignant.jpg" give "7"."""
    name = without_suffix(name)
    if roles := list(ROLE.finditer(name)):
        name = name[: roles[-1].start()] + name[roles[-1].end() :]
    return "/".join(filter(None, (part.strip(" _-.") for part in name.split("/"))))
