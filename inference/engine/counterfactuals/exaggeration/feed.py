"""Training batches. A step's batch depends on its number alone, so a resumed run repeats nothing."""

from collections.abc import Sequence
from concurrent.futures import Executor
from typing import Any

import numpy as np
from torch import Tensor

from inference.engine.counterfactuals.exaggeration.canvas import Canvas
from inference.engine.framing import Loader

KEPT_BYTES = 1 << 30  # of decoded images; any beyond are decoded again in each pass
BRIGHTNESS = (0.8, 1.2)


class Feed:
    def __init__(
        self, canvas: Canvas, sources: Sequence[Any], loader: Loader, pool: Executor, *, batch: int, seed: int
    ) -> None:
        self.canvas, self.sources, self.loader, self.pool = canvas, sources, loader, pool
        self.batch, self.seed = batch, seed
        self._side = 2 * max(canvas.width, canvas.height)
        self._kept: dict[int, np.ndarray] = {}
        self._kept_bytes = 0

    def images_for(self, step: int, rng: np.random.Generator) -> Tensor:
        """Shuffled in each pass, whose short last batch is dropped; cropped at random, and relit."""
        epoch, place = divmod(step, len(self.sources) // self.batch)
        rows = self._order(epoch)[place * self.batch : (place + 1) * self.batch].tolist()
        crops = []
        for pixels in self._enlarged(rows):
            top = rng.integers(pixels.shape[0] - self.canvas.height + 1)
            left = rng.integers(pixels.shape[1] - self.canvas.width + 1)
            crops.append(pixels[top : top + self.canvas.height, left : left + self.canvas.width])
        images = self.canvas.target.classifier.to_tensor(crops)
        brightness = images.new_tensor(rng.uniform(*BRIGHTNESS, (self.batch, 1, 1, 1)))
        return (images * brightness).clamp_(0, 1) * 2 - 1

    def samples(self, count: int) -> list[np.ndarray]:
        rows = self._order(0)[:count]
        return [self.canvas.fitted(self.loader(self.sources[row], self._side)) for row in rows]

    def _order(self, epoch: int) -> np.ndarray:
        return np.random.default_rng([self.seed, 1, epoch]).permutation(len(self.sources))

    def _enlarged(self, rows: list[int]) -> list[np.ndarray]:
        def decode(row: int) -> np.ndarray:
            return self.canvas.enlarged(self.loader(self.sources[row], self._side))

        missing = [row for row in rows if row not in self._kept]
        decoded = dict(zip(missing, self.pool.map(decode, missing), strict=True))
        if self._kept_bytes < KEPT_BYTES:
            self._kept |= decoded
            self._kept_bytes += sum(pixels.nbytes for pixels in decoded.values())
        return [decoded[row] if row in decoded else self._kept[row] for row in rows]
