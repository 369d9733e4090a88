"""The mixed models against textbook values, and against their definitions written out in dense matrices."""

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from scipy.optimize import minimize
from scipy.special import expit
from scipy.stats import multivariate_normal

from analysis.stats.effects import wald
from analysis.stats.errors import AnalysisError
from analysis.stats.mixed import LinearModel, LogitModel, RandomEffects
from analysis.stats.mixed.effects import INTERACTIONS, INTERCEPTS
from tests.support.reads import two_arms

# Davies and Goldsmith (1972): yields of five preparations from each of six batches.
DYESTUFF = [
    [1545, 1440, 1440, 1520, 1580],
    [1540, 1555, 1490, 1560, 1495],
    [1595, 1550, 1605, 1510, 1560],
    [1445, 1440, 1595, 1465, 1545],
    [1595, 1630, 1515, 1635, 1625],
    [1520, 1455, 1450, 1480, 1445],
]
# Student (1908): ten patients' extra hours of sleep on two drugs.
SLEEP = [
    [0.7, -1.6, -0.2, -1.2, -0.1, 3.4, 3.7, 0.8, 0.0, 2.0],
    [1.9, 0.8, 1.1, 0.1, -0.1, 4.4, 5.5, 1.6, 4.6, 3.4],
]


def design_of(reads):
    return np.column_stack([np.ones(len(reads)), reads["arm"] == "b"]).astype(float)


def indicators(reads, term):
    name, _, arm = term.partition("[")
    columns = pd.get_dummies(reads.groupby(name.split(":")).ngroup()).to_numpy(float)
    return columns * (reads["arm"] == arm[:-1]).to_numpy()[:, None] if arm else columns


def assert_is_maximum(log_likelihood, coefficients, variances, claimed):
    assert log_likelihood(coefficients, variances) == approx(claimed, abs=1e-5)
    for step in (-0.01, 0.01):
        for unit in np.eye(len(coefficients)):
            assert log_likelihood(coefficients + step * unit, variances) < claimed
        for name, variance in variances.items():
            moved = variances | {name: max(variance + step / 10, 0)}
            assert log_likelihood(coefficients, moved) < claimed + 1e-5


@pytest.mark.parametrize(
    ("reml", "batch", "se", "deviance"), [(True, 1764.05, 19.383, 319.654), (False, 1388.33, 17.695, 327.327)]
)
def test_dyestuff_variance_components(reml, batch, se, deviance):
    reads = pd.DataFrame({"reader": np.repeat(range(6), 5), "case": range(30), "arm": "a"})
    fit = LinearModel(np.ravel(DYESTUFF).astype(float), np.ones((30, 1)), RandomEffects(reads), reml).fit
    assert fit.variances == approx({"reader": batch, "residual": 2451.25}, rel=1e-4)
    assert [fit.coefficients[0], np.sqrt(fit.covariance[0, 0])] == approx([1527.5, se], abs=1e-3)
    assert -2 * fit.log_likelihood == approx(deviance, abs=1e-3)


def test_students_paired_t_test_is_a_mixed_model():
    reads = pd.DataFrame({"reader": "r", "case": [*range(10)] * 2, "arm": np.repeat(["a", "b"], 10)})
    model = LinearModel(np.ravel(SLEEP), design_of(reads), RandomEffects(reads))
    effect = wald(
        model.fit.coefficients[1], model.fit.covariance[1, 1], model.satterthwaite_df(np.array([0, 1]))
    )
    assert [effect.value, effect.statistic, effect.df, effect.p] == approx(
        [1.58, 4.0621, 9, 0.002833], rel=1e-3
    )


@pytest.mark.parametrize(("readers", "cases"), [(5, 14), (14, 5)])
@pytest.mark.parametrize("by_arm", [False, True])
def test_linear_model_maximises_the_normal_likelihood(readers, cases, by_arm):
    reads = two_arms("crossover", readers, cases, seed=4).sample(frac=0.85, random_state=0)
    outcome, design = np.log(reads["seconds"].to_numpy()), design_of(reads)
    effects = RandomEffects(reads, (*INTERACTIONS, "reader:case"), by_arm)
    fit = LinearModel(outcome, design, effects, reml=False).fit

    def covariance(variances):
        shared = {term: indicators(reads, term) for term in variances if term != "residual"}
        return variances["residual"] * np.eye(len(reads)) + sum(
            variances[term] * z @ z.T for term, z in shared.items()
        )

    def log_likelihood(coefficients, variances):
        return multivariate_normal(design @ coefficients, covariance(variances)).logpdf(outcome)

    assert fit.variances["reader:case"] > 0
    assert_is_maximum(log_likelihood, fit.coefficients, fit.variances, fit.log_likelihood)
    assert fit.covariance == approx(
        np.linalg.inv(design.T @ np.linalg.solve(covariance(fit.variances), design)), rel=1e-4
    )


@pytest.mark.parametrize(("readers", "cases"), [(8, 20), (20, 8)])
def test_logit_maximises_the_laplace_approximation(readers, cases):
    reads = two_arms("crossover", readers, cases, seed=3).sample(frac=0.9, random_state=0)
    correct, design = reads["correct"].to_numpy(float), design_of(reads)
    fit = LogitModel(correct, design, RandomEffects(reads)).fit

    def log_likelihood(coefficients, variances):
        z = np.hstack([np.sqrt(variance) * indicators(reads, term) for term, variance in variances.items()])

        def loss(u):
            logits = design @ coefficients + z @ u
            return np.logaddexp(0, logits).sum() - correct @ logits + u @ u / 2, (
                expit(logits) - correct
            ) @ z + u

        def curvature(u):
            fitted = expit(design @ coefficients + z @ u)
            return z.T * (fitted * (1 - fitted)) @ z + np.eye(len(u))

        mode = minimize(loss, np.zeros(z.shape[1]), jac=True, hess=curvature, method="trust-exact", tol=1e-8)
        return -mode.fun - np.linalg.slogdet(curvature(mode.x))[1] / 2

    assert_is_maximum(log_likelihood, fit.coefficients, fit.variances, fit.log_likelihood)


def test_with_nothing_repeated_the_penalised_logit_is_haldanes_odds_ratio():
    reads = pd.DataFrame({"reader": "r", "case": range(40), "arm": np.repeat(["a", "b"], 20)})
    correct = np.array([1.0] * 12 + [0] * 8 + [1] * 20)
    fit = LogitModel(correct, design_of(reads), RandomEffects(reads), penalised=True).fit
    cells = np.array([20.5, 0.5, 12.5, 8.5])
    assert fit.coefficients[1] == approx(np.log(cells) @ [1, -1, -1, 1], abs=1e-3)
    assert fit.covariance[1, 1] == approx(np.sum(1 / cells), rel=1e-3)


def test_terms_that_the_design_cannot_estimate_are_dropped():
    wanted = (*INTERACTIONS, "reader:case")
    assert RandomEffects(two_arms("parallel"), wanted).terms == ["reader", "case", "case:arm"]
    assert RandomEffects(two_arms("rotating"), wanted).terms == list(INTERACTIONS)
    assert RandomEffects(two_arms("crossover", readers=1), wanted).terms == ["case"]


def test_a_model_too_large_for_memory_is_refused():
    reads = pd.DataFrame({"reader": np.arange(20_000) // 2, "case": np.arange(20_000) % 9_000, "arm": "a"})
    with pytest.raises(AnalysisError, match="10,000 readers with 9,000 cases are too many"):
        RandomEffects(reads, INTERCEPTS)
