"""What fitting one network to one modality is given, and what it gives back."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from inference.engine.classifier import Classifier
from inference.engine.progress import Progress
from inference.engine.training.calibration import calibrated_loss, class_weights, log_loss
from inference.engine.training.recipes import Recipe


@dataclass(frozen=True, kw_only=True)
class Task:
    """The arrays have a row for each training or validation image. Test images never get this far."""

    classifier: Classifier
    recipe: Recipe
    pixels: np.ndarray
    labels: np.ndarray
    is_first: np.ndarray
    is_validation: np.ndarray
    folds: np.ndarray
    seed: int
    folder: Path
    progress: Progress

    def validation_point(self, rows: np.ndarray, logits: np.ndarray) -> dict[str, float]:
        """The validation half of a point on the learning curve."""
        labels = self.labels[rows]
        weights = class_weights(labels) if self.recipe.balance else None
        loss = calibrated_loss if self.recipe.scheduled else log_loss
        return {
            "validation_loss": loss(logits, labels, weights),
            "validation_accuracy": balanced_accuracy(logits.argmax(axis=1), labels),
        }


@dataclass(frozen=True)
class Fit:
    """The fitted weights are left in the task's classifier."""

    rows: np.ndarray  # first images whose `logits` come from weights that were not fitted to them
    logits: np.ndarray
    curve: list[dict[str, float]]


def balanced_accuracy(called: np.ndarray, labels: np.ndarray) -> float:
    return float(class_weights(labels) @ (called == labels))


def best_point(curve: list[dict[str, float]]) -> int:
    return min(range(len(curve)), key=lambda step: curve[step]["validation_loss"])
