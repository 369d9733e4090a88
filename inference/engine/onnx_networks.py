"""An ONNX model as a torch module: run by onnxruntime, or as a copy that has gradients."""

import warnings
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnxruntime
import torch
from onnx import helper, numpy_helper
from torch import Tensor, nn

from inference.engine.errors import EngineError


class Layout:
    """What the file itself states about its input."""

    def __init__(self, graph: onnx.GraphProto) -> None:
        constants = {tensor.name for tensor in graph.initializer}
        inputs = [value for value in graph.input if value.name not in constants]
        if len(inputs) != 1 or len(graph.output) != 1:
            raise EngineError(
                "An ONNX model must have one input, the image, and one output, the scores. "
                f"This one has {len(inputs)} and {len(graph.output)}."
            )
        kind = inputs[0].type.tensor_type
        self.name = inputs[0].name
        self.shape = [size.dim_value or None for size in kind.shape.dim]
        if len(self.shape) != 4 or 3 not in (self.shape[1], self.shape[3]):
            raise EngineError(f"The ONNX model's input, of shape {self.shape}, is no batch of colour images.")
        self.dtype = helper.tensor_dtype_to_np_dtype(kind.elem_type)
        self.channels_last = self.shape[1] != 3
        self.height, self.width = self.shape[1:3] if self.channels_last else self.shape[2:]

    def run(self, network: Any, images: Tensor) -> Tensor:
        """Pads to the file's batch size where it fixes one."""
        images = images.permute(0, 2, 3, 1) if self.channels_last else images
        size = self.shape[0] or len(images)
        outputs = []
        for batch in images.split(size):
            padded = torch.cat([batch, batch.new_zeros(size - len(batch), *batch.shape[1:])]).contiguous()
            outputs.append(network(padded).reshape(size, -1)[: len(batch)])
        return torch.cat(outputs)


class OnnxRuntimeNetwork(nn.Module):
    def __init__(self, path: Path) -> None:
        super().__init__()
        self.layout = Layout(onnx.load(path).graph)
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads, options.log_severity_level = torch.get_num_threads(), 4
        # Its integer kernels for quantised graphs round differently from one processor to the next.
        options.add_session_config_entry("session.disable_quant_qdq", "1")
        self.session = onnxruntime.InferenceSession(path, options, providers=["CPUExecutionProvider"])

    def forward(self, images: Tensor) -> Tensor:
        return self.layout.run(self._run, images.detach().float().cpu()).to(images.device)

    def _run(self, batch: Tensor) -> Tensor:
        values = (
            (batch.round() if self.layout.dtype.kind in "iu" else batch).numpy().astype(self.layout.dtype)
        )
        return torch.from_numpy(self.session.run(None, {self.layout.name: values})[0]).float()


class OnnxCopy(nn.Module):
    def __init__(self, path: Path) -> None:
        from onnx2pytorch import ConvertModel
        from onnx2pytorch.operations.quantizelinear import QuantizeLinear

        super().__init__()
        model = onnx.load(path)
        self.layout = Layout(model.graph)
        # For an operator that it does not know, the converter calls torch's function of that name.
        if unknown := sorted(_foreign_operators(model.graph)):
            raise EngineError(f"it uses operators from outside the ONNX standard: {', '.join(unknown[:5])}")
        _fold_quantised_weights(model.graph)
        with warnings.catch_warnings(action="ignore"):
            self.network = ConvertModel(model)
        for name, module in self.network.named_children():
            if isinstance(module, QuantizeLinear):
                setattr(self.network, name, _FakeQuantise(module))

    def forward(self, images: Tensor) -> Tensor:
        with torch.autocast(images.device.type, enabled=False):  # It was checked in float32.
            return self.layout.run(self.network, images.float())


class _FakeQuantise(nn.Module):
    """Rounds as the model does, but lets the gradient through wherever the value is not clipped."""

    def __init__(self, quantise: Any) -> None:
        super().__init__()
        self.quantise = quantise

    def forward(self, values: Tensor, scale: Tensor, zero: Tensor | None = None) -> Tensor:
        from onnx2pytorch.operations.quantizelinear import broadcast_scale

        rounded = self.quantise(values.detach(), scale, zero).float()
        axis = (self.quantise.dim % values.dim(), self.quantise.block_size)
        steps = values / broadcast_scale(values, scale, *axis)
        if zero is not None:
            steps = steps + broadcast_scale(values, zero.float(), *axis)
        return rounded + (steps - steps.detach()) * ((steps - rounded).abs() <= 0.5)


def _foreign_operators(graph: onnx.GraphProto) -> set[str]:
    found = set()
    for node in graph.node:
        if node.domain not in ("", "ai.onnx") or not onnx.defs.has(node.op_type):
            found.add(node.op_type)
        for attribute in node.attribute:
            for inner in [attribute.g, *attribute.graphs]:
                found |= _foreign_operators(inner)
    return found


def _fold_quantised_weights(graph: onnx.GraphProto) -> None:
    """The converter needs a layer's weights as plain constants."""
    from onnx.reference import ReferenceEvaluator

    constants = {tensor.name: tensor for tensor in graph.initializer}
    for node in list(graph.node):
        foldable = node.op_type in ("QuantizeLinear", "DequantizeLinear", "Identity")
        if foldable and all(name in constants for name in node.input):
            inputs = {name: numpy_helper.to_array(constants[name]) for name in node.input}
            [value] = ReferenceEvaluator(node).run(None, inputs)
            graph.initializer.append(numpy_helper.from_array(np.asarray(value), node.output[0]))
            constants[node.output[0]] = graph.initializer[-1]
            graph.node.remove(node)
