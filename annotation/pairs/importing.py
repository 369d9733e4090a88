"""Pairs made elsewhere. A wrong row or file refuses the whole import; an unfit pair is counted (rule 8)."""

from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from annotation.models import PairSet
from annotation.pairs.layouts import MAX_TEXT, SET_COLUMNS, Layout, layout_of
from annotation.pairs.services import Findings, NewPair, pair_set_freeze
from studyapp.accounts.models import User
from studyapp.cases.models import Dataset
from studyapp.cases.names import checked_name
from studyapp.cases.sources import Source, open_source
from studyapp.cases.storing import store_images
from studyapp.cases.tables import key
from studyapp.common.errors import Refusal

MAX_PAIRS = 100_000
Progress = Callable[[float, str], None]


def pair_set_import(
    *,
    path: Path,
    name: str,
    scratch: Path,
    user: User | None = None,
    shown_as: str = "",
    progress: Progress = lambda fraction, text: None,
    **stated: Any,
) -> PairSet:
    """`stated` may hold any of SET_COLUMNS, and then comes before the table's own column."""
    name = checked_name(name, taken=PairSet.objects.all(), kind="a set of pairs")
    with open_source(path, scratch=scratch, name=shown_as) as source:
        layout = layout_of(source)
        if len(layout.rows) > MAX_PAIRS:
            raise Refusal(f"{source.name} holds more than {MAX_PAIRS:,} pairs, which is the limit.")
        facts = layout.facts | {
            fact: stated[fact] for fact in SET_COLUMNS if stated.get(fact) not in (None, "")
        }
        has_scores = any("benign_score" in row.scores for row in layout.rows)
        problems = [*_missing(facts, has_scores), *layout.problems, *_damaged(source, layout, progress)]
        if problems:
            raise Refusal(f"Nothing was imported from {source.name}.", problems)

        datasets = Dataset.objects.visible_to(user) if user else Dataset.objects.all()
        dataset = datasets.filter(name__iexact=facts["dataset_name"]).first()
        # Sets are compared within a data set, so its name keeps the spelling that it first came with.
        namesake = PairSet.objects.filter(dataset_name__iexact=facts["dataset_name"]).last()
        cases = {case.key.casefold(): case for case in dataset.cases.only("key")} if dataset else {}
        unknown = sum(row.source.casefold() not in cases for row in layout.rows)
        notes = [f'{unknown:,} of the pairs name no case of "{dataset}".'] if dataset and unknown else []

        def pairs() -> Iterator[NewPair]:
            for done, row in enumerate(layout.rows):
                progress(0.2 + 0.8 * done / len(layout.rows), f"Storing pair {done + 1:,}")
                case = cases.get(row.source.casefold())
                pictures: dict[str, Any] = {role: source.read(file) for role, file in row.files.items()}
                scores: dict[str, Any] = row.scores
                findings = Findings(problem=row.problem, **scores)
                yield NewPair(case=case, source="" if case else row.source, findings=findings, **pictures)

        return pair_set_freeze(
            pairs=pairs(),
            name=name,
            model_name=facts["model_name"],
            generator=facts.get("generator", "Made elsewhere"),
            target_class=_class_code(facts.get("target_class", "malignant"), dataset),
            threshold=facts["threshold"] if has_scores else None,
            dataset=dataset,
            dataset_name=namesake.dataset_name if namesake else facts["dataset_name"],
            modality=facts.get("modality", ""),
            notes=notes,
            is_imported=True,
            user=user,
        )


def _missing(facts: dict[str, Any], has_scores: bool) -> Iterator[str]:
    if "model_name" not in facts:
        yield "Name the model that the pairs were made for."
    if "dataset_name" not in facts:
        yield "Name the data set that their source images come from."
    if has_scores and not 0 < facts.get("threshold", 0) < 1:
        yield "The table has scores, so give the model’s threshold, between 0 and 1."
    for fact, value in facts.items():
        if len(str(value)) > MAX_TEXT:
            yield f"The name of the {SET_COLUMNS[fact][0]} is longer than {MAX_TEXT} characters."


def _damaged(source: Source, layout: Layout, progress: Progress) -> Iterator[str]:
    files = list(dict.fromkeys(file for row in layout.rows for file in row.files.values()))
    for done, fault in enumerate(store_images(source, files, None)):
        progress(0.2 * done / len(files), "Checking the images")
        if isinstance(fault, str):
            yield fault


def _class_code(text: str, dataset: Dataset | None) -> str:
    classes = dataset.class_names.items() if dataset else []
    return next((code for code, name in classes if key(text) in (key(code), key(name))), text)
