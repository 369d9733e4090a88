"""Build the network that a card names. timm and torchvision are imported only if needed: they are slow to."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from torch import Tensor, nn

from inference.engine.card import IMAGENET_MEAN, IMAGENET_STD, Card
from inference.engine.errors import EngineError
from inference.engine.probe import Probe

SMALL = "small"
TRAINED_FROM_TORCHVISION = ("alexnet", "vgg16")


class SmallNetwork(nn.Module):
    """Five convolutions: enough for generated lesions, in seconds and with no download."""

    def __init__(self, outputs: int) -> None:
        super().__init__()
        layers: list[nn.Module] = []
        for before, after, stride in [(3, 16, 2), (16, 32, 2), (32, 32, 1), (32, 64, 2), (64, 64, 1)]:
            layers += [nn.Conv2d(before, after, 3, stride, 1, bias=False), nn.BatchNorm2d(after), nn.ReLU()]
        self.features = nn.Sequential(*layers)
        self.head = nn.Linear(64, outputs)

    def forward(self, images: Tensor) -> Tensor:
        return self.head(self.features(images).mean((2, 3)))


def native_settings(name: str) -> dict[str, Any]:
    """The card settings with which a network was pretrained, for training it further."""
    if name == SMALL or name in TRAINED_FROM_TORCHVISION:
        library = "dermstudy" if name == SMALL else "torchvision"
        return {"library": library, "width": 224, "height": 224, "mean": IMAGENET_MEAN, "std": IMAGENET_STD}
    config = _timm_config(name)
    _, height, width = config.input_size
    return {"library": "timm", "width": width, "height": height, "mean": config.mean, "std": config.std}


def build_network(card: Card, name: str, *, pretrained: bool = False) -> nn.Module:
    """With random weights, or the publisher's under a fresh head."""
    outputs = 0 if card.head == "probe" else card.outputs
    if card.library == "dermstudy":
        network: Any = SmallNetwork(card.outputs)
        if not outputs:
            network.head = nn.Identity()
    elif card.library == "timm":
        network = _timm_network(card, name, outputs, pretrained)
    else:
        network = _torchvision_network(card, name, outputs, pretrained)
    if card.head == "own":
        return network
    with explaining_size_errors(card, name):
        return Probe(network, width=card.width, height=card.height, outputs=card.outputs)


@contextmanager
def explaining_size_errors(card: Card, name: str) -> Iterator[None]:
    try:
        yield
    except (AssertionError, RuntimeError) as error:
        raise EngineError(
            f"The network {name} cannot take images of {card.width} x {card.height} pixels ({error})."
        ) from error


def _timm_config(name: str) -> Any:
    import timm

    # is_model ignores a source such as "hf-hub:", which would let a card fetch settings from anywhere.
    if ":" in name or not timm.is_model(name):
        similar = timm.list_models(f"*{name.split('.')[0][:12]}*")[:5] if name[:12].isidentifier() else []
        hint = f" Similar names: {', '.join(similar)}." if similar else ""
        raise EngineError(f"timm has no network named “{name}”.{hint}")
    try:
        return timm.models.get_pretrained_cfg(name) or timm.models.PretrainedCfg()
    except RuntimeError as error:
        known = ", ".join(timm.list_pretrained(name.split(".")[0] + ".*")) or "none"
        raise EngineError(f"timm has no weights named “{name}”. For this network it has: {known}.") from error


def _timm_network(card: Card, name: str, outputs: int, pretrained: bool) -> nn.Module:
    import timm

    config = _timm_config(name)
    if pretrained and not config.has_weights:
        raise EngineError(f"timm has no pretrained weights for {name}. Choose another network.")
    size: dict[str, Any] = {"img_size": (card.height, card.width)} if config.fixed_input_size else {}
    with explaining_size_errors(card, name), _explaining_downloads(name, pretrained):
        return timm.create_model(name, pretrained=pretrained, num_classes=outputs, **size)


def _torchvision_network(card: Card, name: str, outputs: int, pretrained: bool) -> nn.Module:
    from torchvision import models

    if name not in models.list_models(models):
        raise EngineError(f"torchvision has no classifier named “{name}”.")
    if name in TRAINED_FROM_TORCHVISION:
        with _explaining_downloads(name, pretrained):
            network: Any = models.get_model(name, weights="IMAGENET1K_V1" if pretrained else None)
        width = network.classifier[-1].in_features
        network.classifier[-1] = nn.Linear(width, outputs) if outputs else nn.Identity()
        return network
    options: dict[str, Any] = {}
    if name in ("inception_v3", "googlenet"):
        options = {"transform_input": card.transform_input, "init_weights": False}
    elif name.startswith("vit_"):
        options = {"image_size": card.width}
    with explaining_size_errors(card, name):
        return models.get_model(name, num_classes=card.outputs, **options)


@contextmanager
def _explaining_downloads(name: str, downloads: bool) -> Iterator[None]:
    logging.getLogger("huggingface_hub").setLevel(logging.ERROR)  # it logs every retry
    try:
        yield
    except AssertionError:
        raise
    except Exception as error:  # the hub, its HTTP client and urllib each have their own
        if not downloads:
            raise
        raise EngineError(
            f"The pretrained weights of {name} are not on this computer and could not be downloaded "
            f"({type(error).__name__}). Connect to the internet and try again, or choose another network."
        ) from error
