"""The ONNX cards, on files with the published models' operators and random weights."""

from functools import partial
from types import SimpleNamespace

import cv2
import numpy as np
import onnx
import onnxruntime
import pytest
import torch
from onnx import TensorProto, helper, numpy_helper
from PIL import Image
from torchvision.transforms.functional import center_crop, resize

from inference.counterfactuals.jobs.judging import target_of
from inference.engine import onnx_networks
from inference.engine.card import Card
from inference.engine.errors import EngineError
from inference.engine.predict import predict
from inference.engine.published_cards import PUBLISHED_CARDS
from inference.engine.weights import load_classifier, take_in
from tests.support.models import as_given, spot

PHOTOS = [spot("MEL", 0, (300, 240)), spot("BCC", 1, (260, 300)), spot("DF", 2, (224, 224))]


class Graph:
    def __init__(self, shape=(1, 3, 224, 224)):
        self.shape, self.nodes, self.constants, self.rng = shape, [], [], np.random.default_rng(0)

    def constant(self, value, dtype=np.float32):
        self.constants.append(numpy_helper.from_array(np.asarray(value, dtype), f"c{len(self.constants)}"))
        return self.constants[-1].name

    def random(self, *shape, scale=0.3):
        return self.constant(self.rng.normal(0, scale, shape))

    def add(self, operator, *inputs, **attributes):
        self.nodes.append(helper.make_node(operator, inputs, [f"n{len(self.nodes)}"], **attributes))
        return self.nodes[-1].output[0]

    def save(self, path, functions=(), kind=TensorProto.FLOAT, **options):
        image = helper.make_tensor_value_info("image", kind, self.shape)
        scores = helper.make_tensor_value_info(self.nodes[-1].output[0], TensorProto.FLOAT, None)
        graph = helper.make_graph(self.nodes, "model", [image], [scores], self.constants)
        versions = [helper.make_opsetid("", 13), helper.make_opsetid("local", 1)]
        onnx.save(
            helper.make_model(graph, opset_imports=versions, ir_version=8, functions=functions),
            path,
            **options,
        )
        return path


def phone_app(classes, *, quantised=False, channels_last=False):
    graph = Graph((1, 224, 224, 3) if channels_last else (1, 3, 224, 224))

    def rounded(value, scale):
        steps = graph.constant(scale), graph.constant(128, np.uint8)
        return (
            graph.add("DequantizeLinear", graph.add("QuantizeLinear", value, *steps), *steps)
            if quantised
            else value
        )

    def weights(*shape):
        if not quantised:
            return graph.random(*shape)
        stored = graph.constant(graph.rng.integers(0, 256, shape), np.uint8)
        return graph.add("DequantizeLinear", stored, graph.constant(0.004), graph.constant(128, np.uint8))

    x = graph.add("Transpose", "image", perm=[0, 3, 1, 2]) if channels_last else "image"
    x = graph.add(
        "Conv",
        rounded(x, 1 / 128),
        weights(8, 3, 3, 3),
        graph.random(8),
        strides=[2, 2],
        kernel_shape=[3, 3],
        pads=[0, 0, 1, 1],
    )
    x = rounded(graph.add("Clip", x, graph.constant(0), graph.constant(6)), 0.05)
    y = graph.add("Conv", x, weights(8, 1, 3, 3), group=8, kernel_shape=[3, 3], pads=[1] * 4)
    x = graph.add("AveragePool", rounded(graph.add("Add", x, y), 0.05), kernel_shape=[7, 7], strides=[7, 7])
    x = graph.add("ReduceMean", x, axes=[2, 3], keepdims=0)
    graph.add("Softmax", graph.add("Gemm", x, weights(classes, 8), graph.random(classes), transB=1), axis=1)
    return graph


def caffe_resnet():
    graph = Graph()
    x = graph.add(
        "Conv",
        "image",
        graph.random(8, 3, 7, 7, scale=0.01),
        strides=[2, 2],
        kernel_shape=[7, 7],
        pads=[3] * 4,
    )
    statistics = graph.random(8, scale=1), graph.random(8), graph.random(8), graph.constant(np.full(8, 4))
    x = graph.add("Relu", graph.add("BatchNormalization", x, *statistics))
    x = graph.add("MaxPool", x, kernel_shape=[3, 3], strides=[2, 2], pads=[0, 0, 1, 1])
    x = graph.add("Sum", x, graph.add("Conv", x, graph.random(8, 8, 1, 1), kernel_shape=[1, 1]))
    x = graph.add("Flatten", graph.add("GlobalAveragePool", x))
    bias = graph.constant(4 * (np.arange(178) == 140))
    graph.add("Softmax", graph.add("Gemm", x, graph.random(178, 8, scale=0.1), bias, transB=1), axis=1)
    return graph


def card(name, **changes):
    return Card.from_dict(PUBLISHED_CARDS[name][1] | {"threshold": 0.5} | changes)


def theirs(path, inputs):
    session = onnxruntime.InferenceSession(path)
    return np.array([session.run(None, {"image": one[None].astype("f4")})[0][0] for one in inputs])


def ours(card, folder, **options):
    return np.array(list(predict(load_classifier(card, folder, **options), PHOTOS, as_given)))


@pytest.mark.parametrize(
    ("name", "layout", "tolerance"),
    [("scanoma", {"quantised": True}, 0.01), ("sscd", {}, 1e-4), ("sscd", {"channels_last": True}, 1e-4)],
)
def test_the_phone_apps_match_onnxruntime_and_have_gradients(tmp_path, name, layout, tolerance):
    path = phone_app(len(card(name).classes), **layout).save(tmp_path / "app.onnx")
    assert take_in(card(name), [path], tmp_path) == ""
    inputs = np.array([center_crop(resize(Image.fromarray(p), 224), 224) for p in PHOTOS]) / 127.5 - 1
    expected = theirs(path, inputs if "channels_last" in layout else inputs.transpose(0, 3, 1, 2))
    assert np.ptp(expected[:, 1]) > 2 * tolerance
    for gradients in (False, True):
        assert ours(card(name), tmp_path, gradients=gradients) == pytest.approx(expected, abs=tolerance)


def test_modelderm_is_equalised_in_bgr_less_its_mean_image(tmp_path):
    path, mean = (
        caffe_resnet().save(tmp_path / "70616.onnx"),
        np.random.default_rng(0).uniform(90, 160, (3, 224, 224)),
    )
    np.save(tmp_path / "mean.npy", mean)
    assert take_in(card("modelderm"), [tmp_path / "mean.npy", path], tmp_path / "stored") == ""

    def channel(values):
        return Image.fromarray(cv2.equalizeHist(values)).resize((224, 224), Image.Resampling.BICUBIC)

    inputs = [np.array([channel(photo[:, :, c].copy()) for c in (2, 1, 0)]) - mean for photo in PHOTOS]
    expected = theirs(path, inputs)[:, 140]
    assert np.ptp(expected) > 0.002
    assert ours(card("modelderm"), tmp_path / "stored")[:, 1] == pytest.approx(expected, abs=1e-4)


def test_a_copy_that_disagrees_costs_only_the_gradients(tmp_path, monkeypatch):
    forward = onnx_networks.OnnxCopy.forward
    monkeypatch.setattr(onnx_networks.OnnxCopy, "forward", lambda copy, images: forward(copy, images.flip(1)))
    why = take_in(card("sscd"), [phone_app(4).save(tmp_path / "app.onnx")], tmp_path)
    assert "probabilities differ by" in why and "LIME and SHAP" in why
    classifier = load_classifier(card("sscd"), tmp_path, why_not_differentiable=why)
    assert not classifier.differentiable
    assert classifier.probabilities(torch.rand(2, 3, 224, 224)).sum(1).tolist() == pytest.approx([1, 1])


def test_an_operator_from_outside_the_standard_never_reaches_torch(tmp_path, monkeypatch):
    monkeypatch.setattr(torch, "load", lambda *args, **kwargs: pytest.fail("the file chose what to call"))
    graph = phone_app(4)
    graph.add("Load", graph.nodes[-1].output[0], domain="local")
    body = [helper.make_node("Identity", ["x"], ["y"])]
    function = helper.make_function("local", "Load", ["x"], ["y"], body, [helper.make_opsetid("", 13)])
    why = take_in(card("sscd"), [graph.save(tmp_path / "app.onnx", [function])], tmp_path)
    assert "outside the ONNX standard: Load" in why


def test_weights_beside_the_model_are_read_only_if_they_came_with_it(tmp_path):
    options = {"save_as_external_data": True, "location": "app.data", "size_threshold": 100}
    path = phone_app(4).save(tmp_path / "app.onnx", **options)
    with pytest.raises(EngineError, match=r"keeps its weights in app\.data"):
        take_in(card("sscd"), [path], tmp_path / "stored")
    assert take_in(card("sscd"), [path, tmp_path / "app.data"], tmp_path / "stored") == ""
    (tmp_path / "app.data").unlink()
    assert ours(card("sscd"), tmp_path / "stored").shape == (3, 4)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"width": 299, "height": 299}, "takes 224 x 224"),
        ({"classes": ["other", "melanoma"]}, "expects 2 outputs, but the model gives 4"),
        ({"classes": ["other", "melanoma"], "positive_output": 140}, "reads output 140"),
        ({"output": "logits"}, "its outputs are probabilities"),
    ],
)
def test_a_file_that_does_not_fit_the_card_is_refused(tmp_path, changes, message):
    with pytest.raises(EngineError, match=message):
        take_in(card("sscd", **changes), [phone_app(4).save(tmp_path / "app.onnx")], tmp_path)


def mean_colour(ending):
    graph = Graph()
    levels = graph.add(
        "ReduceMean", graph.add("Cast", "image", to=TensorProto.FLOAT), axes=[2, 3], keepdims=0
    )
    graph.add(ending, graph.add("MatMul", levels, graph.random(3, 4, scale=0.01)))
    return graph


def test_a_model_of_whole_numbers_needs_a_card_that_gives_it_whole_levels(tmp_path):
    path = mean_colour("Softmax").save(tmp_path / "app.onnx", kind=TensorProto.UINT8)
    with pytest.raises(EngineError, match="from 0 to 255, but the card turns pixels into -1 to 1"):
        take_in(card("sscd"), [path], tmp_path)
    levels = card("sscd", mean=[0] * 3, std=[0.003921569] * 3)
    take_in(levels, [path], tmp_path)
    assert np.ptp(ours(levels, tmp_path, gradients=False)[:, 0]) > 0.001


def test_scores_that_do_not_add_up_to_one_are_not_taken_for_probabilities(tmp_path):
    with pytest.raises(EngineError, match="they add up to 2"):
        take_in(card("sscd"), [mean_colour("Sigmoid").save(tmp_path / "app.onnx")], tmp_path)


def test_pairs_are_scored_by_the_model_itself_and_not_by_its_copy(tmp_path, monkeypatch):
    take_in(card("sscd"), [phone_app(4).save(tmp_path / "app.onnx")], tmp_path)
    part = SimpleNamespace(card=card("sscd"), load=partial(load_classifier, card("sscd"), tmp_path))
    target = target_of(part, card("sscd").classes[0])
    monkeypatch.setattr(onnx_networks.OnnxCopy, "forward", None)
    assert target.classifier.differentiable
    assert target.probabilities(PHOTOS) == pytest.approx(ours(card("sscd"), tmp_path, gradients=False))


@pytest.mark.parametrize("contents", [b"", b"not a model at all"])
def test_a_damaged_file_is_refused(tmp_path, contents):
    (tmp_path / "app.onnx").write_bytes(contents)
    with pytest.raises(EngineError, match="ONNX model"):
        take_in(card("sscd"), [tmp_path / "app.onnx"], tmp_path)
