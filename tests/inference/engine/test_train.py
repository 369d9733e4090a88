from dataclasses import replace

import numpy as np
import pytest
import timm
import torch
from sklearn.linear_model import LogisticRegression

from inference.engine.errors import EngineError
from inference.engine.hardware import Hardware
from inference.engine.networks import SmallNetwork
from inference.engine.predict import predict
from inference.engine.training import frozen
from inference.engine.training.recipes import RECIPES
from inference.engine.training.run import WEIGHTS_FILE, train
from inference.engine.training.splits import TEST, split_cases
from inference.engine.weights import load_classifier
from tests.support.models import QUICK_FINE_TUNING, QUICK_HEAD, as_given, spot, spot_examples

COUNTS = {"MEL": 10, "NV": 30, "BCC": 10}
EXAMPLES = spot_examples(COUNTS)
SPLIT = split_cases(EXAMPLES, list(COUNTS), seed=0)
TUNED_VIT = replace(RECIPES["fine-tune"], networks=("test_vit",), pretrained=False, size=(64, 48))
BOTH_KINDS = pytest.mark.parametrize("recipe", [QUICK_HEAD, QUICK_FINE_TUNING], ids=["head", "fine-tuning"])


def run(folder, recipe, examples=EXAMPLES, loader=as_given, **options):
    return train(examples, SPLIT, recipe, loader=loader, folder=folder, seed=0, **options)


def held_out_accuracy(candidate):
    tested = [one for one in EXAMPLES if SPLIT.roles[one.case] == TEST]
    rows = predict(
        load_classifier(candidate.card, candidate.folder), [one.source for one in tested], as_given
    )
    return np.mean([SPLIT.classes[row.argmax()] == one.label for one, row in zip(tested, rows, strict=True)])


@pytest.mark.parametrize(
    "recipe", [QUICK_HEAD, QUICK_FINE_TUNING, replace(TUNED_VIT, epochs=3, epoch_images=(192, 192))]
)
def test_it_learns_without_opening_a_test_image(tmp_path, recipe):
    hidden = [replace(one, source=None) if SPLIT.roles[one.case] == TEST else one for one in EXAMPLES]
    [model] = run(tmp_path, recipe, hidden).chosen
    assert held_out_accuracy(model) == 1
    assert all(SPLIT.roles[case] != TEST for case in model.validation)


@BOTH_KINDS
def test_resuming_gives_the_weights_of_an_unbroken_run(tmp_path, recipe, monkeypatch):
    monkeypatch.setattr("inference.engine.checkpoints.ROWS_PER_CHECKPOINT", 8)
    monkeypatch.setattr(Hardware, "batch_size", lambda *_: 8)

    def stop(fraction, message):
        if fraction > 0.6:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        run(tmp_path / "broken", recipe, progress=stop)
    seen = []
    [resumed] = run(tmp_path / "broken", recipe, loader=None, progress=lambda f, _: seen.append(f)).chosen
    [whole] = run(tmp_path / "whole", recipe).chosen
    assert (resumed.folder / WEIGHTS_FILE).read_bytes() == (whole.folder / WEIGHTS_FILE).read_bytes()
    assert min(filter(None, seen)) > 0.4


def test_the_heads_are_scikit_learns_logistic_regressions():
    rng = np.random.default_rng(0)
    features, labels = rng.normal(0, 0.3, (80, 6)).astype("f4"), rng.integers(3, size=80)
    features[:, 0] += labels / 3
    weights = rng.dirichlet(np.ones(80), 2).T.astype("f4")
    logits = frozen._Heads(features, labels, weights, 3).fit(0.01)
    for head in range(2):
        reference = LogisticRegression(C=100, tol=1e-8).fit(features, labels, weights[:, head])
        ours = torch.from_numpy(logits[:, head]).softmax(1).numpy()
        assert ours == pytest.approx(reference.predict_proba(features), abs=0.015)


def test_a_heads_validation_is_honest_when_there_is_nothing_to_learn(tmp_path):
    noise = [replace(one, source=spot("NV", number)) for number, one in enumerate(EXAMPLES)]
    [model] = run(tmp_path, QUICK_HEAD, noise).chosen
    assert model.curve[-1]["training_accuracy"] > 0.9 and model.curve[-1]["validation_accuracy"] < 0.6


def test_each_modality_keeps_its_best_network_and_the_vote_trusts_the_useful_one(tmp_path):
    examples = [
        replace(one, source=spot("NV", number)) if one.modality == "blind" else one
        for number, one in enumerate(spot_examples(COUNTS, ["blind", "clinical"]))
    ]
    trained = run(tmp_path, replace(QUICK_HEAD, networks=("small", "test_vit")), examples)
    assert len(trained.candidates) == 4 and [one.modality for one in trained.chosen] == ["blind", "clinical"]
    assert trained.chosen[1].validation_loss == min(one.validation_loss for one in trained.candidates[2:])
    assert trained.vote_weights[1] > 0.6


def test_training_stops_when_validation_loss_rises(tmp_path):
    def mislabelled(one):
        return replace(one, source=spot("DF" if one.label == "NV" else "NV", 0))

    examples = [mislabelled(one) if SPLIT.roles[one.case] == "validation" else one for one in EXAMPLES]
    recipe = replace(QUICK_FINE_TUNING, epochs=30, patience=1, scheduled=False)
    losses = [point["validation_loss"] for point in run(tmp_path, recipe, examples).chosen[0].curve]
    assert len(losses) < 30 and losses[-2] == min(losses)


def test_fine_tuning_goes_on_in_smaller_batches_when_memory_runs_out(tmp_path, monkeypatch):
    forward = SmallNetwork.forward

    def cramped(network, images):
        if len(images) > 16:
            raise torch.OutOfMemoryError
        return forward(network, images)

    monkeypatch.setattr(SmallNetwork, "forward", cramped)
    assert held_out_accuracy(run(tmp_path, QUICK_FINE_TUNING).chosen[0]) == 1


@pytest.mark.parametrize(
    ("name", "network"), [("published-multimodal", "alexnet"), ("published-vit", "test_vit")]
)
def test_the_published_recipes_run(tmp_path, name, network):
    recipe = replace(RECIPES[name], networks=(network,), pretrained=False, size=(64, 64), epochs=1, batch=40)
    [model] = run(tmp_path, recipe).chosen
    assert (model.card.head, model.card.hair_removal) == ("own", recipe.hair_removal)
    assert load_classifier(model.card, model.folder)(torch.rand(1, 3, 64, 64)).shape == (1, 3)


@pytest.mark.parametrize(
    ("network", "message"),
    [
        ("resnet18x", "timm has no network named"),
        ("resnet18.mine", "it has: resnet18.a1"),
        ("hf-hub:someone/resnet18", "timm has no network named"),
        ("resnet18.a1_in1k", "could not be downloaded"),
    ],
)
def test_an_unknown_network_or_a_missing_download_is_said_before_any_training(
    tmp_path, monkeypatch, network, message
):
    def offline(*args, **kwargs):
        raise ConnectionError

    monkeypatch.setattr(timm.models._builder, "load_state_dict_from_hf", offline)
    with pytest.raises(EngineError, match=message):
        run(tmp_path, replace(QUICK_HEAD, networks=("small", network), pretrained=True))
    assert not list(tmp_path.iterdir())
