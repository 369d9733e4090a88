"""Train a generator against a frozen classifier. Stopped at any point, it goes on from its checkpoint."""

import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor

from inference.engine.checkpoints import replacing
from inference.engine.counterfactuals.exaggeration.canvas import Canvas
from inference.engine.counterfactuals.exaggeration.feed import Feed
from inference.engine.counterfactuals.exaggeration.files import save_network
from inference.engine.counterfactuals.exaggeration.generator import Exaggeration
from inference.engine.counterfactuals.exaggeration.losses import discriminator_loss, generator_losses
from inference.engine.counterfactuals.exaggeration.networks import Discriminator, Redrawer
from inference.engine.counterfactuals.exaggeration.recipes import (
    BINS,
    WEIGHTS_FILE,
    Recipe,
    sheet_file,
)
from inference.engine.counterfactuals.exaggeration.samples import take_samples
from inference.engine.counterfactuals.interface import Target
from inference.engine.errors import EngineError
from inference.engine.framing import Loader
from inference.engine.hardware import is_out_of_memory
from inference.engine.progress import Progress, silent

CHECKPOINT_SECONDS = 60
SAMPLE_IMAGES = 24
STEPS_PER_SHEET = (250, 2500)  # fewest and most; between them, a run has twenty sheets


def train_generator(
    target: Target,
    sources: Sequence[Any],
    loader: Loader,
    recipe: Recipe,
    *,
    folder: Path,
    scratch: Path,
    seed: int = 0,
    mixed_precision: bool = False,
    progress: Progress = silent,
    on_sheet: Callable[[list[dict[str, float]]], None] = lambda history: None,
) -> list[dict[str, float]]:
    """Returns the checks at each sample sheet. `folder` gets the sheets, and the latest one's weights.

    A GPU always trains in mixed precision if it can. `mixed_precision` asks that of a processor too,
    where it is slower for a small network.
    """
    if not target.classifier.differentiable:
        raise EngineError(f"Training needs the model's gradients. {target.classifier.why_not_differentiable}")
    if len(sources) < recipe.batch:
        raise EngineError(f"Training needs at least {recipe.batch} images, and there are {len(sources)}.")
    total = recipe.steps_for(len(sources))
    sheet_every = int(np.clip(total // 20, *STEPS_PER_SHEET))
    trainer = Trainer(target, recipe, seed=seed, mixed=mixed_precision, checkpoint=scratch / "checkpoint.pt")
    first_step, started = trainer.step, time.monotonic()
    with ThreadPoolExecutor() as pool:
        feed = Feed(trainer.canvas, sources, loader, pool, batch=recipe.batch, seed=seed)
        samples = feed.samples(SAMPLE_IMAGES)
        while trainer.step < total:
            pace = (time.monotonic() - started) / (trainer.step - first_step or np.nan)
            try:
                progress(trainer.step / total, _status(trainer.step, total, pace))
            except BaseException:  # Cancelled between steps, where the state is whole.
                trainer.save()
                raise
            trainer.advance(feed, total)
            has_sheet = trainer.step % sheet_every == 0 or trainer.step == total
            if has_sheet:
                trainer.report(samples, folder)
                on_sheet(trainer.history)
            if has_sheet or time.monotonic() - trainer.saved_at > CHECKPOINT_SECONDS:
                trainer.save()
    return trainer.history


class Trainer:
    def __init__(self, target: Target, recipe: Recipe, *, seed: int, mixed: bool, checkpoint: Path) -> None:
        self.recipe, self.seed, self.checkpoint = recipe, seed, checkpoint
        self.canvas = Canvas(target)
        self.hardware = target.classifier.hardware
        self.mixed = mixed or self.hardware.device.type == "cuda"
        with torch.random.fork_rng(devices=[]):
            torch.manual_seed(seed)
            self.generator = Redrawer(recipe.channels, recipe.blocks).to(self.hardware.device)
            self.discriminator = Discriminator(recipe.channels).to(self.hardware.device)
        self.generator_adam, self.discriminator_adam = (
            torch.optim.Adam(network.parameters(), recipe.learning_rate, betas=(0.0, 0.9), fused=True)
            for network in (self.generator, self.discriminator)
        )
        self.step = 0
        self.history: list[dict[str, float]] = []
        self.saved_at = time.monotonic()
        if checkpoint.exists():
            state = torch.load(checkpoint, map_location="cpu", weights_only=True)
            self.step, self.history = state["step"], state["history"]
            for name, part in self._parts().items():
                part.load_state_dict(state[name])

    def advance(self, feed: Feed, total: int) -> None:
        for adam in (self.generator_adam, self.discriminator_adam):
            adam.param_groups[0]["lr"] = self.recipe.learning_rate * (
                1 - self.recipe.decays * self.step / total
            )
        rng = np.random.default_rng([self.seed, 0, self.step])
        try:
            loss = self._learn(feed.images_for(self.step, rng), rng)
        except (RuntimeError, MemoryError) as error:
            if is_out_of_memory(error):
                raise EngineError(
                    "There is not enough memory to train this generator. Free some and try again, "
                    "or train the reduced one."
                ) from error
            raise
        if not loss.isfinite():
            raise EngineError("Training went astray and gave no numbers. Train again with another seed.")
        self.step += 1

    def report(self, images: list[np.ndarray], folder: Path) -> None:
        samples = take_samples(Exaggeration(self.canvas.target, self.generator), images)
        self.generator.train()
        self.history.append({"step": self.step, **samples.checks()})
        folder.mkdir(parents=True, exist_ok=True)
        samples.sheet().save(folder / sheet_file(self.step))
        save_network(self.generator, folder / WEIGHTS_FILE)

    def save(self) -> None:
        state = {name: part.state_dict() for name, part in self._parts().items()}
        with replacing(self.checkpoint) as unfinished:
            torch.save({"step": self.step, "history": self.history, **state}, unfinished)
        self.saved_at = time.monotonic()

    def _learn(self, images: Tensor, rng: np.random.Generator) -> Tensor:
        recipe, groups = self.recipe, images.split(self.recipe.group)
        total = images.new_zeros(())

        def random_bins() -> Tensor:
            return torch.from_numpy(rng.integers(BINS, size=recipe.group)).to(images.device)

        self.discriminator_adam.zero_grad()
        for real in groups:
            with self.hardware.autocast(self.mixed):
                with torch.no_grad():
                    redrawn = self.generator(real, random_bins())
                loss = discriminator_loss(self.discriminator, real, redrawn) / recipe.groups
            loss.backward()
            total += loss.detach()
        self.discriminator_adam.step()
        if (self.step + 1) % recipe.generator_every:
            return total

        self.generator_adam.zero_grad()
        for real in groups:
            with self.hardware.autocast(self.mixed):
                terms = generator_losses(
                    self.generator,
                    self.discriminator,
                    self.canvas.log_odds,
                    real=real,
                    scores=self.canvas.log_odds(real).sigmoid(),
                    bins=random_bins(),
                    reconstruction_weight=recipe.reconstruction_weight,
                )
            loss = torch.stack(list(terms.values())).sum() / recipe.groups
            loss.backward(inputs=list(self.generator.parameters()))
            total += loss.detach()
        self.generator_adam.step()
        return total

    def _parts(self) -> dict[str, Any]:
        names = ("generator", "discriminator", "generator_adam", "discriminator_adam")
        return {name: getattr(self, name) for name in names}


def _status(step: int, total: int, seconds_a_step: float) -> str:
    left = (total - step) * seconds_a_step
    for unit, seconds in (("days", 86_400), ("hours", 3_600), ("minutes", 60)):
        if left >= 2 * seconds:
            return f"Step {step + 1:,} of {total:,}, about {left / seconds:,.0f} {unit} to go"
    return f"Step {step + 1:,} of {total:,}"
