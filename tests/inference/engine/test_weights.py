"""Brought state dicts, against the pipelines that their makers would run."""

from pathlib import Path

import numpy as np
import pytest
import timm
import torch
import torchvision
from PIL import Image
from safetensors.torch import save_file
from torchvision import transforms

from inference.engine.card import IMAGENET_MEAN, IMAGENET_STD, Card
from inference.engine.errors import EngineError
from inference.engine.framing import frame
from inference.engine.predict import predict
from inference.engine.published_cards import PUBLISHED_CARDS
from inference.engine.weights import load_classifier, take_in
from tests.support.models import as_given, lively, plain_card, spot

PHOTOS = [spot("MEL", 0, (333, 250)), spot("BCC", 1, (61, 97))]


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


def brought(card, files, folder):
    assert take_in(card, files, folder / "stored") == ""
    return load_classifier(card, folder / "stored")


def ours(classifier, photos=PHOTOS):
    return np.array(list(predict(classifier, photos, as_given)))


def audit_input(side, photos=PHOTOS):
    steps = [transforms.Resize(side), transforms.CenterCrop(side), transforms.ToTensor()]
    transform = transforms.Compose([*steps, transforms.Normalize(IMAGENET_MEAN, IMAGENET_STD)])
    return torch.stack([transform(Image.fromarray(photo)) for photo in photos])


@pytest.mark.parametrize("name", ["test_resnet", "test_vit"])
def test_a_timm_model_scores_as_in_its_own_pipeline(tmp_path, name):
    size = {"img_size": 64} if "vit" in name else {}
    network = lively(timm.create_model(name, num_classes=2, **size), 64)
    save_file(network.state_dict(), tmp_path / "a.safetensors")
    transform = timm.data.create_transform(64, mean=[0.5] * 3, std=[0.5] * 3, interpolation="bicubic")
    images = torch.stack([transform(Image.fromarray(photo)) for photo in PHOTOS])
    classifier = brought(
        plain_card(networks=[name], width=64, height=64), [tmp_path / "a.safetensors"], tmp_path
    )
    framed = classifier.to_tensor([classifier.frame(photo).pixels for photo in PHOTOS])
    assert torch.equal(classifier.normalise(framed), images)
    assert ours(classifier) == pytest.approx(network(images).softmax(1).detach().numpy(), abs=1e-5)


def test_the_box_says_which_part_of_the_image_the_model_saw():
    assert frame(plain_card(crop_fraction=0.5), np.zeros((100, 200, 3), np.uint8)).box == (
        3 / 8,
        1 / 4,
        5 / 8,
        3 / 4,
    )


def test_deepderm_with_and_without_transform_input(tmp_path):
    network = lively(torchvision.models.inception_v3(num_classes=2, init_weights=False), 299, batch=2)
    torch.save(network.state_dict(), tmp_path / "deepderm.pth")
    take_in(Card.from_dict(PUBLISHED_CARDS["deepderm"][1]), [tmp_path / "deepderm.pth"], tmp_path)
    found = []
    for name, network.transform_input in [("deepderm", True), ("deepderm-audit", False)]:
        card = Card.from_dict(PUBLISHED_CARDS[name][1])
        found.append(ours(load_classifier(card, tmp_path), PHOTOS[:1]))
        with torch.no_grad():
            assert found[-1] == pytest.approx(
                network(audit_input(299, PHOTOS[:1])).softmax(1).numpy(), abs=1e-4
            )
        assert (card.threshold, card.classes.index(card.positive_class)) == (0.687, 1)
    assert abs(found[0] - found[1]).max() > 1e-3


def test_siim_isic_is_the_mean_of_three_networks_over_eight_views(tmp_path):
    class Entry(torch.nn.Module):
        def __init__(self, size):
            super().__init__()
            self.enet = timm.create_model(f"tf_efficientnet_b{size}", num_classes=0)
            self.myfc = torch.nn.Linear({5: 2048, 6: 2304, 7: 2560}[size], 9)

        def forward(self, images):
            return self.myfc(self.enet(images))

    # The real networks and keys, on small images to save time.
    card = Card.from_dict(PUBLISHED_CARDS["siim-isic"][1] | {"threshold": 0.5, "width": 32, "height": 32})
    image, expected = audit_input(32, PHOTOS[:1]), []
    views = [view for x in (image, image.transpose(2, 3)) for view in (x, x.flip(3), x.flip(2), x.flip(2))]
    for size in (5, 6, 7):
        entry = lively(Entry(size), images=torch.cat([*views, torch.randn(2, 3, 32, 32)]))
        torch.save({f"module.{k}": v for k, v in entry.state_dict().items()}, tmp_path / f"b{size}.pth")
        with torch.no_grad():
            expected.append(entry(torch.cat(views)).softmax(1)[:, 6].mean().item())
    found = ours(brought(card, sorted(tmp_path.glob("*.pth")), tmp_path), PHOTOS[:1])
    assert found[0] == pytest.approx([1 - np.mean(expected), np.mean(expected)], abs=1e-4)


def test_a_single_sigmoid_score_in_a_training_checkpoint(tmp_path):
    network = lively(timm.create_model("test_resnet", num_classes=1))
    torch.save({"epoch": 3, "state_dict": network.state_dict()}, tmp_path / "last.ckpt")
    card = plain_card(positive_class="MEL", positive_output=0, network_outputs=1)
    images = torch.rand(2, 3, 32, 32)
    found = brought(card, [tmp_path / "last.ckpt"], tmp_path).probabilities(images)
    torch.testing.assert_close(found[:, 1:], network(2 * images - 1).sigmoid())


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"classes": ["a", "b", "c"]}, "fc.weight is 2 x 96 in the file, not 3 x 96"),
        ({"networks": ["test_vit"]}, "is missing"),
        ({"networks": ["test_resnet"] * 2}, "one weights file for each"),
        ({"library": "torchvision"}, "torchvision has no classifier"),
        ({"mean_image": True}, "one .npy file"),
        ({"output": "probabilities"}, "negative numbers"),
    ],
)
def test_weights_that_do_not_fit_the_card_are_refused(tmp_path, changes, message):
    network = timm.create_model("test_resnet", num_classes=2)
    torch.nn.init.constant_(network.fc.bias, -5)
    torch.save(network.state_dict(), tmp_path / "a.pth")
    with pytest.raises(EngineError, match=message):
        take_in(plain_card(**changes), [tmp_path / "a.pth"], tmp_path / "stored")


@pytest.mark.filterwarnings("ignore::FutureWarning")
def test_a_file_that_would_run_code_is_refused_unrun(tmp_path):
    class Touch:
        def __reduce__(self):
            return Path.touch, (tmp_path / "ran",)

    torch.save({"weight": Touch()}, tmp_path / "code.pth")
    torch.jit.save(torch.jit.trace(torch.nn.Linear(1, 1), torch.ones(1)), tmp_path / "script.pt")
    (tmp_path / "cut.safetensors").write_bytes(b"\x08" * 20)
    for name in ("code.pth", "script.pt", "cut.safetensors"):
        with pytest.raises(EngineError, match="damaged, or holds more than weights"):
            take_in(plain_card(), [tmp_path / name], tmp_path / "stored")
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize(
    "setting",
    ["width", "crop", "crop_fraction", "interpolation", "mean", "channel_order", "classes", "threshold"],
)
def test_no_setting_is_guessed(setting):
    settings = plain_card().to_dict()
    del settings[setting]
    with pytest.raises(EngineError, match=setting):
        Card.from_dict(settings)


@pytest.mark.parametrize("value", ["x", -1, 1e999, [], [[1]], {"a": 1}, [None, 2, "x"]])
def test_any_nonsense_in_a_card_is_a_plain_message(value):
    for setting in plain_card().to_dict():
        with pytest.raises(EngineError, match=setting):
            Card.from_dict(plain_card().to_dict() | {setting: value})
