"""The named parts of an edit. An edit is one vector, each number from about -1 to 1; zero changes nothing."""

from dataclasses import dataclass
from functools import lru_cache
from itertools import accumulate

import torch
from torch import Tensor


@dataclass(frozen=True)
class Part:
    name: str
    channels: int
    grid: int  # cells along each side of the image
    # How readily the search moves all the cells together, and each on its own.
    even_ease: float
    cell_ease: float = 0
    reach: float = 1.5  # how far past 1 a search that has not arrived may go in the end


PARTS = (
    Part("Brightness", 1, 1, 0.7),
    Part("Colour balance", 2, 1, 1.5, reach=1.25),
    Part("Pigment darkness", 1, 1, 1.5),
    Part("Pigment colours", 3, 8, 0.3, 12),
    Part("Background", 3, 5, 1, 5),
    Part("Texture", 2, 4, 2, 5, reach=1.15),
    Part("Shape", 2, 5, 0, 3),
)
_SIZES = [part.channels * part.grid**2 for part in PARTS]
SIZE = sum(_SIZES)
SLICES = {
    part.name: slice(end - size, end)
    for part, size, end in zip(PARTS, _SIZES, accumulate(_SIZES), strict=True)
}
REACH = torch.tensor([part.reach for part in PARTS]).repeat_interleave(torch.tensor(_SIZES))
EASE = torch.block_diag(
    *(
        part.even_ease + part.cell_ease * torch.eye(part.grid**2)
        for part in PARTS
        for _ in range(part.channels)
    )
)


def grids(edit: Tensor) -> list[Tensor]:
    """(channels, grid, grid) for each of PARTS."""
    pieces = edit.split(_SIZES)
    return [
        piece.view(part.channels, part.grid, part.grid) for part, piece in zip(PARTS, pieces, strict=True)
    ]


def _even(name: str, channel: int, amount: float) -> Tensor:
    edit = torch.zeros(SIZE)
    dict(zip(SLICES, grids(edit), strict=True))[name][channel] = amount
    return edit


# Single, even changes, about as large as those between one camera or lamp and another.
LEAPS = torch.stack(
    [
        _even(name, channel, amount)
        for name, channel, amounts in [
            ("Brightness", 0, (-1.5, 1.5)),
            ("Colour balance", 0, (-1.25, 1.5)),
            ("Colour balance", 1, (-1.25, 3.2)),
            ("Background", 0, (-1.5, 1.5)),
            ("Texture", 0, (-1.15, 1.15)),
        ]
        for amount in amounts
    ]
)
LIGHT = slice(0, SLICES["Colour balance"].stop)  # brightness, redness and yellowness of the whole image


def trend_of(after_leaps: Tensor) -> Tensor:
    """For each number of LIGHT, the score's slope from its leap one way to its leap the other."""
    rises = (after_leaps[1::2] - after_leaps[::2]).nan_to_num(0, 0, 0)
    return rises[LIGHT] / (LEAPS[1::2] - LEAPS[::2]).diagonal()[LIGHT].to(rises.device)


def spread(grid: Tensor, down: Tensor, across: Tensor) -> Tensor:
    """A smooth field through `grid` at these places, which run from -1 to 1. It never overshoots."""
    cells = grid.shape[-1]
    return _weights(down, cells) @ grid @ _weights(across, cells).T


@lru_cache(maxsize=64)  # tensors hash by identity, and a search asks for the same places at every step
def _weights(places: Tensor, cells: int) -> Tensor:
    distances = (places[:, None] + 1) / 2 * (cells - 1) - torch.arange(cells, device=places.device)
    return (-2 * distances**2).clamp_min(-40).softmax(1)
