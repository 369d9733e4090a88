"""A table of reads as the files that other programs take."""

import io
import textwrap
from collections.abc import Collection, Iterator, Mapping

import pandas as pd

from analysis.stats.errors import AnalysisError
from analysis.stats.writers.delimited import csv_chunks

# pandas will not write a Stata variable named "case", which Mata reserves.
STATA_NAMES = {"case": "case_id"}
STATA_LABEL = 80  # characters


def reads_csv(reads: pd.DataFrame) -> Iterator[bytes]:
    """In pieces, so that a download can begin at once. A missing value is an empty cell."""
    columns = [_plain(reads[name]) for name in reads.columns]
    return csv_chunks([list(reads.columns), *zip(*columns, strict=True)])


def reads_stata(reads: pd.DataFrame, codebook: Mapping[str, str], *, title: str = "") -> bytes:
    """Stata 14 or later, with the codebook as variable labels."""
    frame = reads.copy()
    for name in frame.columns:
        if not pd.api.types.is_numeric_dtype(frame[name]):
            frame[name] = pd.Series([value or "" for value in _plain(frame[name])], frame.index, dtype=str)
    labels = {STATA_NAMES.get(name, name): _stata_label(text) for name, text in codebook.items()}
    file = io.BytesIO()
    frame.rename(columns=STATA_NAMES).to_stata(
        file,
        write_index=False,
        version=118,
        variable_labels=labels,
        data_label=textwrap.shorten(title, STATA_LABEL, placeholder="…"),
    )
    return file.getvalue()


def reads_imrmc(reads: pd.DataFrame, positive: Collection[str], *, label: str = "") -> bytes:
    """The four columns that iMRMC's `doIMRMC` takes: a truth row for each case, then the ratings.

    The format has no place for a note, so `label` ("simulated", say) goes before each reader's name.
    """
    rated = reads.dropna(subset="rating")
    if "truth" in {*rated["reader"], *rated["arm"]}:
        raise AnalysisError('iMRMC keeps the name "truth" for itself. Rename that reader or arm.')
    cases = rated.drop_duplicates("case")
    is_positive = cases["truth"].isin(positive).astype(int)
    frame = pd.concat(
        [
            pd.DataFrame(
                {"readerID": "truth", "caseID": cases["case"], "modalityID": "truth", "score": is_positive}
            ),
            pd.DataFrame(
                {
                    "readerID": (f"{label}_" if label else "") + rated["reader"].astype(str),
                    "caseID": rated["case"],
                    "modalityID": rated["arm"].astype(str),
                    "score": rated["rating"],
                }
            ),
        ]
    )
    return b"".join(reads_csv(frame)).removeprefix(
        b"\xef\xbb\xbf"
    )  # R may read the mark into the first heading.


def _stata_label(text: str) -> str:
    return textwrap.shorten(text, STATA_LABEL, placeholder="… (see codebook)")


def _plain(column: pd.Series) -> list:
    if isinstance(column.dtype, pd.DatetimeTZDtype):
        seconds = column.dt.tz_convert(None).to_numpy().astype("datetime64[s]")
        return [text + "Z" for text in seconds.astype(str).tolist()]
    if pd.api.types.is_float_dtype(column) and (column.dropna() % 1 == 0).all():
        column = column.astype("Int64")
    return column.astype(object).where(column.notna(), None).tolist()
