"""Fit a head on a frozen backbone. Features are computed once, so every case can serve for validation."""

from collections.abc import Iterator

import numpy as np
import torch
from scipy.special import log_softmax

from inference.engine.checkpoints import fill_array
from inference.engine.hardware import Batches
from inference.engine.probe import Probe
from inference.engine.training.augment import augment
from inference.engine.training.task import Fit, Task, balanced_accuracy, best_point

FOLDS = 5
PENALTIES = np.geomspace(1e-2, 1e-6, 9)
MOST_CHANGED_PER_CLASS = 900
MOST_CHANGED_PER_IMAGE = 8
BIAS_SCALE = 0.1  # near that of a feature, which makes the optimiser's work easier


def fit_head(task: Task) -> Fit:
    probe = task.classifier.members[0]
    assert isinstance(probe, Probe)
    rows = np.concatenate([np.arange(len(task.labels)), _rows_to_change(task)])
    features = np.array(_features(task, probe, rows))
    mean, variance = features.mean(axis=0), features.var(axis=0)
    features -= mean
    features /= np.sqrt((variance + probe.standardise.eps) * features.shape[1])

    # One head for each fold, which never sees that fold, and a last that sees everything.
    heads = _Heads(features, task.labels[rows], _row_weights(task, rows), probe.head.out_features)
    scored = np.flatnonzero(task.is_first)
    labels = task.labels[scored]
    curve: list[dict[str, float]] = []
    for step, penalty in enumerate(PENALTIES):
        task.progress(0.95 + 0.05 * step / len(PENALTIES), "fitting the head")
        logits = heads.fit(penalty)[scored]
        unseen, seen = logits[np.arange(len(scored)), task.folds[scored]], logits[:, FOLDS]
        training = {
            "training_loss": float(-log_softmax(seen, axis=1)[np.arange(len(labels)), labels].mean()),
            "training_accuracy": balanced_accuracy(seen.argmax(axis=1), labels),
        }
        curve.append(training | task.validation_point(scored, unseen))
        if best_point(curve) == step:
            best_logits, state = unseen, heads.last_head()
        elif step >= 4:
            break
    probe.head.load_state_dict(state)
    statistics = {"running_mean": torch.from_numpy(mean), "running_var": torch.from_numpy(variance)}
    probe.standardise.load_state_dict(probe.standardise.state_dict() | statistics)
    return Fit(scored, best_logits, curve)


def _rows_to_change(task: Task) -> np.ndarray:
    """As many augmented copies for each class, so that rare classes get the most for each image."""
    if task.recipe.augmentation == "none":
        return np.array([], int)
    rng = np.random.default_rng(task.seed)
    by_class = [np.flatnonzero(task.labels == label) for label in np.unique(task.labels)]
    wanted = min(MOST_CHANGED_PER_CLASS, max(map(len, by_class)))
    return np.concatenate(
        [np.resize(rng.permutation(own), min(wanted, MOST_CHANGED_PER_IMAGE * len(own))) for own in by_class]
    )


def _row_weights(task: Task, rows: np.ndarray) -> np.ndarray:
    """(rows, heads). Augmented copies weigh half in every class, or their look would betray the rare ones."""
    labels = task.labels[rows]
    kinds = 2 * labels + (np.arange(len(rows)) >= len(task.labels))
    class_share = 1 if task.recipe.balance else np.bincount(task.labels)[labels]
    columns = []
    for fold in range(FOLDS + 1):
        used = task.folds[rows] != fold
        weights = used * class_share / np.bincount(kinds, used)[kinds].clip(1)
        columns.append(weights / weights.sum())
    return np.stack(columns, axis=1).astype(np.float32)


def _features(task: Task, probe: Probe, rows: np.ndarray) -> np.ndarray:
    classifier, card = task.classifier, task.classifier.card

    def pixels(position: int) -> np.ndarray:
        kind = task.recipe.augmentation if position >= len(task.labels) else "none"
        return augment(task.pixels[rows[position]], kind, np.random.default_rng([task.seed, position]))

    @torch.no_grad()
    def compute(positions: range) -> np.ndarray:
        images = classifier.normalise(classifier.to_tensor([pixels(position) for position in positions]))
        with classifier.hardware.autocast():
            return probe.features(images).cpu().numpy()

    def features_from(start: int) -> Iterator[np.ndarray]:
        batches = Batches(classifier.hardware.batch_size(card.width, card.height))
        for batch in batches.map(compute, range(start, len(rows))):
            yield from batch

    return fill_array(
        task.folder / "features.npy",
        (len(rows), probe.head.in_features),
        np.float32,
        features_from,
        lambda done: task.progress(0.95 * done / len(rows), f"view {done:,} of {len(rows):,}"),
    )


class _Heads:
    """Penalised logistic regressions that differ only in row weights, and share each pass over the rows."""

    def __init__(self, features: np.ndarray, labels: np.ndarray, weights: np.ndarray, classes: int) -> None:
        self.features, self.weights = features, weights[:, :, None]
        self.truth = np.eye(classes, dtype=np.float32)[labels][:, None]
        self.shape = (len(features), weights.shape[1], classes)
        self.slopes = torch.zeros(features.shape[1], weights.shape[1] * classes)
        self.biases = torch.zeros(weights.shape[1] * classes)

    def fit(self, penalty: float) -> np.ndarray:
        """Go on from the last fit. Returns logits, (rows, heads, classes)."""

        def loss_and_gradient() -> float:
            logs = log_softmax(self._logits(), axis=2)
            errors = ((np.exp(logs) - self.truth) * self.weights).reshape(len(logs), -1)
            self.slopes.grad = torch.from_numpy(self.features.T @ errors) + penalty * self.slopes
            self.biases.grad = torch.from_numpy(BIAS_SCALE * errors.sum(axis=0))
            misfit = -(logs * self.truth * self.weights).sum(dtype=np.float64)
            return float(misfit + penalty / 2 * self.slopes.square().sum().item())

        optimiser = torch.optim.LBFGS(
            [self.slopes, self.biases],
            max_iter=40,
            history_size=10,
            tolerance_change=1e-5,
            line_search_fn="strong_wolfe",
        )
        optimiser.step(loss_and_gradient)
        return self._logits()

    def last_head(self) -> dict[str, torch.Tensor]:
        """As the state of a linear layer on features of unit variance."""
        classes = self.shape[2]
        return {
            "weight": self.slopes[:, -classes:].T / len(self.slopes) ** 0.5,
            "bias": BIAS_SCALE * self.biases[-classes:],
        }

    def _logits(self) -> np.ndarray:
        return (self.features @ self.slopes.numpy() + BIAS_SCALE * self.biases.numpy()).reshape(self.shape)
