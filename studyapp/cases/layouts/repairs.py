"""Brings a published table's peculiar columns into the usual form."""

from collections.abc import Callable
from dataclasses import replace

from studyapp.cases.sources import Source
from studyapp.cases.tables import Table, key

DDI_SKIN_TYPES = {"12": "I–II", "34": "III–IV", "56": "V–VI"}


def without_listed_duplicates(tables: list[Table], source: Source) -> list[Table]:
    """ISIC 2020 lists pairs of identical images. The second of each goes, if the first is here."""
    cases, *lists = tables
    names = cases.cells(cases.find("image_name") or "")
    present = {name for name in names if source.find(name)}
    copies = {second for table in lists for first, second, *_ in table.rows if first in present}
    kept = [index for index, name in enumerate(names) if name not in copies]
    rows, numbers = [cases.rows[index] for index in kept], [cases.row_numbers[index] for index in kept]
    return [replace(cases, rows=rows, row_numbers=numbers)]


def fitzpatrick17k(tables: list[Table], source: Source) -> list[Table]:
    """Its images are fetched one by one, and people name them in three ways. An unrated skin type is -1."""

    def image(cells: dict[str, str]) -> str:
        names = [f"{cells['md5hash']}_crop", cells["md5hash"], cells.get(key("url_alphanum"), "")]
        return next(filter(source.find, names), cells["md5hash"])

    table = _with_column(tables[0], "image", image)
    return [replace(table, rows=[["" if cell == "-1" else cell for cell in row] for row in table.rows])]


def ddi(tables: list[Table], source: Source) -> list[Table]:
    table = _with_column(tables[0], "disease", lambda cells: cells["disease"].replace("-", " "))
    return [_with_column(table, "skin_tone", lambda cells: DDI_SKIN_TYPES.get(cells["skintone"], ""))]


def _with_column(table: Table, heading: str, value: Callable[[dict[str, str]], str]) -> Table:
    """Adds or replaces a column. `value` gets a row's cells by `key` of their headings."""
    heading = table.find(heading) or heading
    keys = [key(column) for column in table.columns]
    rows = [
        list((cells | {heading: value(dict(zip(keys, cells.values(), strict=True)))}).values())
        for _, cells in table.records()
    ]
    return replace(table, columns=list(dict.fromkeys([*table.columns, heading])), rows=rows)
