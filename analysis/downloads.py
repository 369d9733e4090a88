"""A study's reads as files."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from studyapp.studies.models import Study

if TYPE_CHECKING:
    import pandas as pd

READ_FILES = {
    "reads.csv": "Reads, CSV",
    "reads.dta": "Reads, Stata",
    "reads-imrmc.csv": "Ratings, iMRMC",
    "codebook.csv": "Codebook",
}


def read_file(name: str, study: Study, every: "pd.DataFrame") -> Iterator[bytes]:
    """`every` holds all the answers. iMRMC has no column for exclusions, so it gets only those that count."""
    from analysis.material.study import CODEBOOK
    from analysis.stats.report.material import DECLARED_BY_COLUMN, declarations_of
    from analysis.stats.writers import delimited, reads

    if name == "reads.csv":
        yield from reads.reads_csv(every)
    elif name == "reads.dta":
        yield reads.reads_stata(every, CODEBOOK, title=" ".join([*declarations_of(every)[:1], study.name]))
    elif name == "reads-imrmc.csv":
        label = "_".join(column for column in DECLARED_BY_COLUMN if every[column].any())
        yield reads.reads_imrmc(every[every["excluded"] == ""], study.positive_classes, label=label)
    else:
        values = _values(study)
        rows = [[column, meaning, values.get(column, "")] for column, meaning in CODEBOOK.items()]
        notes = [["", declaration, ""] for declaration in declarations_of(every)]
        yield from delimited.csv_chunks([["column", "meaning", "values"], *rows, *notes])


def _values(study: Study) -> dict[str, str]:
    questions = {question.kind: question for question in study.questions.all()}
    coded: dict[str, dict] = {
        "arm": dict(study.arms.values_list("code", "name")),
        "truth": study.class_names,
        "answer": study.class_names,
        "advice": study.dataset.class_names,
        "confidence": dict(enumerate(getattr(questions.get("confidence"), "options", []), start=1)),
    }
    values = {
        column: "; ".join(f"{code} = {name}" for code, name in names.items())
        for column, names in coded.items()
    }
    return values | {
        "level": "; ".join(study.levels),
        "management": "; ".join(getattr(questions.get("management"), "options", [])),
        "rating": getattr(questions.get("likelihood"), "text", ""),
    }
