"""A checkpoint in the layout of github.com/suinleelab/derm_audit, with random weights, and its arithmetic.

It shares no code with the product: the keys and shapes are written out from the authors' network.
"""

import torch
from torch.nn import functional

# The convolution's key, its weight's shape, and its conditional batch norm's key.
DOWN = [
    ("layer2", (64, 3, 7, 7), "layer3"),
    ("layer5.layer1", (128, 64, 3, 3), "layer5.layer2"),
    ("layer6.layer1", (256, 128, 3, 3), "layer6.layer2"),
]
BLOCKS = [
    [(f"resblocks.{i}.layer{n}", (256, 256, 3, 3), f"resblocks.{i}.layer{n + 1}") for n in (1, 4)]
    for i in range(9)
]
UP = [
    ("layer7.layer1", (256, 128, 3, 3), "layer7.layer2"),
    ("layer8.layer1", (128, 64, 3, 3), "layer8.layer2"),
]


def published_weights():
    torch.manual_seed(0)
    weights = {"layer10.weight": torch.randn(3, 64, 7, 7) / 200, "layer10.bias": torch.randn(3) / 10}
    for layer in [*DOWN, *(half for block in BLOCKS for half in block), *UP]:
        convolution, shape, norm = layer
        channels = shape[layer in UP]
        weights |= {
            f"{convolution}.weight": torch.randn(shape) / (shape[1] * shape[2] * shape[3]) ** 0.5,
            f"{convolution}.bias": torch.randn(channels) / 10,
            f"{norm}.embed_gamma.weight": 0.5 + torch.rand(10, channels),
            f"{norm}.embed_beta.weight": torch.randn(10, channels) / 10,
            f"{norm}.batchnorm.running_mean": torch.randn(channels) / 10,
            f"{norm}.batchnorm.running_var": 0.5 + torch.rand(channels),
            f"{norm}.batchnorm.num_batches_tracked": torch.tensor(7),
        }
    return weights


def save_checkpoint(path, weights):
    adam = torch.optim.Adam([torch.zeros(1, requires_grad=True)], betas=(0.0, 0.9)).state_dict()
    torch.save({"generator": weights, "discriminator": {}, "g_opt": adam, "d_opt": adam, "epoch": 499}, path)
    return path


def published_forward(weights, images, bin_number, *, batch_statistics):
    def mirrored(x, key):
        weight = weights[f"{key}.weight"]
        return functional.conv2d(
            functional.pad(x, [weight.shape[2] // 2] * 4, "reflect"), weight, weights[f"{key}.bias"]
        )

    def normed(x, key):
        stored = [weights[f"{key}.batchnorm.running_{name}"].clone() for name in ("mean", "var")]
        learned = [weights[f"{key}.embed_{name}.weight"][bin_number] for name in ("gamma", "beta")]
        return functional.batch_norm(x, *stored, *learned, training=batch_statistics)

    x = normed(mirrored(images, "layer2"), "layer3").relu()
    for key, _, norm in DOWN[1:]:
        x = normed(functional.conv2d(x, weights[f"{key}.weight"], weights[f"{key}.bias"], 2, 1), norm).relu()
    for (first, _, first_norm), (second, _, second_norm) in BLOCKS:
        x = x + normed(mirrored(normed(mirrored(x, first), first_norm).relu(), second), second_norm)
    for key, _, norm in UP:
        x = functional.conv_transpose2d(x, weights[f"{key}.weight"], weights[f"{key}.bias"], 2, 1, 1)
        x = normed(x, norm).relu()
    return mirrored(x, "layer10").tanh()[:, :, : images.shape[2], : images.shape[3]]
