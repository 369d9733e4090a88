"""How well a set of class probabilities matches the truth, with intervals that resample patients."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse

from analysis.stats.errors import AnalysisError
from analysis.stats.intervals import Estimate, normal_interval, score_interval

CALIBRATION_BINS = 15
RESAMPLES = 1000
WEIGHTS_AT_ONCE = 1_000_000


class ClassScores(NamedTuple):
    """One class against all the others."""

    cases: int
    precision: Estimate
    recall: Estimate
    specificity: Estimate
    f1: Estimate
    auc: Estimate


@dataclass(frozen=True)
class Scores:
    """Means over classes take in the classes that have a case. `confusion` has the truth in its rows."""

    cases: int
    patients: int
    accuracy: Estimate
    balanced_accuracy: Estimate
    macro_f1: Estimate
    macro_auc: Estimate
    calibration_error: Estimate
    brier: Estimate
    per_class: dict[str, ClassScores]
    confusion: pd.DataFrame
    reliability: pd.DataFrame


def score(
    truth: Sequence[Any],
    probabilities: Any,
    classes: Sequence[Any],
    *,
    patients: Sequence[Any] | None = None,
    predicted: Sequence[Any] | None = None,
    resamples: int = RESAMPLES,
    seed: int = 0,
) -> Scores:
    """Score `probabilities` (a row per case, a column per class) against each case's true class.

    A case without a patient id is its own patient. The predicted class is the most probable one unless
    `predicted` gives it, as for a model with its own threshold. A true class that the model does not
    know has probability 0. `resamples=0` skips the intervals.
    """
    sample = _Sample(truth, probabilities, classes, predicted)
    patient = _patient_codes(patients, sample.size)
    point = {name: values[0] for name, values in sample.measure(np.ones((1, sample.size))).items()}
    draws = _resample(sample, patient, resamples, seed)
    present = sample.is_true.any(axis=0)
    for name in ("recall", "jaccard", "auc"):
        # A rare class can drop out of a resample; the mean must still be over the same classes.
        draws["filled " + name] = np.where(np.isnan(draws[name]), point[name], draws[name])[:, present]

    def patients_in(cases: np.ndarray) -> int:
        return np.unique(patient[cases]).size

    def share(name: str, column: int, among: np.ndarray) -> Estimate:
        variance = _variance(draws[name][:, column])
        return score_interval(point[name][column], variance, patients_in(among), at_most=among.sum())

    def mean_over_classes(values: np.ndarray, resampled: np.ndarray) -> Estimate:
        sizes = np.array([patients_in(cases) for cases in sample.is_true.T[present]])
        variance = _variance(resampled.mean(axis=1))
        return score_interval(values[present].mean(), variance, sizes.size**2 / (1 / sizes).sum())

    per_class = {}
    for column, name in enumerate(sample.classes):
        true, called = sample.is_true[:, column], sample.is_called[:, column]
        fewer_patients = min(patients_in(true), patients_in(~true))
        per_class[name] = ClassScores(
            cases=int(true.sum()),
            precision=share("precision", column, called),
            recall=share("recall", column, true),
            specificity=share("specificity", column, ~true),
            f1=Estimate(*map(_f1, share("jaccard", column, true | called))),
            auc=score_interval(point["auc"][column], _variance(draws["auc"][:, column]), fewer_patients),
        )
    return Scores(
        cases=sample.size,
        patients=int(patient.max()) + 1,
        accuracy=share("accuracy", 0, np.ones(sample.size, bool)),
        balanced_accuracy=mean_over_classes(point["recall"], draws["filled recall"]),
        macro_f1=mean_over_classes(_f1(point["jaccard"]), _f1(draws["filled jaccard"])),
        macro_auc=mean_over_classes(point["auc"], draws["filled auc"]),
        calibration_error=normal_interval(point["ece"][0], _variance(draws["ece"][:, 0]), floor=0),
        brier=normal_interval(point["brier"][0], _variance(draws["brier"][:, 0]), floor=0),
        per_class=per_class,
        confusion=pd.DataFrame(
            sample.is_true.T.astype(int) @ sample.is_called, index=sample.classes, columns=sample.classes
        ),
        reliability=sample.reliability(),
    )


class _Sample:
    """The cases laid out so that every resample is scored at once, as a row of case weights."""

    def __init__(
        self,
        truth: Sequence[Any],
        probabilities: Any,
        classes: Sequence[Any],
        predicted: Sequence[Any] | None,
    ) -> None:
        labels = np.array([str(label) for label in truth])
        known = [str(name) for name in classes]
        given = np.asarray(probabilities, dtype=float)
        if not labels.size:
            raise AnalysisError("There is no case with a known diagnosis to score.")
        if given.shape != (labels.size, len(known)) or not np.isfinite(given).all():
            raise AnalysisError("Every case needs one probability for each class.")
        self.size = labels.size
        self.classes = known + sorted(set(labels.tolist()) - set(known))
        names = np.array(self.classes)
        calls = names[given.argmax(axis=1)] if predicted is None else np.array([str(p) for p in predicted])
        padded = np.pad(given, ((0, 0), (0, len(names) - len(known))))
        self.is_true, self.is_called = labels[:, None] == names, calls[:, None] == names
        self.right = (labels == calls).astype(float)
        self.squared_error = ((padded - self.is_true) ** 2).sum(axis=1)
        self.confidence = padded.max(axis=1)
        self.top_is_right = self.is_true[np.arange(self.size), padded.argmax(axis=1)].astype(float)
        self.bin = np.clip(np.ceil(self.confidence * CALIBRATION_BINS) - 1, 0, CALIBRATION_BINS - 1).astype(
            int
        )
        self.gap_by_bin = _spread(self.top_is_right - self.confidence, self.bin)
        ranks = [np.unique(column, return_inverse=True)[1] for column in padded.T]
        self.by_rank = [
            (_spread(true, rank), _spread(~true, rank))
            for true, rank in zip(self.is_true.T, ranks, strict=True)
        ]

    @np.errstate(invalid="ignore", divide="ignore")
    def measure(self, weights: np.ndarray) -> dict[str, np.ndarray]:
        """Each measure with a row per row of weights, and a column per class where it has one."""
        total = weights.sum(axis=1, keepdims=True)
        true, called = weights @ self.is_true, weights @ self.is_called
        hits = weights @ (self.is_true & self.is_called)
        by_case = np.ascontiguousarray(weights.T)
        wins = np.empty_like(true)
        for column, (positive, negative) in enumerate(self.by_rank):
            tied = negative @ by_case
            wins[:, column] = ((positive @ by_case) * (tied.cumsum(axis=0) - tied / 2)).sum(axis=0)
        return {
            "accuracy": weights @ self.right[:, None] / total,
            "precision": hits / called,
            "recall": hits / true,
            "specificity": (total - true - called + hits) / (total - true),
            "jaccard": hits / (true + called - hits),
            "auc": wins / (true * (total - true)),
            "ece": np.abs(self.gap_by_bin @ by_case).sum(axis=0)[:, None] / total,
            "brier": weights @ self.squared_error[:, None] / total,
        }

    def reliability(self) -> pd.DataFrame:
        """In groups of equal size: a bin that held one case would be drawn at 0 or 100%."""
        groups = min(max(self.size // 20, 3), CALIBRATION_BINS)
        ranks = np.sort(self.confidence).searchsorted(self.confidence)
        cases = pd.DataFrame({"confidence": self.confidence, "accuracy": self.top_is_right})
        grouped = cases.groupby(ranks * groups // self.size)
        return grouped.mean().assign(cases=grouped.size()).reset_index(drop=True)


def _spread(values: np.ndarray, group: np.ndarray) -> sparse.csr_array:
    """The matrix that sums weighted `values` within each group."""
    matrix = sparse.csr_array((values.astype(float), (group, np.arange(group.size))))
    matrix.eliminate_zeros()
    return matrix


def _patient_codes(patients: Sequence[Any] | None, size: int) -> np.ndarray:
    if patients is None:
        return np.arange(size)
    codes, names = pd.factorize(pd.Series(list(patients), dtype=object).mask(lambda ids: ids == ""))
    unknown = codes < 0
    return np.where(unknown, len(names) + np.cumsum(unknown) - 1, codes)


def _resample(sample: _Sample, patient: np.ndarray, resamples: int, seed: int) -> dict[str, np.ndarray]:
    count = int(patient.max()) + 1
    random = np.random.default_rng(seed)
    step = max(1, WEIGHTS_AT_ONCE // sample.size)
    batches = [
        sample.measure(random.multinomial(count, np.full(count, 1 / count), size)[:, patient].astype(float))
        for size in [min(step, resamples - done) for done in range(0, resamples, step)] or [0]
    ]
    return {name: np.concatenate([batch[name] for batch in batches]) for name in batches[0]}


def _variance(draws: np.ndarray) -> float:
    defined = draws[~np.isnan(draws)]
    return float(defined.var(ddof=1)) if defined.size > 1 else np.nan


def _f1(jaccard: Any) -> Any:
    """F1 rises with hits / (hits + misses + false alarms), a proportion that takes a score interval."""
    return 2 * jaccard / (1 + jaccard)
