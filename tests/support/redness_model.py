"""A registered model whose behaviour is known without training: it calls red images melanoma."""

import torch
from safetensors.torch import save_file

from inference.engine.networks import SmallNetwork
from inference.models import Model
from inference.services import model_add_start
from tests.support.small_lesions import small_card


def redness_network():
    """Its logit for the second class rises with red and falls with green, and with nothing else."""
    network = SmallNetwork(2).eval().requires_grad_(False)
    convolutions = [layer for layer in network.features if isinstance(layer, torch.nn.Conv2d)]
    for parameter in (*(layer.weight for layer in convolutions), *network.head.parameters()):
        parameter.zero_()
    convolutions[0].weight[:2, :2, 1, 1] = torch.tensor([[1.0, -1], [-1, 1]])
    for layer in convolutions[1:]:
        layer.weight[:2, :2, 1, 1] = torch.eye(2)
    network.head.weight[1, :2] = torch.tensor([2.0, -2])
    return network


def add_redness_model(folder, dataset, *, name="Redness", user=None, **card):
    save_file(redness_network().state_dict(), folder / "redness.safetensors")
    model_add_start(
        name=name,
        card=small_card(**{"classes": ("NV", "MEL")} | card).to_dict(),
        files=[folder / "redness.safetensors"],
        modality="dermoscopic",
        dataset=dataset,
        user=user,
        here=True,
    )
    return Model.objects.get(name=name)
