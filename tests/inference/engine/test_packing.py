import pytest
import torch
from torch import nn

from inference.engine.packing import PackedConvolutions


@pytest.mark.parametrize(
    "layer",
    [
        {"kernel_size": 1},
        {"kernel_size": 3, "padding": 1, "bias": False},
        {"kernel_size": (1, 5), "padding": (0, 2)},
        {"kernel_size": 4},
        {"kernel_size": 1, "padding": 2},
        {"kernel_size": 3, "stride": 2},
        {"kernel_size": 3, "dilation": 2},
        {"kernel_size": 3, "groups": 2},
        {"kernel_size": 3, "padding": "same"},
    ],
)
def test_values_and_gradients_are_torchs_own(layer):
    torch.manual_seed(0)
    network = nn.Sequential(nn.Conv2d(4, 6, **layer), nn.ReLU(inplace=True)).requires_grad_(False)
    packing = PackedConvolutions()
    for count in (3, 1):
        images = torch.randn(count, 4, 11, 13, requires_grad=True)
        expected = network(images)
        with packing:
            found, without_gradient = network(images), network(images.detach())
        torch.testing.assert_close(found, expected)
        torch.testing.assert_close(without_gradient, expected)
        torch.testing.assert_close(
            *(torch.autograd.grad(one.square().sum(), images) for one in (found, expected))
        )
