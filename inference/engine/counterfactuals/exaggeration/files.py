"""Generator files, all in the authors' layout of keys. No file that is read here can run code."""

import re
from pathlib import Path

import torch
from safetensors.torch import load_file, save_file
from torch import Tensor

from inference.engine.checkpoints import replacing
from inference.engine.counterfactuals.exaggeration.networks import Redrawer
from inference.engine.counterfactuals.exaggeration.recipes import RECIPES
from inference.engine.errors import EngineError
from inference.engine.weights import first_few, misfits_of, read_state_dict

# Each of our stages: the authors' names for its convolution and its conditional batch norm.
STAGES = {
    "down.0": ("layer2", "layer3"),
    "down.1": ("layer5.layer1", "layer5.layer2"),
    "down.2": ("layer6.layer1", "layer6.layer2"),
    "first": ("layer1", "layer2"),
    "second": ("layer4", "layer5"),
    "up.0": ("layer7.layer1", "layer7.layer2"),
    "up.1": ("layer8.layer1", "layer8.layer2"),
}
FIRST_KEY = "layer2.weight"


def published_key(key: str) -> str:
    if key.startswith("head."):
        return key.replace("head", "layer10")
    match = re.fullmatch(r"(blocks\.\d+\.)?(\w+(?:\.\d)?)\.(convolution|norm|scale|shift)(.*)", key)
    assert match
    block, stage, part, rest = match.groups()
    convolution, norm = STAGES[stage]
    parts = {
        "convolution": convolution,
        "norm": f"{norm}.batchnorm",
        "scale": f"{norm}.embed_gamma.weight",
        "shift": f"{norm}.embed_beta.weight",
    }
    return (f"res{block}" if block else "") + parts[part] + rest


def save_network(network: Redrawer, path: Path) -> None:
    with replacing(path) as unfinished:
        save_file({key: value.cpu().contiguous() for key, value in _published(network).items()}, unfinished)


def load_network(path: Path) -> Redrawer:
    """For files that `save_network` wrote."""
    weights = load_file(path)
    blocks = {key.split(".")[1] for key in weights if key.startswith("resblocks.")}
    return _filled(Redrawer(len(weights[FIRST_KEY]), len(blocks)), weights)


def read_checkpoint(path: Path) -> Redrawer:
    """For files from elsewhere: the authors' training checkpoint, or a generator's weights alone."""
    weights = read_state_dict(path)
    first = weights.get(FIRST_KEY, torch.empty(0)).shape[:1]
    recipe = next((one for one in RECIPES.values() if first == (one.channels,)), RECIPES["published"])
    network = Redrawer(recipe.channels, recipe.blocks)
    if problems := misfits_of(_published(network), weights):
        raise EngineError(
            f"{path.name} is not a generator of the published layout: {first_few(problems)}. "
            "If it is a classifier, add it as a model instead."
        )
    if not all(value.isfinite().all() for value in weights.values()):
        raise EngineError(f"{path.name} holds values that are not numbers. Its training may have failed.")
    return _filled(network, weights)


def _published(network: Redrawer) -> dict[str, Tensor]:
    return {published_key(key): value for key, value in network.state_dict().items()}


def _filled(network: Redrawer, weights: dict[str, Tensor]) -> Redrawer:
    network.load_state_dict({key: weights[published_key(key)] for key in network.state_dict()})
    return network
