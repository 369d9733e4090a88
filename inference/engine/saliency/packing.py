"""Convolution weights kept in the layout that the processor's routines want."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor, nn
from torch.overrides import TorchFunctionMode


class PackedConvolutions(TorchFunctionMode):
    """torch repacks every weight on every call, which is a third of ResNet-50's time for one image.

    An instance serves one model, whose weights must not change. Gradients take torch's own route.
    """

    def __init__(self) -> None:
        super().__init__()
        self.packed: dict[tuple[Tensor, torch.dtype], Tensor] = {}

    def __torch_function__(
        self, func: Callable[..., Any], types: Any, args: tuple[Any, ...] = (), kwargs: Any = None
    ) -> Any:
        if func is not torch.conv2d or not _can_pack(args):
            return func(*args, **(kwargs or {}))
        images, weight, bias, stride, padding, dilation, groups = args
        dtype = torch.get_autocast_dtype("cpu") if torch.is_autocast_enabled("cpu") else weight.dtype
        layout = (padding, stride, dilation, groups)
        if (weight, dtype) not in self.packed:
            self.packed[weight, dtype] = torch.ops.mkldnn._reorder_convolution_weight(
                weight.to(dtype), *layout, images.shape
            )
        bias = None if bias is None else bias.to(dtype)
        return torch.ops.mkldnn._convolution_pointwise(
            images.to(dtype), self.packed[weight, dtype], bias, *layout, "none", [], ""
        )


def _can_pack(args: tuple[Any, ...]) -> bool:
    return (
        len(args) == 7  # as nn.Conv2d calls it
        and isinstance(args[1], nn.Parameter)
        and args[0].is_cpu
        and not args[0].requires_grad
        and all(isinstance(setting, tuple) and len(setting) == 2 for setting in args[3:6])
        and torch.backends.mkldnn.is_available()
    )
