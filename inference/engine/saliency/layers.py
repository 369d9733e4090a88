"""Find Grad-CAM's layer in any network, by watching one image pass through it."""

from contextlib import ExitStack
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, nn

from inference.engine.errors import EngineError

ATTENTION_INPUTS = ("norm1", "ln_1")  # as timm and torchvision name them
MOST_EXTRA_TOKENS = 16  # class, distillation and register tokens, which come first


@dataclass(frozen=True)
class Layer:
    name: str
    module: nn.Module
    grid: tuple[int, int]
    channels_first: bool

    def as_maps(self, output: Tensor) -> Tensor:
        """The layer's output, or its gradient, as (n, channels, rows, columns)."""
        if self.channels_first:
            return output
        rows, columns = self.grid
        return output.flatten(1, -2)[:, -rows * columns :].unflatten(1, self.grid).permute(0, 3, 1, 2)


def find_layer(network: nn.Module, image: Tensor) -> Layer:
    """A convolutional network's last feature map, or the input of a transformer's last attention.

    A transformer's own last output would give a blank map where only the class token reaches the head.
    """
    calls = _trace(network, image)
    height, width = image.shape[2:]
    modules = dict(network.named_modules())
    grid: tuple[int, ...]
    names = [name for name, _ in calls]
    layers: list[Layer] = []
    last_map: tuple[int, ...] = ()
    for name, shape in calls:
        if len(shape) == 4:
            channels_first = _is_grid(shape[2:], height, width)
            grid = shape[2:] if channels_first else shape[1:3]
            if not _is_grid(grid, height, width):
                continue
            last_map = grid
        elif len(shape) == 3 and last_map and name.endswith(ATTENTION_INPUTS):
            channels_first, grid = False, _token_grid(shape[1], last_map)
        else:
            continue
        if grid and names.count(name) == 1:
            layers.append(Layer(name, modules[name], (grid[0], grid[1]), channels_first))
    if not layers:
        raise EngineError("This network has no layer that is laid out like the image.")
    return layers[-1]


def _trace(network: nn.Module, image: Tensor) -> list[tuple[str, tuple[int, ...]]]:
    """Each submodule's name and output shape, in the order in which they finish."""
    calls: list[tuple[str, tuple[int, ...]]] = []
    with ExitStack() as hooks, torch.no_grad():
        for name, module in network.named_modules():

            def record(_module: nn.Module, _inputs: Any, output: Any, name: str = name) -> None:
                if isinstance(output, Tensor) and len(output.shape) > 2 and len(output) == len(image):
                    calls.append((name, tuple(output.shape)))

            hooks.enter_context(module.register_forward_hook(record))
        network(image)
    return calls


def _is_grid(sides: tuple[int, ...], height: int, width: int) -> bool:
    rows, columns = sides
    return min(sides) > 1 and rows <= height and abs(rows * width / height - columns) <= 1 + width / height


def _token_grid(tokens: int, feature_map: tuple[int, ...]) -> tuple[int, ...]:
    """The last feature map's grid, halved as often as the network has pooled it since."""
    rows, columns = feature_map
    while rows * columns > tokens:
        rows, columns = (rows + 1) // 2, (columns + 1) // 2
    return (rows, columns) if rows * columns > 1 and tokens - rows * columns <= MOST_EXTRA_TOKENS else ()
