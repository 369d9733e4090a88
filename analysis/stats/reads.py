"""Checks a long table of reads, one row for each reader, case and arm, and puts it in one form."""

import re
from collections.abc import Iterable, Sequence

import numpy as np
import pandas as pd

from analysis.stats.errors import AnalysisError

KEYS = ("reader", "case", "arm")
LABELS = (*KEYS, "group", "level", "period", "truth", "answer")
COLUMNS = (*LABELS, "correct", "seconds", "rating")
YES_NO = {"1": 1.0, "0": 0.0, "true": 1.0, "false": 0.0, "yes": 1.0, "no": 0.0}
CANNOT_ASSESS = re.compile(r"cannot[ _-]assess", re.IGNORECASE)
NAMED_AT_MOST = 10


def check_reads(frame: pd.DataFrame, needs: Sequence[str] = ()) -> pd.DataFrame:
    """A copy with labels as text and measures as numbers. Reader and case are always needed.

    An empty measure stays empty, and each analysis leaves out the reads that lack its own. Without a
    `correct` column, a read is correct when its answer is the truth.
    """
    reads = frame.rename(columns=_heading).dropna(how="all")
    # A table that was read from a file is indexed by its rows there.
    rows = reads.index if reads.index.name == "row" else pd.RangeIndex(1, len(reads) + 1)
    reads = reads.reset_index(drop=True)
    _check_headings(reads, ["reader", "case", *needs])
    if reads.empty:
        raise AnalysisError("There are no reads to analyse yet.")
    for column in reads.columns.intersection(LABELS):
        reads[column] = _as_text(reads[column])
    _unify_capitals(reads, "truth", "answer")
    _unify_capitals(reads, "level")
    _check_keys(reads, rows)
    for column in reads.columns.intersection(["seconds", "rating"]):
        reads[column] = _as_numbers(reads, column)
    if "seconds" in reads:
        _refuse(reads, reads["seconds"] < 0, "seconds", "A time cannot be negative")
    if "truth" in reads:
        _check_truths(reads)
    if "correct" in reads:
        text = _as_text(reads["correct"])
        values = text.map({word: YES_NO.get(word.lower()) for word in text.dropna().unique()}).astype(float)
        _refuse(reads, text.notna() & values.isna(), "correct", 'The column "correct" must hold 1 or 0')
        reads["correct"] = values
    elif "truth" in reads and "answer" in reads:
        reads["correct"] = (reads["answer"] == reads["truth"]).astype(float).where(reads["truth"].notna())
    return reads


def in_order(labels: pd.Series) -> list[str]:
    """The labels that occur, in a categorical's own order or else as people sort them (2 before 10)."""
    present = set(labels.dropna().unique())
    if isinstance(labels.dtype, pd.CategoricalDtype):
        return [label for label in labels.cat.categories if label in present]
    return sorted(present, key=_natural)


def cannot_assess(answers: pd.Series) -> pd.Series:
    return answers.isna() | answers.isin(list(filter(CANNOT_ASSESS.fullmatch, answers.dropna().unique())))


def listed(items: Iterable[object], separator: str = ", ") -> str:
    names = [str(item) for item in items]
    more = f" and {len(names) - NAMED_AT_MOST:,} more" if len(names) > NAMED_AT_MOST else ""
    return separator.join(names[:NAMED_AT_MOST]) + more


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def _natural(label: str) -> tuple[list[int | str], str]:
    parts = re.split(r"([0-9]{1,18})", label.casefold())
    return [int(part) if at % 2 else part for at, part in enumerate(parts)], label


def _heading(name: object) -> str:
    plain = str(name).strip().lower()
    return plain if plain in COLUMNS else str(name)


def _check_headings(reads: pd.DataFrame, needs: Sequence[str]) -> None:
    present = set(reads.columns)
    if {"truth", "answer"} <= present:
        present.add("correct")
    if missing := [f'"{name}"' for name in dict.fromkeys(needs) if name not in present]:
        raise AnalysisError(
            f"The table has no column named {' or '.join(missing)}. Its columns are: {listed(reads.columns)}."
        )
    if len(repeated := reads.columns[reads.columns.duplicated()].intersection(COLUMNS)):
        raise AnalysisError(f"The table has more than one column named {listed(repeated)}.")


def _label(value: object) -> str | None:
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    return str(value).strip() or None


def _as_text(column: pd.Series) -> pd.Series:
    codes, values = pd.factorize(column)
    # The extra None is what the code -1, for a missing value, picks.
    text = pd.Series(np.array([*map(_label, values), None], dtype=object)[codes], dtype=object)
    if isinstance(column.dtype, pd.CategoricalDtype) and column.name in ("arm", "level"):
        order = dict.fromkeys(filter(None, map(_label, column.cat.categories)))
        return text.astype(pd.CategoricalDtype(list(order), ordered=True)).cat.remove_unused_categories()
    return text


def _unify_capitals(reads: pd.DataFrame, *names: str) -> None:
    first_spelling: dict[str, str] = {}
    for name in (name for name in names if name in reads):
        labels = reads[name].dropna().unique()
        spelling = {label: first_spelling.setdefault(label.casefold(), label) for label in labels}
        if any(label != kept for label, kept in spelling.items()):
            reads[name] = reads[name].map(spelling)


def _as_numbers(reads: pd.DataFrame, name: str) -> pd.Series:
    column = reads[name]
    if not pd.api.types.is_numeric_dtype(column):
        column = _as_text(column)
        # Beside decimal points, a comma might separate thousands instead.
        if not column.str.contains(".", regex=False, na=False).any():
            column = column.str.replace(",", ".")
    numbers = pd.to_numeric(column, errors="coerce").astype(float)
    _refuse(reads, column.notna() & ~np.isfinite(numbers), name, f'The column "{name}" must hold numbers')
    return numbers


def _named(rows: pd.DataFrame) -> list[str]:
    keys = [key for key in KEYS if key in rows]
    return [", ".join(map("{} {}".format, keys, row)) for row in rows[keys].to_numpy()]


def _refuse(reads: pd.DataFrame, bad: pd.Series, column: str, rule: str) -> None:
    if bad.any():
        found = map('"{}" for {}'.format, reads.loc[bad, column], _named(reads[bad]))
        raise AnalysisError(f"{rule}, but there is {listed(found, '; ')}.")


def _check_keys(reads: pd.DataFrame, rows: pd.Index) -> None:
    keys = [key for key in KEYS if key in reads]
    for key in keys:
        codes, labels = pd.factorize(reads[key])
        if len(empty := np.flatnonzero(codes < 0)):
            counting = "" if rows.name else ", counting from the first read"
            raise AnalysisError(f"These rows have no {key}{counting}: {listed(rows[empty])}.")
        if key != "case" and (alike := pd.Index(labels).str.casefold().duplicated(keep=False)).any():
            raise AnalysisError(
                f"These {key}s differ only in their capitals: {listed(labels[alike])}. "
                "Spell each one way, or give them different names."
            )
    if (again := reads.duplicated(keys)).any():
        repeated = _named(reads[again].drop_duplicates(keys))
        raise AnalysisError(f"These reads are in the table more than once: {listed(repeated, '; ')}.")


def _check_truths(reads: pd.DataFrame) -> None:
    truths = reads[["case", "truth"]].dropna().drop_duplicates()
    if len(disputed := truths[truths.duplicated("case", keep=False)]):
        cases = [f"{case} ({' and '.join(found)})" for case, found in disputed.groupby("case")["truth"]]
        raise AnalysisError(f"A case can have only one truth, but these have more: {listed(cases)}.")
    if reads["truth"].isna().any():
        reads["truth"] = reads["case"].map(truths.set_index("case")["truth"])
