import pytest
import timm
import torch

from inference.engine.errors import EngineError
from inference.engine.hardware import Batches, Hardware


@pytest.mark.parametrize(
    ("cuda", "mps", "native", "expected"),
    [
        (True, False, True, "CUDA, bfloat16"),
        (True, False, False, "CUDA, float32"),
        (False, True, True, "MPS, float32"),
        (False, False, True, "CPU, bfloat16"),
        (False, False, False, "CPU, float32"),
    ],
)
def test_device_and_precision_follow_what_the_machine_reports(monkeypatch, cuda, mps, native, expected):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: cuda)
    monkeypatch.setattr(torch.cuda, "is_bf16_supported", lambda including_emulation: native)
    monkeypatch.setattr(torch.backends.mps, "is_available", lambda: mps)
    monkeypatch.setattr(torch.cpu, "_is_avx512_bf16_supported", lambda: native)
    assert str(Hardware.detect()) == expected


def test_the_batch_halves_until_it_fits_and_nothing_is_lost():
    def work(batch):
        torch.empty(2**60 if len(batch) > 3 else 1, dtype=torch.uint8)
        return batch

    assert list(Batches(8).map(work, list(range(9)))) == [[0, 1], [2, 3], [4, 5], [6, 7], [8]]


def test_no_room_for_one_image_is_said_plainly_and_other_errors_pass():
    with pytest.raises(EngineError, match="not enough memory"):
        list(Batches(4).map(lambda batch: torch.empty(2**60, dtype=torch.uint8), [1, 2]))
    with pytest.raises(RuntimeError, match="must match"):
        list(Batches(4).map(lambda batch: torch.ones(2) + torch.ones(3), [1, 2]))


def test_the_faster_kernels_give_torchs_own_numbers_and_gradients():
    torch.manual_seed(0)
    network = timm.create_model("test_vit", img_size=32).eval().requires_grad_(False)
    images = torch.randn(2, 3, 32, 32, requires_grad=True)

    def output_and_gradient():
        output = network(images).float()
        return output, torch.autograd.grad(output[:, 0].sum(), images)[0]

    expected = output_and_gradient()
    hardware = Hardware(torch.device("cpu"), torch.bfloat16)
    with hardware.autocast(enabled=False):
        torch.testing.assert_close(output_and_gradient(), expected)
    with hardware.autocast():
        torch.testing.assert_close(output_and_gradient()[0], expected[0], atol=0.02, rtol=0)
