"""An audit's labels, marks and pairs as tables, unblinded. None names a person (rule 7)."""

from collections import defaultdict
from functools import cached_property

import numpy as np
import pandas as pd
from django.db.models import QuerySet

from analysis.stats.audit.counting import BENIGN, DIFFERENT, LABEL, MALIGNANT, exclusions
from analysis.stats.report.options import Options
from annotation.models import Audit, Item, Label, Mark, Pair, PairSet
from annotation.services.labels import remaining_turns
from annotation.services.terms import attributes_of
from annotation.vocabulary import PART_OF

PAIR = {
    "pair": "The number of the pair’s set in this audit, and its own number in that set",
    "dataset": "The data set of the source image",
    "classifier": "The model that the pair was made for",
    "source": "The source image’s case; pairs that share one are not independent",
}
DECLARED = {
    "simulated": "1 if the annotator is simulated",
    "generated": "1 if the lesions are generated images, of no real patient",
}
SHOWING = {
    "annotator": "The annotator’s pseudonym",
    "position": "The place of the showing in the annotator’s own order",
    "kind": "pair, repeat, or control (one member shown twice)",
    **PAIR,
    "malignant_side": "A or B: where the member with the high score stood; empty for a control",
    "excluded": "Why the label is out of the main analysis; empty if it counts",
}
CODEBOOKS = {
    "labels": {
        **SHOWING,
        "verdict": "As given: A, B, neither, artefact or cannot_assess",
        "chose": "The verdict unblinded: malignant (the high score), benign or neither",
        "seconds": "Time on the screen",
        "comment": "The annotator’s comment",
        "received_at": "When the server stored it, in UTC",
        "slip": "1 if the annotator marked it as a slip; it still counts, unless excluded",
        **DECLARED,
    },
    "marks": {
        **SHOWING,
        "words": "As chosen or typed",
        "direction": "As given: a_only, a_more, different, b_more or b_only",
        "attribute": "What the words are merged into, or else the words",
        "is_opposite": "1 if the words were merged as the attribute’s opposite, which turns their direction round",
        "towards": "The member in which the attribute is stronger: malignant, benign or different",
        **DECLARED,
    },
    "pairs": {
        **PAIR,
        "generator": "How the pair was made",
        "class": "The class whose score, against the rest, is high in the malignant member and low in the benign",
        "threshold": "The score from which the model calls an image positive",
        "original_score": "The model’s score for the source image",
        "benign_score": "Its score for the benign member",
        "malignant_score": "Its score for the malignant member",
        "robust": "1 if the pair is still valid after compression and rescaling",
        "visible": "1 if a region differs by a colour difference that a person can see",
        **DECLARED,
    },
}


class AuditFrames:
    """One reading of an audit, which labels that arrive meanwhile do not enter."""

    def __init__(self, audit: Audit, options: Options) -> None:
        self.audit, self.options = audit, options
        self.pair_sets = [row.pair_set for row in audit.screenings.select_related("pair_set__dataset")]
        self._labels = Label.objects.filter(annotator__audit=audit)

    def exported(self, name: str) -> pd.DataFrame:
        if name == "marks":
            return self.marks.merge(self.labels.drop(columns="malignant_side"), on=LABEL)[
                list(CODEBOOKS[name])
            ]
        if name == "pairs":
            pairs = self.pairs.assign(simulated=int(self.audit.has_simulated_annotators))
            return pairs[list(CODEBOOKS[name])].join(self.shares.add_prefix("share: "), on="pair")
        return self.labels[list(CODEBOOKS[name])]

    @cached_property
    def classifier_names(self) -> dict[PairSet, str]:
        """The model's name, with whatever else it takes to tell its sets apart."""
        kinds = defaultdict(set)
        for each in self.pair_sets:
            kinds[each.model_name].add(each.classifier)
        names = {}
        for each in self.pair_sets:
            varying = (len(set(values)) > 1 for values in zip(*kinds[each.model_name], strict=True))
            extra = ", ".join(
                value for value, varies in zip(each.classifier, varying, strict=True) if varies and value
            )
            names[each] = f"{each.model_name} ({extra})" if extra else each.model_name
        return names

    @cached_property
    def pairs(self) -> pd.DataFrame:
        shown = Pair.objects.filter(items__audit=self.audit, items__kind=Item.Kind.PAIR)
        scores = {name: name for name in ("original_score", "benign_score", "malignant_score")}
        plain = {name: name for name in ("id", "pair_set", "number", "source", "copies", "shares")}
        pairs = _frame(shown, **plain, **scores, robust="is_robust", visible="is_visible")
        sets = pd.DataFrame(
            {
                "pair_set": each.pk,
                "set_number": number,
                "dataset": each.dataset_name,
                "classifier": self.classifier_names[each],
                "generator": each.generator,
                "class": each.target_name,
                "threshold": each.threshold,
                "generated": int(each.is_generated),
            }
            for number, each in enumerate(self.pair_sets, 1)
        )
        pairs = pairs.merge(sets).astype(dict.fromkeys([*scores, "threshold", "robust", "visible"], float))
        # Not "1-2" or "1.10", which a spreadsheet would turn into a date or a number.
        names = "S" + pairs["set_number"].astype(str) + "P" + pairs["number"].astype(str)
        return pairs.assign(pair=names, withdrawn=pairs["copies"].map(len).eq(0).astype(int))

    @cached_property
    def shares(self) -> pd.DataFrame:
        """By pair, with a column for each part of the edit."""
        return pd.DataFrame(self.pairs["shares"].tolist(), index=self.pairs["pair"], dtype=float)

    @cached_property
    def labels(self) -> pd.DataFrame:
        own = {name: name for name in ("verdict", "milliseconds", "comment", "received_at")}
        labels = _frame(
            self._labels.order_by("annotator", "turn__position"),
            label="id",
            annotator="annotator__pseudonym",
            position="turn__position",
            kind="turn__item__kind",
            id="turn__item__pair",
            malignant_side="turn__malignant_side",
            slip="is_slip",
            late="is_late",
            left="annotator__has_left",
            simulated="annotator__is_simulated",
            **own,
        ).astype(
            dict.fromkeys(
                ["label", "id", "position", "milliseconds", "slip", "late", "left", "simulated"], int
            )
        )
        labels = labels.merge(self.pairs[["id", *PAIR, "generated", "withdrawn"]], on="id", how="left")
        finished = [
            each.pseudonym for each in self.audit.annotators.all() if not remaining_turns(each).exists()
        ]
        is_control, verdict = labels["kind"] == Item.Kind.CONTROL, labels["verdict"]
        choices = [
            is_control,
            verdict == labels["malignant_side"],
            verdict.isin(["A", "B"]),
            verdict == "neither",
        ]
        labels = labels.assign(
            malignant_side=labels["malignant_side"].mask(is_control, ""),
            chose=np.select(choices, ["", MALIGNANT, BENIGN, "neither"], ""),
            seconds=labels["milliseconds"] / 1000,
            received_at=pd.to_datetime(labels["received_at"], utc=True),
            finished=labels["annotator"].isin(finished).astype(int),
        )
        return labels.assign(excluded=exclusions(labels, self.options, only_shared=self.audit.only_shared))

    @cached_property
    def marks(self) -> pd.DataFrame:
        showings = self.labels[["label", *LABEL, "malignant_side"]]
        rows = Mark.objects.filter(label__annotator__audit=self.audit).order_by("pk")
        marks = _frame(rows, label="label", term="term", words="words", direction="direction")
        marks = showings.merge(marks.astype({"label": int, "term": int}), on="label")
        terms = {term.pk: term for term in self.audit.terms.all()}
        resolved = attributes_of(terms.values())
        names = {pk: attribute.name for pk, (attribute, _) in resolved.items()}
        parts = {pk: PART_OF.get(names[pk]) or PART_OF.get(terms[pk].name, "") for pk in terms}
        is_opposite = marks["term"].isin([pk for pk, (_, opposite) in resolved.items() if opposite])
        in_a = marks["direction"].isin([Mark.Direction.A_ONLY, Mark.Direction.A_MORE])
        cases = [
            marks["malignant_side"] == "",
            marks["direction"] == Mark.Direction.DIFFERENT,
            (in_a == (marks["malignant_side"] == "A")) ^ is_opposite,
        ]
        return marks.assign(
            attribute=marks["term"].map(names).astype(object),
            part=marks["term"].map(parts).astype(object),
            is_opposite=is_opposite.astype(int),
            towards=np.select(cases, ["", DIFFERENT, MALIGNANT], BENIGN),
        ).drop(columns="label")


def _frame(rows: QuerySet, **columns: str) -> pd.DataFrame:
    return pd.DataFrame(list(rows.values_list(*columns.values())), columns=list(columns))
