"""The generator and the discriminator. Images are RGB in -1 to 1."""

from itertools import pairwise
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.nn.utils.parametrizations import spectral_norm

from inference.engine.counterfactuals.exaggeration.recipes import BINS


class Stage(nn.Module):
    """A convolution, then batch norm whose scale and shift are looked up by each image's bin."""

    def __init__(self, convolution: nn.Conv2d | nn.ConvTranspose2d) -> None:
        super().__init__()
        channels = convolution.out_channels
        self.convolution = _initialised(convolution)
        self.norm = nn.BatchNorm2d(channels, affine=False)
        self.scale = nn.Parameter(torch.ones(BINS, channels))
        self.shift = nn.Parameter(torch.zeros(BINS, channels))

    def forward(self, features: Tensor, bins: Tensor) -> Tensor:
        features = self.norm(self.convolution(features))
        scale, shift = (table[bins, :, None, None].to(features.dtype) for table in (self.scale, self.shift))
        return torch.addcmul(shift, features, scale)


class Block(nn.Module):
    def __init__(self, channels: int) -> None:
        super().__init__()
        self.first = Stage(_mirrored(channels, channels, 3))
        self.second = Stage(_mirrored(channels, channels, 3))

    def forward(self, features: Tensor, bins: Tensor) -> Tensor:
        return features + self.second(self.first(features, bins).relu_(), bins)


class Redrawer(nn.Module):
    """The generator: redraws each image so that the classifier's score falls in the given bin."""

    def __init__(self, channels: int, blocks: int) -> None:
        super().__init__()
        widths = [channels, 2 * channels, 4 * channels]
        halvings = [nn.Conv2d(a, b, 3, stride=2, padding=1) for a, b in pairwise(widths)]
        self.down = nn.ModuleList(map(Stage, [_mirrored(3, channels, 7), *halvings]))
        self.blocks = nn.ModuleList(Block(widths[-1]) for _ in range(blocks))
        self.up = nn.ModuleList(
            Stage(nn.ConvTranspose2d(a, b, 3, stride=2, padding=1, output_padding=1))
            for a, b in pairwise(reversed(widths))
        )
        self.head = _initialised(_mirrored(channels, 3, 7))

    def forward(self, images: Tensor, bins: Tensor) -> Tensor:
        features = images
        for stage in self.down:
            features = stage(features, bins).relu_()
        for block in self.blocks:
            features = block(features, bins)
        for stage in self.up:
            features = stage(features, bins).relu_()
        # A side that is no multiple of four comes out longer.
        return self.head(features).float().tanh()[:, :, : images.shape[2], : images.shape[3]]


class Discriminator(nn.Module):
    """Higher for images that look real. It is not told the bin."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        widths = [3, channels, 2 * channels, 4 * channels, 8 * channels]
        layers = [*(nn.Conv2d(a, b, 4) for a, b in pairwise(widths)), nn.Linear(widths[-1], 1)]
        for layer in layers:
            nn.init.zeros_(layer.get_parameter("bias"))
        self.layers: Any = nn.ModuleList(map(spectral_norm, layers))

    def forward(self, images: Tensor) -> Tensor:
        # Reading a weight advances its spectral estimate, which needs full precision.
        with torch.autocast(images.device.type, enabled=False):
            *convolutions, linear = [(layer.weight, layer.bias) for layer in self.layers]
        features = images
        for weight, bias in convolutions:
            features = functional.leaky_relu(functional.conv2d(features, weight, bias, 2, 1), 0.2)
        with torch.autocast(images.device.type, enabled=False):
            return functional.linear(features.sum((2, 3), dtype=torch.float32), *linear).squeeze(1)


def _mirrored(inputs: int, outputs: int, kernel: int) -> nn.Conv2d:
    return nn.Conv2d(inputs, outputs, kernel, padding=kernel // 2, padding_mode="reflect")


def _initialised(convolution: nn.Module) -> nn.Module:
    nn.init.xavier_uniform_(convolution.get_parameter("weight"))
    nn.init.zeros_(convolution.get_parameter("bias"))
    return convolution
