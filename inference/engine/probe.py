"""The head that training puts on a pretrained backbone."""

from typing import Any

import torch
from torch import Tensor, nn

DEPTHS = (1 / 3, 1 / 2, 2 / 3, 5 / 6, 1)  # colour and texture fade from a transformer's last blocks
CENTRE_SHARE = 0.45  # of the width and of the height


class Probe(nn.Module):
    """A linear head on standardised features.

    A plain transformer gives its class token and its mean central patch at several depths. Any other
    network gives its usual pooled features.
    """

    centre: Tensor
    outer: Tensor

    def __init__(self, backbone: Any, *, width: int, height: int, outputs: int) -> None:
        super().__init__()
        self.backbone = backbone.eval()
        self.skipped_share = 0.0  # of the outer patches, while training: it saves as much time
        self.blocks: list[int] = []
        if _is_plain_transformer(backbone):
            self.blocks = sorted({max(0, round(depth * len(backbone.blocks)) - 1) for depth in DEPTHS})
            rows, columns = (_central(count) for count in backbone.patch_embed.grid_size)
            is_central = (rows[:, None] & columns).flatten()
            self.register_buffer("centre", is_central.nonzero()[:, 0], persistent=False)
            self.register_buffer("outer", (~is_central).nonzero()[:, 0], persistent=False)
        with torch.no_grad():
            count = self.features(torch.zeros(1, 3, height, width)).shape[1]
        self.standardise = nn.BatchNorm1d(count, affine=False)
        self.dropout = nn.Dropout(0.3)
        self.head = nn.Linear(count, outputs)

    def features(self, images: Tensor) -> Tensor:
        if not self.blocks:
            return self.backbone(images).float()
        backbone, prefix = self.backbone, self.backbone.num_prefix_tokens
        tokens = backbone.norm_pre(backbone._pos_embed(backbone.patch_embed(images)))
        centre = prefix + self.centre
        if self.training and self.skipped_share:
            kept = torch.rand(len(images), len(self.outer)).argsort(1).to(self.outer.device)
            outer = prefix + self.outer[kept[:, round(self.skipped_share * len(self.outer)) :]]
            outer_tokens = tokens.gather(1, outer[:, :, None].expand(-1, -1, tokens.shape[2]))
            tokens = torch.cat([tokens[:, :prefix], tokens[:, centre], outer_tokens], 1)
            centre = prefix + torch.arange(len(centre), device=centre.device)
        pooled = []
        for index, block in enumerate(backbone.blocks):
            tokens = block(tokens)
            if index in self.blocks:
                pooled += [
                    backbone.norm(tokens[:, 0].float()),
                    backbone.norm(tokens[:, centre].float()).mean(1),
                ]
        return torch.cat(pooled, 1)

    def forward(self, images: Tensor) -> Tensor:
        features = self.features(images)
        self.standardise.train(self.training and len(features) > 1)
        with torch.autocast(images.device.type, enabled=False):  # Rounding here goes straight into the odds.
            return self.head(self.dropout(self.standardise(features)))


def _is_plain_transformer(backbone: Any) -> bool:
    return type(backbone).__name__ == "VisionTransformer" and getattr(backbone, "has_class_token", False)


def _central(count: int) -> Tensor:
    offsets = (torch.arange(count) - (count - 1) / 2).abs()
    return offsets <= max(0.5, CENTRE_SHARE * count / 2)
