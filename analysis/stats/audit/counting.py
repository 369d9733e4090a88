"""Which labels count, and what each says of each attribute."""

import numpy as np
import pandas as pd

from analysis.stats.report.options import Options

LABEL = ["annotator", "position"]
MALIGNANT, BENIGN, DIFFERENT = "malignant", "benign", "different"
CONTROL, REPEAT = "control pair", "repeated pair"


def exclusions(labels: pd.DataFrame, options: Options, *, only_shared: bool) -> pd.Series:
    """Why each label is out of the main analysis: the first reason that applies, or nothing.

    One annotator's rejection takes a pair out for all. Where models are compared on the same images, a
    rejection for artefacts takes out its source image for every model.
    """
    own = {
        "case withdrawn": labels["withdrawn"] == 1,
        "arrived after closing": labels["late"] == 1,
        "annotator left": (labels["left"] == 1) & (not options.with_leavers),
        "annotator unfinished": (labels["finished"] == 0) & options.finished_only,
        "marked as a slip": (labels["slip"] == 1) & options.without_slips,
        CONTROL: labels["kind"] == "control",
        REPEAT: labels["kind"] == "repeat",
    }
    verdicts = labels["verdict"].mask(np.logical_or.reduce(list(own.values())))
    artefact, unclear = verdicts == "artefact", verdicts == "cannot_assess"
    shared = {
        "pair rejected for artefacts": artefact.groupby(labels["pair"]).transform("any"),
        "pair could not be assessed": unclear.groupby(labels["pair"]).transform("any"),
        "image rejected for another model": artefact.groupby([labels["dataset"], labels["source"]]).transform(
            "any"
        )
        & only_shared,
    }
    reasons = {reason: applies.astype(bool) for reason, applies in (own | shared).items()}
    return pd.Series(np.select(list(reasons.values()), list(reasons), ""), labels.index, dtype=object)


def findings_of(labels: pd.DataFrame, marks: pd.DataFrame) -> pd.DataFrame:
    """A row for each of these labels and each attribute marked in it, with the label's columns.

    Marks that were merged into one attribute count once. If they point both ways, it is merely different.
    """
    sides = pd.DataFrame({side: marks["towards"] == side for side in (MALIGNANT, BENIGN)})
    seen = sides.groupby([marks[name] for name in [*LABEL, "attribute"]]).any()
    towards = np.where(
        seen[MALIGNANT] == seen[BENIGN], DIFFERENT, np.where(seen[MALIGNANT], MALIGNANT, BENIGN)
    )
    return seen[[]].assign(towards=towards).reset_index().merge(labels, on=LABEL)
