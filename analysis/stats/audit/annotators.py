"""How annotators agree: with each other, with the model and with themselves."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from analysis.stats.agreement.coefficients import fleiss_kappa
from analysis.stats.audit.counting import BENIGN, CONTROL, DIFFERENT, LABEL, MALIGNANT, REPEAT, findings_of
from analysis.stats.audit.resampling import Resampler
from analysis.stats.intervals import Estimate

FEWEST_UNUSUAL_PAIRS = 10


@dataclass(frozen=True)
class Agreement:
    """`attribute` is None for the question itself. `same_side` is among annotators who both gave a side."""

    attribute: str | None
    pairs: int
    marked: int
    observed: float
    kappa: Estimate
    same_side: float


def agreements(labels: pd.DataFrame, findings: pd.DataFrame) -> Iterator[Agreement]:
    """Over the pairs that two or more annotators labelled. Not marking an attribute is a category too."""
    pairs = labels.groupby("pair").agg(
        dataset=("dataset", "first"), source=("source", "first"), n=("annotator", "size")
    )
    pairs = pairs[pairs["n"] > 1]
    if pairs.empty:
        return
    resampler = Resampler(pairs)
    places = resampler.places(pairs)

    def agreement(name: str | None, rows: pd.DataFrame, column: str) -> Agreement:
        at, values = pairs.index.get_indexer(rows["pair"]), rows[column].to_numpy()
        sides = [at[(values == side) & (at >= 0)] for side in (MALIGNANT, BENIGN, DIFFERENT)]
        counts = np.column_stack([np.bincount(side, minlength=len(pairs)) for side in sides])
        counts = np.column_stack([counts, pairs["n"].to_numpy() - counts.sum(axis=1)])
        kappa = fleiss_kappa(counts, np.eye(4))
        sided = counts[:, :2].sum(axis=1)
        couples, agreeing = (sided * (sided - 1)).sum(), (counts[:, :2] * (counts[:, :2] - 1)).sum()
        return Agreement(
            name,
            len(pairs),
            int(counts[:, :3].any(axis=1).sum()),
            kappa.pa,
            Estimate(kappa.estimate, *_kappa_limits(counts, resampler, places)),
            float(agreeing / couples) if couples else math.nan,
        )

    yield agreement(None, labels, "chose")
    found = (agreement(str(name), rows, "towards") for name, rows in findings.groupby("attribute"))
    yield from sorted((each for each in found if each.marked), key=lambda each: -each.marked)


@np.errstate(invalid="ignore", divide="ignore")
def _kappa_limits(counts: np.ndarray, resampler: Resampler, places: np.ndarray) -> tuple[float, float]:
    """Percentiles of Fleiss' kappa over resampled source images, unless they would claim too much.

    No resample can hold an agreement that was never seen, so a rare attribute's percentiles are too narrow.
    """
    unusual = np.delete(counts, counts.sum(axis=0).argmax(), axis=1)
    if unusual.any(axis=1).sum() < FEWEST_UNUSUAL_PAIRS or not (unusual > 1).any():
        return math.nan, math.nan

    def mean(values: np.ndarray) -> np.ndarray:
        return resampler.resampled_means(resampler.sums(places, values))

    raters = counts.sum(axis=1)
    observed = mean((counts * (counts - 1)).sum(axis=1) / (raters * (raters - 1)))
    chance = sum(mean(category / raters) ** 2 for category in counts.T)
    kappas = ((observed - chance) / (1 - chance))[np.asarray(chance) < 1 - 1e-12]
    if not len(kappas) or np.ptp(limits := np.percentile(kappas, [2.5, 97.5])) < 1e-9:
        return math.nan, math.nan
    return float(limits[0]), float(limits[1])


def matches(labels: pd.DataFrame) -> dict[str, float]:
    """A table row: how often the member that looked more malignant was the model's."""
    sided = labels[labels["chose"].isin([MALIGNANT, BENIGN])]
    return {
        "Labels": len(labels),
        **Resampler(labels).share_where(labels, labels["chose"] == MALIGNANT).columns("Same as the model"),
        "The other": float((labels["chose"] == BENIGN).mean()),
        "Neither": 1 - len(sided) / len(labels),
        **Resampler(sided)
        .share_where(sided, sided["chose"] == MALIGNANT)
        .columns("Same, where one was chosen"),
    }


def false_marks(every: pd.DataFrame, marks: pd.DataFrame) -> dict[str, float]:
    """A table row: differences seen between identical images."""
    controls = every[(every["excluded"] == CONTROL) & every["verdict"].isin(["A", "B", "neither"])]
    has_marks = pd.Series(controls.set_index(LABEL).index.isin(marks.set_index(LABEL).index), controls.index)
    chose = controls["verdict"] != "neither"
    return {
        "Controls": len(controls),
        "Chose a side": int(chose.sum()),
        "Marked an attribute": int(has_marks.sum()),
        **Resampler(controls).share_where(controls, chose | has_marks).columns("Saw a difference"),
    }


def consistency(every: pd.DataFrame, marks: pd.DataFrame) -> dict[str, float]:
    """A table row: repeats against the same annotator's first label of the pair."""
    showing = ["annotator", "pair"]
    firsts, seconds = every[every["excluded"] == ""], every[every["excluded"] == REPEAT]
    both = firsts.merge(seconds[[*showing, "chose"]], on=showing, suffixes=("", " again"))
    given = [
        findings_of(rows.merge(both[showing]), marks)[[*showing, "attribute", "towards"]]
        for rows in (firsts, seconds)
    ]
    total = len(given[0]) + len(given[1])
    return {
        "Repeats": len(both),
        **Resampler(both).share_where(both, both["chose"] == both["chose again"]).columns("Same answer"),
        "Marks given both times": 2 * len(given[0].merge(given[1])) / total if total else math.nan,
    }
