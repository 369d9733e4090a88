import numpy as np
import pytest
from scipy.special import softmax

from inference.engine.training.calibration import fit_temperature, fit_vote
from inference.engine.voting import soft_vote


def honest_logits(count, seed=0):
    rng = np.random.default_rng(seed)
    logits = rng.normal(0, 2, (count, 4))
    return logits, (logits + rng.gumbel(size=logits.shape)).argmax(axis=1)


def test_the_temperature_undoes_known_overconfidence():
    logits, labels = honest_logits(5000)
    assert fit_temperature(3 * logits, labels) == pytest.approx(3, rel=0.05)


def test_a_few_cases_all_right_do_not_make_a_model_certain():
    logits, labels = 2 * np.eye(2)[[0, 1] * 3], np.array([0, 1] * 3)
    assert softmax(logits / fit_temperature(logits, labels), axis=1).max() < 0.95


def test_the_vote_leans_on_the_modality_that_knows():
    logits, labels = honest_logits(1000)
    probabilities = softmax([honest_logits(1000, seed=1)[0], logits], axis=2)
    weights, _ = fit_vote(probabilities, labels, balance=True)
    assert weights[1] > 0.9 and sum(weights) == pytest.approx(1)


def test_the_vote_is_a_weighted_mean_over_the_modalities_that_a_case_has():
    probabilities = np.array([[[1, 0], [0.3, 0.7]], [[0.6, 0.4], [np.nan, np.nan]]])
    assert soft_vote(probabilities, [0.25, 0.75]) == pytest.approx(np.array([[0.7, 0.3], [0.3, 0.7]]))
    sharpened = np.array([[49 / 58, 9 / 58], [0.3, 0.7]])
    assert soft_vote(probabilities, [0.25, 0.75], 0.5) == pytest.approx(sharpened)
