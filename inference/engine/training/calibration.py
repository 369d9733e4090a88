"""Temperatures and vote weights, fitted on validation cases."""

import numpy as np
from scipy.optimize import minimize, minimize_scalar
from scipy.special import log_softmax, softmax

from inference.engine.voting import soft_vote

TEMPERATURES = (0.2, 20.0)


def class_weights(labels: np.ndarray) -> np.ndarray:
    """Per case, summing to 1, such that every class counts the same."""
    counts = np.bincount(labels)
    return 1 / (counts[labels] * np.count_nonzero(counts))


def log_loss(logits: np.ndarray, labels: np.ndarray, weights: np.ndarray | None = None) -> float:
    """With Platt's softened targets, so that a few cases, all right, cannot call for certainty."""
    logs = log_softmax(logits, axis=1)
    doubt = 1 / (len(labels) + 2)
    losses = -(1 - doubt) * logs[np.arange(len(labels)), labels] - doubt * logs.mean(axis=1)
    return float(np.average(losses, weights=weights))


def fit_temperature(logits: np.ndarray, labels: np.ndarray, weights: np.ndarray | None = None) -> float:
    best = minimize_scalar(
        lambda log_t: log_loss(logits / np.exp(log_t), labels, weights), bounds=tuple(np.log(TEMPERATURES))
    )
    return float(np.exp(best.x))


def calibrated_loss(logits: np.ndarray, labels: np.ndarray, weights: np.ndarray | None) -> float:
    """The loss that is left after calibration: overconfidence alone is no reason to stop or to reject."""
    return log_loss(logits / fit_temperature(logits, labels, weights), labels, weights)


def fit_vote(probabilities: np.ndarray, labels: np.ndarray, *, balance: bool) -> tuple[list[float], float]:
    """Weights and a temperature for (modalities, cases, classes), which is NaN where an image is missing."""

    def logits(raw_weights: np.ndarray) -> np.ndarray:
        return np.log(soft_vote(probabilities, softmax(raw_weights)).clip(1e-12))

    def loss(raw: np.ndarray) -> float:
        fit = log_loss(logits(raw[1:]) / np.exp(raw[0]), labels, class_weights(labels) if balance else None)
        return fit + (raw**2).sum() / len(labels)  # few cases leave the weights near even

    raw_weights = minimize(loss, np.zeros(len(probabilities) + 1)).x[1:]
    return softmax(raw_weights).tolist(), fit_temperature(logits(raw_weights), labels)
