"""What each probe does to one class's probability."""

from dataclasses import dataclass

import numpy as np
from scipy.special import stdtrit

from inference.engine.calls import called_classes
from inference.engine.probes.catalogue import COLUMNS
from inference.probes.models import ProbeRun


@dataclass(frozen=True)
class Effects:
    """Each array but `scores` has a value for each column of the catalogue."""

    model: str
    scores: np.ndarray  # (images, columns)
    mean: np.ndarray  # of the change from the unaltered image
    lower: np.ndarray
    upper: np.ndarray
    other_call: np.ndarray  # the share of images that the model then calls something else


def effects_of(run: ProbeRun, code: str) -> Effects:
    probabilities = np.frombuffer(run.probabilities, "<f4").reshape(len(run.cases), COLUMNS, -1)
    scores = probabilities[:, :, run.classes.index(code)].astype(float)
    mean, reach = clustered_mean(scores - scores[:, :1], [patient for _, patient in run.cases])
    calls = called_classes(run.part.card, probabilities)
    return Effects(
        run.part.model.name, scores, mean, mean - reach, mean + reach, (calls != calls[:, :1]).mean(0)
    )


def clustered_mean(values: np.ndarray, patients: list[str]) -> tuple[np.ndarray, np.ndarray]:
    """Each column's mean, and half its 95% interval, in which a patient's images count as one unit."""
    mean = values.mean(0)
    names, groups = np.unique(patients, return_inverse=True)
    count = len(names)
    if count < 2:
        return mean, np.full_like(mean, np.nan)
    sums = np.zeros((count, values.shape[1]))
    np.add.at(sums, groups, values - mean)
    error = np.sqrt(count / (count - 1) * (sums**2).sum(0)) / len(values)
    return mean, stdtrit(count - 1, 0.975) * error
