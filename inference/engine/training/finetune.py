"""Train a whole network by gradient descent, keeping the epoch that validates best."""

import math
from collections import defaultdict
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from inference.engine.checkpoints import replacing
from inference.engine.errors import EngineError
from inference.engine.hardware import Batches
from inference.engine.probe import Probe
from inference.engine.training.augment import augment
from inference.engine.training.task import Fit, Task, balanced_accuracy, best_point

WARM_UP_SHARE = 0.06
WEIGHT_DECAY = 0.05
FIRST_LAYER_RATE = 0.2  # of the last layer's: early layers hold what transfers best
HEAD_RATE = 4
CONVOLUTION_RATE = 5


def fine_tune(task: Task) -> Fit:
    trainer = _Trainer(task)
    network, recipe = trainer.network, task.recipe
    rows = np.flatnonzero(task.is_validation & task.is_first)
    checkpoint = task.folder / "epoch.pt"
    state: dict[str, Any] = {"curve": []}
    if checkpoint.exists():
        state = torch.load(checkpoint, map_location="cpu", weights_only=True)
        network.load_state_dict(state["weights"])
        trainer.optimiser.load_state_dict(state["optimiser"])
    curve = state["curve"]
    while len(curve) < recipe.epochs and not (curve and len(curve) - best_point(curve) > recipe.patience):
        point = trainer.run_epoch(len(curve))
        logits = trainer.validate(rows, epoch=len(curve))
        if not np.isfinite(logits).all():
            raise EngineError("Training went astray and gave no numbers. Try a smaller learning rate.")
        curve.append(point | task.validation_point(rows, logits))
        if best_point(curve) == len(curve) - 1:
            state["best_weights"] = {k: v.to("cpu", copy=True) for k, v in network.state_dict().items()}
            state["best_logits"] = torch.from_numpy(logits)
        state |= {"weights": network.state_dict(), "optimiser": trainer.optimiser.state_dict()}
        with replacing(checkpoint) as unfinished:
            torch.save(state, unfinished)
    network.load_state_dict(state["best_weights"])
    network.requires_grad_(False).eval()
    return Fit(rows, state["best_logits"].numpy(), curve)


class _Trainer:
    def __init__(self, task: Task) -> None:
        self.task, self.recipe, self.classifier = task, task.recipe, task.classifier
        card, hardware = self.classifier.card, self.classifier.hardware
        self.network = self.classifier.members[0]
        self.rows = np.flatnonzero(~task.is_validation)
        fewest, most = self.recipe.epoch_images or (self.recipe.batch, len(self.rows))
        self.steps = math.ceil(max(fewest, min(most, len(self.rows))) / self.recipe.batch)
        counts = np.bincount(task.labels[self.rows], minlength=card.outputs)
        self.shares = np.where(counts, counts**self.recipe.sampling_power, 0)
        self.shares = self.shares / self.shares.sum()
        # Logit adjustment: the loss adds the classes' shares, so the network's own logits lack them.
        log_shares = np.log(self.shares.clip(1e-6)) * self.recipe.balance
        self.log_shares = torch.tensor(log_shares, dtype=torch.float32, device=hardware.device)
        self.optimiser = torch.optim.AdamW(self._parameter_groups(), fused=True)
        self.training_batches = Batches(self.recipe.batch)
        self.forward_batches = Batches(hardware.batch_size(card.width, card.height))

    def run_epoch(self, epoch: int) -> dict[str, float]:
        task, recipe = self.task, self.recipe
        rng = np.random.default_rng([task.seed, epoch])
        torch.manual_seed(int(rng.integers(2**31)))
        self.network.train()
        if isinstance(self.network, Probe):
            self.network.skipped_share = recipe.patch_dropout * (1 - (epoch / max(1, recipe.epochs - 1)) ** 4)
        drawn = self._draw(rng)
        losses, called = [], []
        for step, rows in enumerate(drawn.reshape(self.steps, recipe.batch)):
            elapsed = (epoch * self.steps + step + 0.5) / (recipe.epochs * self.steps)
            task.progress(elapsed, f"epoch {epoch + 1} of at most {recipe.epochs}")
            rate = min(elapsed / WARM_UP_SHARE, 1) * (1 + math.cos(math.pi * elapsed)) / 2
            for group in self.optimiser.param_groups:
                group["lr"] = group["full_rate"] * (rate if recipe.scheduled else 1)
            pixels = [augment(task.pixels[row], recipe.augmentation, rng) for row in rows]
            loss, logits = self._step(pixels, task.labels[rows])
            losses.append(loss)
            called.append(logits.argmax(1).cpu().numpy())
        self.network.eval()
        return {
            "training_loss": float(np.mean(losses)),
            "training_accuracy": balanced_accuracy(np.concatenate(called), task.labels[drawn]),
        }

    @torch.no_grad()
    def validate(self, rows: np.ndarray, *, epoch: int) -> np.ndarray:
        def logits(some_rows: np.ndarray) -> Tensor:
            self.task.progress((epoch + 1) / self.recipe.epochs, f"validating epoch {epoch + 1}")
            return self.classifier(self.classifier.to_tensor(self.task.pixels[some_rows])).cpu()

        with self.classifier.hardware.autocast():
            return torch.cat(list(self.forward_batches.map(logits, rows))).numpy()

    def _step(self, pixels: list[np.ndarray], labels: np.ndarray) -> tuple[float, Tensor]:
        """One update. Short of memory, it adds up the gradients of smaller batches."""
        targets = torch.from_numpy(labels).to(self.log_shares.device)
        while True:
            size = self.training_batches.size
            self.optimiser.zero_grad()
            try:
                parts = [
                    self._backward(pixels[at : at + size], targets[at : at + size])
                    for at in range(0, len(pixels), size)
                ]
                break
            except (RuntimeError, MemoryError) as error:
                self.training_batches.halve(error, tried=size)
        if self.recipe.scheduled:
            nn.utils.clip_grad_norm_(self.network.parameters(), 1.0)
        self.optimiser.step()
        return sum(loss for loss, _ in parts), torch.cat([logits for _, logits in parts])

    def _backward(self, pixels: list[np.ndarray], targets: Tensor) -> tuple[float, Tensor]:
        with self.classifier.hardware.autocast():
            logits = self.network(self.classifier.normalise(self.classifier.to_tensor(pixels))).float()
        loss = nn.functional.cross_entropy(logits + self.log_shares, targets, reduction="sum")
        (loss / self.recipe.batch).backward()
        return loss.item() / self.recipe.batch, logits.detach()

    def _draw(self, rng: np.random.Generator) -> np.ndarray:
        """An epoch's rows, each class in its share, repeating an image only once all have been used."""
        edges = (np.cumsum([0, *self.shares]) * self.steps * self.recipe.batch).round().astype(int)
        drawn = [
            np.resize(rng.permutation(self.rows[self.task.labels[self.rows] == label]), count)
            for label, count in enumerate(np.diff(edges))
        ]
        return rng.permutation(np.concatenate(drawn))

    def _parameter_groups(self) -> list[dict[str, Any]]:
        recipe, parameters = self.recipe, list(self.network.parameters())
        convolutional = any(isinstance(layer, nn.BatchNorm2d) for layer in self.network.modules())
        groups = defaultdict(list)
        for position, parameter in enumerate(parameters):
            depth = position / len(parameters)
            parameter.requires_grad_(depth >= recipe.frozen_share)
            scale = CONVOLUTION_RATE if convolutional else 1.0
            if recipe.pretrained:
                is_head = position >= len(parameters) - 2
                scale = HEAD_RATE if is_head else scale * FIRST_LAYER_RATE ** round(1 - depth, 1)
            decay = WEIGHT_DECAY if parameter.dim() > 1 else 0
            if parameter.requires_grad:
                groups[(scale, decay) if recipe.scheduled else (1, 0)].append(parameter)
        return [
            {"params": members, "full_rate": recipe.learning_rate * scale, "weight_decay": decay}
            for (scale, decay), members in groups.items()
        ]
