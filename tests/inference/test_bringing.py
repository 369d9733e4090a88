import json
from pathlib import Path

import pytest
import timm
import torch
from django.core.files.uploadedfile import SimpleUploadedFile
from django.core.management import call_command
from django.urls import reverse
from PIL import Image

from inference.models import Model
from studyapp.cases.importing import dataset_import
from studyapp.common.errors import Refusal
from studyapp.jobs.models import Job
from tests.support.models import lively, plain_card, spot

FIELDS = {
    "name": "Theirs",
    "card": "fields",
    "library": "timm",
    "networks": "test_resnet",
    "classes": "nevus, melanoma",
    "output": "logits",
    "width": 32,
    "height": 32,
    "crop": "squash",
    "interpolation": "bilinear",
    "channel_order": "RGB",
    "mean": "0, 0, 0",
    "std": "[0.229 0.224 0.225]",
}


@pytest.fixture
def network(tmp_path):
    torch.manual_seed(0)
    network = lively(timm.create_model("test_resnet", num_classes=2))
    torch.save(network.state_dict(), tmp_path / "theirs.pth")
    card = plain_card(classes=["nevus", "melanoma"], positive_class="melanoma", threshold=0.3)
    (tmp_path / "card.json").write_text(json.dumps(card.to_dict()), encoding="utf-8-sig")
    return network


def add(folder, *arguments):
    call_command("add_model", str(folder / "theirs.pth"), "--name", "Theirs", "--card", *map(str, arguments))


def test_frozen_scores_match_the_models_own_pipeline_however_the_photo_is_turned(network, tmp_path, db):
    photo = Image.fromarray(spot("MEL", 0, (400, 300)))
    exif = Image.Exif()
    exif[0x0112] = 6
    for folder, picture, tags in [("MEL", photo, {}), ("NV", photo.rotate(90, expand=True), {"exif": exif})]:
        (tmp_path / "cases" / folder).mkdir(parents=True)
        picture.putpixel((0, 0), (0, 0, len(folder)))  # outside the crop; the import refuses exact copies
        picture.save(tmp_path / "cases" / folder / f"{folder}.png", **tags)
    dataset = dataset_import(path=tmp_path / "cases", name="Photos")
    add(tmp_path, tmp_path / "card.json")
    call_command("predict", "--model", "Theirs", "--dataset", "Photos")
    aid = dataset.predictionsets.get()
    transform = timm.data.create_transform(32, mean=[0.5] * 3, std=[0.5] * 3, interpolation="bicubic")
    expected = network(transform(photo)[None]).softmax(1)[0].tolist()
    assert [row.probabilities for row in aid.predictions.all()] == [pytest.approx(expected, abs=1e-4)] * 2
    assert (aid.classes, aid.positive_class, aid.threshold) == (["NV", "MEL"], "MEL", 0.3)


def test_a_model_can_be_marked_as_trained_on_a_data_set(network, spots, tmp_path):
    add(tmp_path, tmp_path / "card.json", "--trained-on", "Spots", "--modality", "Dermoscopy")
    model = Model.objects.get()
    assert len(model.trained_on_patients) == 19 and model.parts.get().modality == "dermoscopic"


@pytest.mark.parametrize(
    ("card", "message"),
    [
        ("scanoma", "No threshold was published"),
        ("nonesuch.json", "neither a file nor a published card"),
        ("{}/theirs.pth", "card file"),
    ],
)
def test_a_card_that_cannot_be_used(network, tmp_path, db, card, message):
    with pytest.raises(Refusal, match=message):
        add(tmp_path, card.format(tmp_path))


@pytest.fixture
def upload(network, tmp_path, coordinator_client, django_capture_on_commit_callbacks):
    def post(**changes):
        file = SimpleUploadedFile("theirs.pth", (tmp_path / "theirs.pth").read_bytes())
        with django_capture_on_commit_callbacks(execute=True):
            return coordinator_client.post(reverse("inference:bring"), FIELDS | changes | {"weights": file})

    return post


def test_a_model_is_described_and_uploaded_in_the_browser(upload, coordinator, settings):
    assert list(upload(std="", crop="centre").context["form"].errors) == ["crop_fraction", "std"]
    upload()
    model = Model.objects.get()
    assert model.added_by == coordinator and model.parts.get().card.mean == (0, 0, 0)
    assert model.parts.get().load()(torch.rand(1, 3, 32, 32)).shape == (1, 2)
    assert not list(Path(settings.MEDIA_ROOT).glob("model-uploads/*"))


def test_a_model_with_one_score_is_described_in_the_browser(upload, tmp_path):
    network = lively(timm.create_model("test_resnet", num_classes=1))
    torch.save(network.state_dict(), tmp_path / "theirs.pth")
    upload(output="one logits", positive_class="melanoma")
    classifier, image = Model.objects.get().parts.get().load(), torch.rand(1, 3, 32, 32)
    expected = network(classifier.normalise(image)).sigmoid().item()
    assert classifier.probabilities(image)[0].tolist() == pytest.approx([1 - expected, expected], abs=1e-5)


def test_weights_that_do_not_fit_leave_no_model_and_no_file(upload, settings):
    upload(classes="a, b, c")
    assert "do not fit the card" in Job.objects.get().message and not Model.objects.exists()
    assert not [path for path in Path(settings.MEDIA_ROOT).rglob("*") if path.is_file()]
