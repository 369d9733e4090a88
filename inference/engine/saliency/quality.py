"""How good a map is: its faithfulness to the model, and its share inside the lesion."""

from dataclasses import dataclass

import cv2
import numpy as np
import torch

from inference.engine.saliency.score import Score, plain_skin

GRID = 14  # every map is ranked in the same cells, so that none gains from hiding scattered pixels
SHARES = np.linspace(0, 1, 9)
RANDOM_MAPS = 3


@dataclass(frozen=True)
class Curves:
    """The class's probability at each of SHARES, as the map's strongest cells are hidden or shown first."""

    deletion: list[float]
    insertion: list[float]


def curves(score: Score, pixels: np.ndarray, heats: list[np.ndarray]) -> Curves:
    """The mean curves of one or more maps of the framed `pixels`."""
    image = score.classifier.to_tensor([pixels])
    baseline = plain_skin(image)
    shown = np.stack([_ranks(heat) < share for heat in heats for share in SHARES[1:-1]])
    ends = np.stack([np.zeros_like(shown[0]), np.ones_like(shown[0])])
    masks = torch.from_numpy(np.concatenate([ends, shown, ~shown])).to(image.device)
    found = score.values(lambda some: torch.where(some[:, None], image, baseline), masks).sigmoid()
    empty, full = found[:2].tolist()
    insertion, deletion = found[2:].view(2, len(heats), -1).mean(1).tolist()
    return Curves([full, *deletion, empty], [empty, *insertion, full])


def random_maps(shape: tuple[int, ...], seed: int) -> list[np.ndarray]:
    """Blobs about as large as a real map's: scattered cells would be a different, easier rival."""
    noise = np.random.default_rng(seed).random((RANDOM_MAPS, GRID // 2, GRID // 2), np.float32)
    return [cv2.resize(blobs, (shape[1], shape[0]), interpolation=cv2.INTER_CUBIC) for blobs in noise]


def share_inside(heat: np.ndarray, lesion: np.ndarray) -> float:
    return float(heat[lesion].sum() / heat.sum())


def _ranks(heat: np.ndarray) -> np.ndarray:
    """For each pixel, the share of cells that are stronger than its own. Ties fall at random."""
    cells = cv2.resize(heat, (GRID, GRID), interpolation=cv2.INTER_AREA).ravel()
    order = np.lexsort((np.random.default_rng(0).random(cells.size), -cells))
    ranks = (order.argsort() / cells.size).reshape(GRID, GRID)
    return cv2.resize(ranks, heat.shape[::-1], interpolation=cv2.INTER_NEAREST)
