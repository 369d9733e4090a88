"""Check an ONNX file against its card, and its differentiable copy against onnxruntime."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import onnx
import torch
from torch import Tensor

from inference.engine.card import Card
from inference.engine.classifier import Classifier
from inference.engine.errors import EngineError
from inference.engine.hardware import Hardware
from inference.engine.onnx_networks import Layout
from inference.engine.weights import ONNX_FILE, check_output, load_classifier

TOLERANCE = 1e-3
QUANTISED_TOLERANCE = 0.02  # a value that lands between two steps may round either way
FEWEST_LEVELS = 100


def take_in_onnx(card: Card, files: Sequence[Path], folder: Path) -> str:
    """Returns why the model has no gradients, or ""."""
    models = [path for path in files if path.suffix.lower() == ".onnx"]
    if len(models) != 1:
        raise EngineError(f"The card is for an ONNX model, and needs one .onnx file; {len(models)} came.")
    model = _read(models[0], files)
    layout = Layout(model.graph)
    if (layout.width or card.width, layout.height or card.height) != (card.width, card.height):
        raise EngineError(
            f"The card says {card.width} x {card.height} pixels, but {models[0].name} takes "
            f"{layout.width} x {layout.height}."
        )
    images, cpu = _trial_images(card), Hardware(torch.device("cpu"))
    try:
        onnx.save(model, folder / ONNX_FILE)
        original = load_classifier(card, folder, gradients=False, hardware=cpu)
        output = original.members[0](original.normalise(images))
    except OSError:
        raise
    except Exception as error:  # onnxruntime's errors share no base class
        raise EngineError(f"onnxruntime cannot run {models[0].name}: {_first_line(error)}") from error
    _check_whole_numbers(original, layout.dtype)
    check_output(card, output)

    is_quantised = any(node.op_type == "QuantizeLinear" for node in model.graph.node)
    try:
        copy = load_classifier(card, folder, hardware=cpu)
        _check_copy(copy, original, images, QUANTISED_TOLERANCE if is_quantised else TOLERANCE)
    except Exception as error:  # the converter fails in many ways on what it does not support
        return (
            f"Its differentiable copy failed the check against onnxruntime ({_first_line(error)}). It gets "
            "predictions, LIME and SHAP, but not Grad-CAM or the other methods that need gradients."
        )
    return ""


def _read(path: Path, files: Sequence[Path]) -> onnx.ModelProto:
    try:
        model = onnx.load(path, format="protobuf", load_external_data=False)
    except Exception as error:  # protobuf's own
        raise EngineError(f"{path.name} is damaged, or is not an ONNX model.") from error
    # A model names the files that hold its weights, and may read only those that came with it.
    beside = {file.name for file in files if file.parent == path.parent}
    for tensor in onnx.external_data_helper._get_all_tensors(model):
        for entry in tensor.external_data:
            if entry.key == "location" and entry.value not in beside:
                raise EngineError(f"{path.name} keeps its weights in {entry.value}. Bring that file with it.")
    try:
        onnx.load_external_data_for_model(model, str(path.parent))
    except (ValueError, onnx.checker.ValidationError) as error:
        raise EngineError(f"The weights of {path.name} cannot be read: {_first_line(error)}") from error
    return model


def _trial_images(card: Card) -> Tensor:
    """Patches of colour under a little grain: on plain noise, a network says the same of every image."""
    random = torch.Generator().manual_seed(0)
    patches = torch.nn.functional.interpolate(
        torch.rand(4, 3, 5, 5, generator=random), (card.height, card.width), mode="bicubic"
    )
    return (patches + 0.03 * torch.randn(patches.shape, generator=random)).clamp(0, 1)


def _check_whole_numbers(classifier: Classifier, dtype: np.dtype) -> None:
    if dtype.kind not in "iu":
        return
    black, white = (classifier.normalise(torch.full((1, 3, 1, 1), level)).round() for level in (0.0, 1.0))
    limits = np.iinfo(dtype)
    if black.min() < limits.min or white.max() > limits.max or (white - black).min() < FEWEST_LEVELS:
        raise EngineError(
            f"The model takes whole numbers from {limits.min} to {limits.max}, but the card turns pixels into "
            f"{black.min():.0f} to {white.max():.0f}. For 0 to 255, the mean is 0 and the standard deviation "
            "0.003921569."
        )


def _check_copy(copy: Classifier, original: Classifier, images: Tensor, tolerance: float) -> None:
    expected = original(images).log_softmax(1)
    images = images.clone().requires_grad_()
    logs = copy(images).log_softmax(1)
    gap = (logs.exp() - expected.exp()).abs().max().item()
    if not gap <= tolerance:
        raise EngineError(f"their probabilities differ by {gap:.3g}")
    # A model that is sure of every trial image would hide a wrong copy.
    if tolerance == TOLERANCE and not torch.allclose(logs, expected, atol=0.01, rtol=0.01):
        raise EngineError("their odds differ")
    if not logs.requires_grad:
        raise EngineError("no gradient reaches the image")
    [gradient] = torch.autograd.grad(logs.gather(1, expected.topk(2).indices[:, 1:]).sum(), images)
    if not (gradient.isfinite().all() and gradient.any()):
        raise EngineError("no gradient reaches the image")


def _first_line(error: Exception) -> str:
    return (str(error).strip() or type(error).__name__).splitlines()[0][:300]
