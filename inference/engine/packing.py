"""Convolution weights kept in the layout that the processor's routines want."""

from collections.abc import Callable
from functools import cached_property
from typing import Any

import torch
from torch import Tensor, nn
from torch.overrides import TorchFunctionMode


class PackedConvolutions(TorchFunctionMode):
    """torch repacks every weight on every call, which is a third of ResNet-50's time for one image.

    An instance serves one model, whose weights must not change.
    """

    def __init__(self) -> None:
        super().__init__()
        self.packed: dict[tuple[Tensor, torch.dtype], _Convolution] = {}

    def __torch_function__(
        self, func: Callable[..., Any], types: Any, args: tuple[Any, ...] = (), kwargs: Any = None
    ) -> Any:
        if func is not torch.conv2d or kwargs or not _can_pack(*args):
            return func(*args, **(kwargs or {}))
        images, weight, bias, stride, padding, dilation, groups = args
        dtype = torch.get_autocast_dtype("cpu") if torch.is_autocast_enabled("cpu") else weight.dtype
        if (weight, dtype) not in self.packed:
            bias = None if bias is None else bias.to(dtype)
            self.packed[weight, dtype] = _Convolution(
                weight.to(dtype), bias, padding, stride, dilation, groups
            )
        images, convolution = images.to(dtype), self.packed[weight, dtype]
        return _WithGradient.apply(images, convolution) if images.requires_grad else convolution(images)


class _Convolution:
    def __init__(self, weight: Tensor, bias: Tensor | None, *layout: Any) -> None:
        self.weight, self.bias, self.layout = weight, bias, layout
        self.packed: Tensor | None = None

    def __call__(self, images: Tensor) -> Tensor:
        operators = torch.ops.mkldnn
        if self.packed is None:
            self.packed = operators._reorder_convolution_weight(self.weight, *self.layout, images.shape)
        return operators._convolution_pointwise(images, self.packed, self.bias, *self.layout, "none", [], "")

    @cached_property
    def adjoint(self) -> "_Convolution":
        """Takes a gradient back through a plain convolution."""
        padding = [side - 1 - own for side, own in zip(self.weight.shape[2:], self.layout[0], strict=True)]
        weight = self.weight.transpose(0, 1).flip(2, 3).contiguous()
        return _Convolution(weight, None, padding, *self.layout[1:])


class _WithGradient(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, images: Tensor, convolution: _Convolution) -> Tensor:
        context.convolution = convolution
        return convolution(images)

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor, None]:
        return context.convolution.adjoint(gradient), None


def _can_pack(images: Tensor, weight: Tensor, *settings: Any) -> bool:
    if not (
        len(settings) == 5  # as nn.Conv2d calls it
        and isinstance(weight, nn.Parameter)
        and not weight.requires_grad
        and images.is_cpu
        and all(isinstance(setting, tuple) and len(setting) == 2 for setting in settings[1:4])
        and torch.backends.mkldnn.is_available()
    ):
        return False
    _, stride, padding, dilation, groups = settings
    is_plain = stride == dilation == (1, 1) and groups == 1 and max(padding) < min(weight.shape[2:])
    return is_plain or not images.requires_grad
