"""An audit's data as files."""

import json
from collections.abc import Iterator
from typing import TYPE_CHECKING

from annotation.protocol import protocol_of

if TYPE_CHECKING:
    from analysis.audits.frames import AuditFrames

DATA_FILES = {
    "labels.csv": "Labels, CSV",
    "marks.csv": "Marks, CSV",
    "pairs.csv": "Pairs, CSV",
    "labels.dta": "Labels, Stata",
    "marks.dta": "Marks, Stata",
    "codebook.csv": "Codebook",
}


def data_file(name: str, frames: "AuditFrames") -> Iterator[bytes]:
    from analysis.audits.frames import CODEBOOKS
    from analysis.audits.material import declarations_for
    from analysis.stats.writers import delimited, reads

    table, _, ending = name.partition(".")
    declarations = declarations_for(frames, frames.labels)
    if table == "codebook":
        rows = [[file, *entry] for file, codebook in CODEBOOKS.items() for entry in codebook.items()]
        rows.append(["pairs", "share: …", "That part of the edit’s share of the change in score"])
        notes = [["", "", declaration] for declaration in declarations]
        yield from delimited.csv_chunks([["file", "column", "meaning"], *rows, *notes])
    elif ending == "csv":
        yield from reads.reads_csv(frames.exported(table))
    else:
        title = " ".join([*declarations[:1], frames.audit.name])
        yield reads.reads_stata(frames.exported(table), CODEBOOKS[table], title=title)


def supplement_files(frames: "AuditFrames", declarations: list[str]) -> Iterator[tuple[str, bytes]]:
    """What an audit's archive holds beside its report."""
    for name in DATA_FILES:
        yield f"data/{name}", b"".join(data_file(name, frames))
    facts = {"fingerprint": frames.audit.fingerprint, "declarations": declarations}
    yield (
        "protocol.json",
        json.dumps(protocol_of(frames.audit) | facts, indent=2, ensure_ascii=False).encode(),
    )
