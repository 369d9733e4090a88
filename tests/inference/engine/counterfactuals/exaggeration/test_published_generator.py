import numpy as np
import pytest
import torch
from safetensors.torch import load_file

from inference.engine.classifier import Classifier
from inference.engine.counterfactuals.exaggeration.files import read_checkpoint, save_network
from inference.engine.counterfactuals.exaggeration.generator import Exaggeration
from inference.engine.counterfactuals.exaggeration.losses import bin_of, discriminator_loss, generator_losses
from inference.engine.counterfactuals.exaggeration.networks import Discriminator, Redrawer
from inference.engine.counterfactuals.interface import Target
from inference.engine.errors import EngineError
from tests.support.published_generator import published_forward, published_weights, save_checkpoint
from tests.support.redness_model import redness_network
from tests.support.small_lesions import small_card


@pytest.fixture(scope="module")
def weights():
    return published_weights()


@pytest.fixture(scope="module")
def checkpoint(weights, tmp_path_factory):
    return save_checkpoint(tmp_path_factory.mktemp("published") / "deepderm_isic.pth", weights)


def test_the_networks_have_the_published_sizes():
    generator = Redrawer(64, 9)
    assert len(generator.state_dict()) == 163
    assert sum(map(torch.numel, generator.parameters())) == 11_483_139
    assert sum(map(torch.numel, Discriminator(64).parameters())) == 2_757_057


@pytest.mark.parametrize("batch_statistics", [False, True])
def test_a_checkpoint_draws_what_the_published_arithmetic_gives(weights, checkpoint, batch_statistics):
    side = 19  # like 299, it comes out one longer
    target = Target.of(Classifier(small_card(width=side, height=side), [redness_network()]), "Melanoma")
    images = np.random.default_rng(0).integers(256, size=(2, side, side, 3), dtype=np.uint8)
    pairs = Exaggeration(target, read_checkpoint(checkpoint), batch_statistics=batch_statistics).generate(
        images
    )
    scaled = torch.tensor(images).permute(0, 3, 1, 2) / 127.5 - 1
    for bin_number, member in [(0, pairs[1].benign), (1, pairs[1].steps[0]), (9, pairs[1].malignant)]:
        expected = published_forward(weights, scaled, bin_number, batch_statistics=batch_statistics)
        assert member.std() > 10
        np.testing.assert_allclose(member, (expected[1].permute(1, 2, 0) + 1) * 127.5, atol=0.51)


def test_weights_are_stored_under_the_published_keys(weights, checkpoint, tmp_path):
    save_network(read_checkpoint(checkpoint), tmp_path / "ours.safetensors")
    torch.testing.assert_close(load_file(tmp_path / "ours.safetensors"), weights, rtol=0, atol=0)


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        (lambda w: {k: v for k, v in w.items() if "resblocks.8" not in k}, "resblocks.8.* is missing"),
        (lambda w: w | {"layer11.weight": torch.ones(1)}, "layer11.weight is not part"),
        (lambda w: w | {"layer10.bias": torch.ones(4)}, "layer10.bias is 4 in the file, not 3"),
        (lambda w: w | {"layer10.bias": torch.full((3,), torch.nan)}, "not numbers"),
        (lambda w: redness_network().state_dict(), "If it is a classifier"),
        (lambda w: [1, 2], "not a state dict"),
    ],
)
def test_a_file_of_another_layout_is_refused(weights, tmp_path, change, reason):
    with pytest.raises(EngineError, match=reason):
        read_checkpoint(save_checkpoint(tmp_path / "other.pth", change(weights)))


def test_a_generator_saved_from_several_gpus_is_read(weights, tmp_path):
    wrapped = {f"module.{key}": value for key, value in weights.items()}
    network = read_checkpoint(save_checkpoint(tmp_path / "parallel.pth", wrapped))
    assert torch.equal(network.state_dict()["head.bias"], weights["layer10.bias"])


def test_a_file_cannot_run_code(tmp_path):
    class Touch:
        def __reduce__(self):
            return (tmp_path / "ran").touch, ()

    with pytest.raises(EngineError, match="holds more than weights"):
        read_checkpoint(save_checkpoint(tmp_path / "whole.pth", Touch()))
    assert not (tmp_path / "ran").exists()


def test_a_score_on_an_edge_falls_in_the_lower_bin():
    assert bin_of(torch.tensor([0, 0.1, 0.1001, 0.5, 0.9, 0.95, 1])).tolist() == [0, 0, 1, 4, 8, 9, 9]


def test_the_losses_match_a_calculation_by_hand():
    def mean(images):
        return images.mean((1, 2, 3))

    def entropy(aim, log_odds):
        return np.logaddexp(0, log_odds) - aim * log_odds

    real = torch.full((1, 3, 2, 2), 0.5)
    terms = generator_losses(
        lambda images, bins: images / 2 + bins / 100,  # kept 0.27, moved 0.34, returned 0.19
        mean,
        mean,
        real=real,
        scores=torch.tensor([0.22]),
        bins=torch.tensor([9]),
        reconstruction_weight=3,
    )
    expected = [-0.34, entropy(0.95, 0.34), entropy(0.22, 0.27), 3 * 0.23, 3 * 0.31]
    assert [float(term) for term in terms.values()] == pytest.approx(expected, abs=1e-6)
    assert float(discriminator_loss(mean, real, real / 2)) == 0.5 + 1.25
    assert float(discriminator_loss(mean, 4 * real, -4 * real)) == 0
