"""Take in a model's files, and load them again. No file that is read here can run code."""

import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
from safetensors.torch import load_file, save_file
from torch import Tensor, nn

from inference.engine.card import Card
from inference.engine.classifier import Classifier
from inference.engine.errors import EngineError
from inference.engine.hardware import Hardware
from inference.engine.networks import build_network, explaining_size_errors

ONNX_FILE = "model.onnx"
MEAN_IMAGE_FILE = "mean-image.npy"
WRAPPER_KEYS = ("state_dict", "model_state_dict", "model", "generator")
WRAPPER_PREFIXES = ("module.", "_orig_mod.")  # DataParallel's and torch.compile's
ONE_SCORE = " Say that it gives one score: in a card file, set positive_output to 0 and network_outputs to 1."


def weights_file(member: int) -> str:
    return f"weights-{member}.safetensors"


def load_classifier(
    card: Card,
    folder: Path,
    *,
    gradients: bool = True,
    why_not_differentiable: str = "",
    hardware: Hardware | None = None,
) -> Classifier:
    """Without `gradients`, an ONNX model runs in onnxruntime even if it has a differentiable copy."""
    members: list[nn.Module] = []
    if card.library == "onnx":
        from inference.engine.onnx_networks import OnnxCopy, OnnxRuntimeNetwork

        if not gradients:
            why_not_differentiable = why_not_differentiable or "It was loaded for prediction only."
        members.append((OnnxRuntimeNetwork if why_not_differentiable else OnnxCopy)(folder / ONNX_FILE))
    for member, name in enumerate(card.networks):
        members.append(build_network(card, name))
        members[-1].load_state_dict(load_file(folder / weights_file(member)))
    return Classifier(
        card,
        members,
        hardware=hardware,
        mean_image=torch.from_numpy(np.load(folder / MEAN_IMAGE_FILE)) if card.mean_image else None,
        why_not_differentiable=why_not_differentiable,
    )


def take_in(card: Card, files: Sequence[Path], folder: Path) -> str:
    """Check `files` against the card and store them in `folder`. Returns why it has no gradients, if so."""
    folder.mkdir(parents=True, exist_ok=True)
    mean_images = [path for path in files if path.suffix.lower() == ".npy"]
    files = [path for path in files if path not in mean_images]
    if len(mean_images) != card.mean_image:
        raise EngineError(
            "The card subtracts a mean image: give it as one .npy file beside the model."
            if card.mean_image
            else f"{mean_images[0].name} looks like a mean image, but the card does not set mean_image."
        )
    for path in mean_images:
        np.save(folder / MEAN_IMAGE_FILE, _mean_image(path, card))
    if card.library == "onnx":
        from inference.engine.onnx_intake import take_in_onnx

        return take_in_onnx(card, files, folder)
    if len(files) != len(card.networks):
        raise EngineError(
            f"The card names {len(card.networks)} network(s), {', '.join(card.networks)}, "
            f"and needs one weights file for each; {len(files)} came."
        )
    unmatched = list(files)
    for member, name in enumerate(card.networks):
        network = build_network(card, name).eval()
        network.load_state_dict(_matching_weights(network, name, unmatched, card))
        with explaining_size_errors(card, name), torch.no_grad():
            check_output(card, network(torch.zeros(1, 3, card.height, card.width)))
        tensors = {key: value.contiguous().clone() for key, value in network.state_dict().items()}
        save_file(tensors, folder / weights_file(member))
    return ""


def check_output(card: Card, output: Tensor) -> None:
    width = output.shape[1]
    if card.network_outputs is None and card.positive_output is not None:
        if card.positive_output >= width:
            raise EngineError(f"The card reads output {card.positive_output}, but the model gives {width}.")
    elif width != card.outputs:
        hint = ONE_SCORE if width == 1 else ""
        raise EngineError(f"The card expects {card.outputs} outputs, but the model gives {width}.{hint}")
    if not output.isfinite().all():
        raise EngineError("The model gives values that are not numbers. Its weights may be damaged.")
    if card.output == "probabilities" and output.min() < 0:
        raise EngineError("The card says that the model gives probabilities, but it gives negative numbers.")
    totals = output.sum(1)
    if card.output == "probabilities" and (totals.max() > 1.05 or (width > 1 and totals.min() < 0.95)):
        raise EngineError(
            "The card says that the model gives probabilities, but they add up to "
            f"{totals[(totals - 1).abs().argmax()]:.3g}. Ask its makers for one that gives shares of 1, or logits."
        )
    if card.output == "logits" and width > 1 and output.min() >= 0 and (output.sum(1) - 1).abs().max() < 1e-4:
        raise EngineError("The card says that the model gives logits, but its outputs are probabilities.")


def read_state_dict(path: Path) -> dict[str, Tensor]:
    try:
        if path.suffix.lower() == ".safetensors":
            contents: Any = load_file(path)
        else:
            with warnings.catch_warnings(action="ignore"):  # advice for programmers, before it refuses
                contents = torch.load(path, map_location="cpu", weights_only=True)
    except Exception as error:  # a damaged file can fail anywhere in the unpickler
        raise EngineError(
            f"{path.name} is damaged, or holds more than weights. A whole saved model is refused, because "
            "loading one can run code. Ask for safetensors, or for torch.save(model.state_dict(), ...)."
        ) from error
    if isinstance(contents, dict):
        contents = next((contents[k] for k in WRAPPER_KEYS if isinstance(contents.get(k), dict)), contents)
    if not isinstance(contents, dict) or not all(
        isinstance(key, str) and isinstance(value, Tensor) for key, value in contents.items()
    ):
        raise EngineError(f"{path.name} is not a state dict: it should hold named tensors only.")
    for prefix in WRAPPER_PREFIXES:
        contents = {key.removeprefix(prefix): value for key, value in contents.items()}
    return contents


def _matching_weights(network: nn.Module, name: str, unmatched: list[Path], card: Card) -> dict[str, Tensor]:
    """Take from `unmatched` the first file that fits: an upload does not keep its files' order."""
    expected = network.state_dict()
    misfits = {}
    for path in unmatched:
        weights = read_state_dict(path)
        if card.key_layout == "siim-isic":
            weights = {k.removeprefix("enet.").replace("myfc.", "classifier."): v for k, v in weights.items()}
        # Batch counters are absent from old files, and play no part in prediction.
        weights = {k: v for k, v in expected.items() if k.endswith("num_batches_tracked")} | weights
        misfits[path] = misfits_of(expected, weights)
        if not misfits[path]:
            unmatched.remove(path)
            return weights
    path, problems = min(misfits.items(), key=lambda item: len(item[1]))
    raise EngineError(
        f"The weights in {path.name} do not fit the card's {name} with {card.outputs} outputs: "
        f"{first_few(problems)}."
    )


def first_few(problems: list[str]) -> str:
    return "; ".join(problems[:3]) + (f"; and {len(problems) - 3:,} more" if len(problems) > 3 else "")


def misfits_of(expected: dict[str, Tensor], given: dict[str, Tensor]) -> list[str]:
    def shape(tensor: Tensor) -> str:
        return " x ".join(map(str, tensor.shape))

    return [
        *(
            f"{key} is {shape(given[key])} in the file, not {shape(value)}"
            for key, value in expected.items()
            if key in given and given[key].shape != value.shape
        ),
        *(f"{key} is missing" for key in expected if key not in given),
        *(f"{key} is not part of the network" for key in given if key not in expected),
    ]


def _mean_image(path: Path, card: Card) -> np.ndarray:
    try:
        image = np.load(path, allow_pickle=False).astype(np.float32).squeeze()
    except (ValueError, EOFError, AttributeError) as error:
        raise EngineError(f"{path.name} is not a NumPy array of numbers.") from error
    if image.shape != (3, card.height, card.width) or not np.isfinite(image).all():
        raise EngineError(
            f"The mean image must be 3 x {card.height} x {card.width} numbers, but {path.name} is "
            f"{' x '.join(map(str, image.shape))}."
        )
    return image
