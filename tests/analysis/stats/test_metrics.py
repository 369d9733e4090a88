import math

import numpy as np
import pytest
from sklearn import metrics as sklearn
from statsmodels.stats.proportion import proportion_confint

from analysis.stats import model_tables
from analysis.stats.errors import AnalysisError
from analysis.stats.metrics import score

CLASSES = ["eczema", "melanoma", "nevus"]


def predictions(size, seed=0, shares=(0.6, 0.1, 0.3)):
    random = np.random.default_rng(seed)
    truth = random.choice(3, size, p=shares)
    odds = np.exp(random.normal(size=(size, 3)) + 1.5 * np.eye(3)[truth]).round(1) + 0.1
    return np.array(CLASSES)[truth], odds / odds.sum(axis=1, keepdims=True)


def test_every_score_equals_scikit_learns():
    truth, probabilities = predictions(400)
    called = np.array(CLASSES)[probabilities.argmax(axis=1)]
    scores = score(truth, probabilities, CLASSES, resamples=50)
    assert scores.accuracy.value == pytest.approx(sklearn.accuracy_score(truth, called))
    assert scores.balanced_accuracy.value == pytest.approx(sklearn.balanced_accuracy_score(truth, called))
    assert scores.macro_f1.value == pytest.approx(sklearn.f1_score(truth, called, average="macro"))
    assert scores.macro_auc.value == pytest.approx(
        sklearn.roc_auc_score(truth, probabilities, multi_class="ovr")
    )
    assert scores.brier.value == pytest.approx(sklearn.brier_score_loss(truth, probabilities))
    assert (scores.confusion.to_numpy() == sklearn.confusion_matrix(truth, called)).all()
    expected = np.transpose(sklearn.precision_recall_fscore_support(truth, called))
    found = [(c.precision.value, c.recall.value, c.f1.value, c.cases) for c in scores.per_class.values()]
    assert np.array(found) == pytest.approx(expected)


def test_calibration_error_is_the_weighted_gap_between_confidence_and_accuracy():
    probabilities = [[0.9, 0.1]] * 10 + [[0.38, 0.62]] * 10
    truth = ["a"] * 7 + ["b"] * 3 + ["b"] * 7 + ["a"] * 3
    assert score(truth, probabilities, "ab").calibration_error.value == pytest.approx((0.2 + 0.08) / 2)


def test_a_perfect_score_keeps_wilsons_lower_limit():
    scores = score(["a"] * 10 + ["b"] * 10, [[1, 0]] * 10 + [[0, 1]] * 10, "ab")
    assert scores.per_class["a"].recall == pytest.approx((1, *proportion_confint(10, 10, method="wilson")))
    assert scores.accuracy.lower == pytest.approx(proportion_confint(20, 20, method="wilson")[0])
    assert 0.5 < scores.macro_auc.lower < 1


def test_copies_of_one_patients_case_do_not_narrow_the_interval():
    truth, probabilities = predictions(100)
    once = score(truth, probabilities, CLASSES).accuracy
    copies = np.tile(np.arange(100), 5)
    copied = score(truth[copies], probabilities[copies], CLASSES, patients=copies).accuracy
    assert copied == pytest.approx(once, abs=0.01)


def test_cases_without_a_patient_id_are_separate_patients():
    truth, probabilities = predictions(5)
    assert score(truth, probabilities, CLASSES, patients=["p", "p", "", None, ""]).patients == 4


def test_intervals_cover_the_true_scores():
    names = ("accuracy", "balanced_accuracy", "macro_auc", "macro_f1")
    true = score(*predictions(200_000, seed=999), CLASSES, resamples=0)
    samples = [score(*predictions(150, seed), CLASSES, resamples=100) for seed in range(200)]
    for name in names:
        value = getattr(true, name).value
        assert np.mean([getattr(s, name).lower <= value <= getattr(s, name).upper for s in samples]) >= 0.91


def test_a_class_the_model_does_not_know_counts_as_wrong():
    scores = score(["a", "b", "c"], [[1, 0], [0, 1], [1, 0]], "ab")
    assert scores.accuracy.value == pytest.approx(2 / 3)
    assert scores.per_class["c"].recall.value == 0


def test_a_class_without_cases_is_left_out_of_the_means():
    scores = score(["a", "b"], [[0.8, 0.1, 0.1], [0.1, 0.2, 0.7]], "abc")
    assert scores.balanced_accuracy.value == 0.5
    assert math.isnan(scores.per_class["c"].recall.value)
    assert "nan" not in str(model_tables.class_table({"m": scores}))


def test_a_models_own_threshold_decides_its_calls():
    assert score(["a", "b"], [[0.9, 0.1], [0.7, 0.3]], "ab", predicted=["a", "b"]).accuracy.value == 1


def test_subgroups_are_scored_apart_and_missing_values_form_their_own():
    groups = model_tables.score_subgroups(["f", "m", None, "f"], "abab", [[1, 0]] * 4, "ab")
    assert {name: scores.accuracy.value for name, scores in groups.items()} == {
        "f": 0.5,
        "m": 0,
        "not recorded": 1,
    }


@pytest.mark.parametrize("probabilities", [[[0.5, 0.5]], [[0.5, 0.5], [math.nan, 1]]])
def test_missing_probabilities_are_refused(probabilities):
    with pytest.raises(AnalysisError, match="one probability for each class"):
        score(["a", "b"], probabilities, "ab")
