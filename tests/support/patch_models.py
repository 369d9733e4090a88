"""Tiny networks that learn, in a second or two, how green a patch planted on an image is."""

from functools import cache

import numpy as np
import torch
from timm.models.vision_transformer import VisionTransformer
from torch import nn

from inference.engine.card import Card
from inference.engine.classifier import Classifier
from inference.engine.hardware import Hardware

HEIGHT, WIDTH, PATCH = 32, 48, 8
GREENER = np.array([-90, 60, -30])
FLOAT32 = Hardware(torch.device("cpu"))


def classifier_of(*networks, hardware=FLOAT32, why_not_differentiable="", **settings):
    card = {
        "library": "timm",
        "networks": ("test",) * len(networks),
        "classes": ("plain", "patch"),
        "width": WIDTH,
        "height": HEIGHT,
        "crop": "squash",
        "interpolation": "bilinear",
        "mean": (0.7, 0.5, 0.4),
        "std": (0.25, 0.25, 0.25),
        "channel_order": "RGB",
        "output": "logits",
        "threshold": None,
    }
    return Classifier(
        Card(**card | settings), networks, hardware=hardware, why_not_differentiable=why_not_differentiable
    )


def skin(seed, patch_at=None, *, strength=1, tone=0):
    pixels = np.random.default_rng(seed).normal((180, 130, 100), 8, (HEIGHT, WIDTH, 3)) + tone * GREENER
    if patch_at:
        top, left = patch_at
        pixels[top : top + PATCH, left : left + PATCH] += strength * GREENER
    return pixels.clip(0, 255).astype(np.uint8)


def untrained(kind, seed=0):
    torch.manual_seed(seed)
    if kind == "vit":
        return VisionTransformer((HEIGHT, WIDTH), 8, num_classes=2, embed_dim=32, depth=2, num_heads=2)
    layers = [
        nn.Conv2d(3, 8, 4, 2, 1),
        nn.ReLU(inplace=True),
        nn.Conv2d(8, 16, 4, 2, 1),
        nn.ReLU(inplace=True),
    ]
    return nn.Sequential(*layers, nn.AdaptiveMaxPool2d(1), nn.Flatten(), nn.Linear(16, 2))


@cache
def trained(kind):
    """Its log-odds rise steadily with the patch's strength, and not with the skin's tone."""
    network, rng = untrained(kind), np.random.default_rng(0)
    classifier = classifier_of(network).requires_grad_(True)
    optimiser = torch.optim.Adam(network.parameters(), 0.003 if kind == "vit" else 0.01)
    for _ in range(120):
        strengths = rng.uniform(-0.3, 1.4, 12).clip(0)
        places = rng.integers((HEIGHT - PATCH + 1, WIDTH - PATCH + 1), size=(12, 2)).tolist()
        images = [
            skin(rng, at, strength=each, tone=rng.normal(0, 0.1))
            for at, each in zip(places, strengths, strict=True)
        ]
        logits = classifier(classifier.to_tensor(images))
        optimiser.zero_grad()
        (logits[:, 1] - logits[:, 0] - torch.tensor(6 * strengths - 3)).square().mean().backward()
        optimiser.step()
    return network
