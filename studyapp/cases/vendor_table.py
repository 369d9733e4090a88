"""Reads a vendor's table of class probabilities, and freezes it as an aid."""

import math
import re
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path, PurePosixPath

from studyapp.accounts.models import User
from studyapp.cases.aids import SUM_TOLERANCE, prediction_set_freeze, probabilities_fault
from studyapp.cases.layouts.columns import CASE_HEADINGS, IMAGE_HEADINGS, LESION_HEADINGS
from studyapp.cases.models import Dataset, Image, PredictionSet
from studyapp.cases.tables import Table, key, read_table
from studyapp.cases.vocabulary import diagnosis_name
from studyapp.common.errors import Refusal

ID_HEADINGS = (*CASE_HEADINGS, *LESION_HEADINGS, *IMAGE_HEADINGS, "id")
PROBABILITY_OF = re.compile(
    r"^(?:p|prob|probability|score)[\s_(]+(.+?)\)?$|^(.+?)[\s_]+(?:prob|probability|score)$"
)


def prediction_set_import(
    *, dataset: Dataset, name: str, source: Path | bytes, file_name: str = "", user: User | None = None
) -> PredictionSet:
    """Freeze a table with a column of case ids or image names, and a column of probabilities per class."""
    table = read_table(source, name=file_name, expected=[*ID_HEADINGS, *dataset.class_names])
    headings = _class_headings(table, dataset)
    (id_heading, cases), *other_ids = _id_columns(table, dataset).items()
    problems: dict[int, list[str]] = defaultdict(list)
    values: dict[int, list[float]] = {}
    row_of: dict[int, int] = {}
    for number, row in table.records():
        found = cases.get(_plain_id(row[id_heading]))
        if found is None:
            problems[number].append(f'no case in {dataset} has the id "{row[id_heading]}"')
        elif row_of.setdefault(found, number) != number:
            problems[number].append(f'"{row[id_heading]}" is the same case as row {row_of[found]}')
        problems[number] += [
            f'{id_heading} "{row[id_heading]}" and {heading} "{row[heading]}" are different cases'
            for heading, known in other_ids
            if found is not None and known.get(_plain_id(row[heading]), found) != found
        ]
        values[number], faults = _row_values(table, row, headings.values())
        problems[number] += faults

    complete = {number: row for number, row in values.items() if len(row) == len(headings)}
    if sum(abs(sum(row) - 100) < 3 for row in complete.values()) > len(complete) / 2:
        complete = {number: [value / 100 for value in row] for number, row in complete.items()}
    tolerance = _rounding_allowance(complete.values(), len(headings))
    for number, row_values in complete.items():
        if fault := probabilities_fault(row_values, len(headings), tolerance):
            problems[number].append(fault)
    if named := [
        f"{table.where(number)}: {'; '.join(faults)}." for number, faults in problems.items() if faults
    ]:
        columns = ", ".join(headings.values())
        raise Refusal(f"Nothing was imported. The probabilities were read from the columns {columns}.", named)

    rows = {case: [value / sum(complete[n]) for value in complete[n]] for case, n in row_of.items()}
    return prediction_set_freeze(
        dataset=dataset, name=name, classes=list(headings), probabilities=rows, user=user
    )


def _rounding_allowance(rows: Iterable[list[float]], classes: int) -> float:
    """Values rounded to two or three decimals may each be half a last digit off."""
    values = {value for row in rows for value in row}
    for decimals in (2, 3):
        if all(math.isclose(value, round(value, decimals)) for value in values):
            return max(SUM_TOLERANCE, classes * 0.5 * 10**-decimals) + 1e-9
    return SUM_TOLERANCE


def _row_values(table: Table, row: dict[str, str], headings: Iterable[str]) -> tuple[list[float], list[str]]:
    values, faults = [], []
    for heading in headings:
        try:
            value = table.number(row[heading])
        except ValueError as error:
            faults.append(f"{heading} {error}")
        else:
            if value is None:
                faults.append(f"{heading} has no value")
            else:
                values.append(value)
    return values, faults


def _class_headings(table: Table, dataset: Dataset) -> dict[str, str]:
    """Class code to heading, in the data set's order."""
    codes = {"other": "other"}
    for spelling in (dataset.class_names.values(), dataset.class_names):
        codes |= dict(zip(map(key, spelling), dataset.class_names, strict=True))
    found: dict[str, str] = {}
    for heading in table.columns:
        label = heading
        if key(label) not in codes and (wrapped := PROBABILITY_OF.match(heading.lower())):
            label = wrapped[1] or wrapped[2]
        code = codes.get(key(label)) or codes.get(key(diagnosis_name(label) or ""))
        if code and found.setdefault(code, heading) != heading:
            raise Refusal(f'{table.name}: "{found[code]}" and "{heading}" are the same diagnosis.')
    if len(found) < 2:
        raise Refusal(
            f"{table.name} needs a column of probabilities for each diagnosis, headed with its code or name: "
            f"{', '.join(dataset.class_names)}. Its headings are: {', '.join(table.columns)}."
        )
    return {code: found[code] for code in [*dataset.class_names, "other"] if code in found}


def _id_columns(table: Table, dataset: Dataset) -> dict[str, dict[str, int]]:
    """By heading, the case that each id or image name stands for. The one that names most cases is first."""
    by_image = defaultdict(set)
    for source_name, case in Image.objects.filter(case__dataset=dataset).values_list("source_name", "case"):
        by_image[_plain_id(source_name)].add(case)
        by_image[_plain_id(PurePosixPath(source_name).name)].add(case)
        by_image[_plain_id(PurePosixPath(source_name).stem)].add(case)
    images = {name: cases.pop() for name, cases in by_image.items() if len(cases) == 1}
    keys = {_plain_id(case_key): case for case_key, case in dataset.cases.values_list("key", "pk")}
    # A program that read the ids as numbers writes 7 as 7.0.
    keys = {f"{case_key}.0": case for case_key, case in keys.items() if case_key.isdecimal()} | keys
    headings = list(dict.fromkeys(filter(None, map(table.find, ID_HEADINGS))))
    if not headings:
        raise Refusal(f'{table.name} needs a column headed "case", with the case ids or the image names.')

    def known(heading: str) -> dict[str, int]:
        # Image 7 may belong to case 3, while there is a case 7 too.
        return keys | images if key(heading) in map(key, IMAGE_HEADINGS) else images | keys

    def matches(heading: str) -> int:
        return len(known(heading).keys() & map(_plain_id, table.cells(heading)))

    # A bare "id" may only number the rows, so it is the last resort.
    named = [heading for heading in headings if key(heading) != "id" and matches(heading)]
    return {heading: known(heading) for heading in sorted(named or headings, key=matches, reverse=True)}


def _plain_id(text: str) -> str:
    return text.replace("\\", "/").casefold()
