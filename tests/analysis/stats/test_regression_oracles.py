"""The regression blocks of the reference answers, at the tolerances that their README calls fair."""

import numpy as np
import pytest
from pytest import approx

from analysis.stats import ordinary
from analysis.stats.mixed import LinearModel, LogitModel, RandomEffects
from analysis.stats.mixed.effects import INTERACTIONS, INTERCEPTS
from analysis.stats.plan import make_plan
from analysis.stats.reads import check_reads
from analysis.stats.regression import regress
from analysis.stats.study import analyse_study
from analysis.stats.terms import planned_terms
from tests.support.reads import oracle

SEVEN = "seven_arm_simulated"
ORDINARY_BLOCKS = [
    (SEVEN, "correct_arm"),
    (SEVEN, "correct_arm_level"),
    (SEVEN, "seconds_arm"),
    (SEVEN, "seconds_arm_level"),
    ("crossed_20x300_simulated", "correct_arm"),
]


def column(block, name, rows="coefficients"):
    return [row[name] for row in block[rows]]


def design_of(reads):
    return planned_terms(check_reads(reads), make_plan(reads)).matrix


def rows_by_name(reads, block, **options):
    """Our rows for the block's coefficients and contrasts, each beside R's."""
    named = {"a (constant)": block["coefficients"][0]}
    for row in block["coefficients"][1:]:
        term = row["term"]
        named[f"{term[3:]} vs a" if term.startswith("arm") else f"Level {term[5:]} vs L1"] = row
    named |= {row["contrast"].replace("-", "vs"): row for row in block.get("contrasts", [])}
    pairs = [name.split(" vs ") for name in named if len(name) == len("e vs a")]
    result = regress(reads, make_plan(reads, pairs), **options)
    ours = {row.name: row.coefficient for row in result.rows}
    return result, [(ours[name], row) for name, row in named.items()]


@pytest.mark.parametrize(("name", "model"), ORDINARY_BLOCKS)
def test_ordinary_and_clustered_fits(shared, name, model):
    reads, expected = oracle(shared, name)
    outcome = model.split("_")[0]
    close = {"rel": 1e-5 if outcome == "correct" else 1e-8, "abs": 1e-10}
    for key, block in expected[model].items():
        result, rows = rows_by_name(
            reads,
            block,
            outcome=outcome,
            level="covariate" if model.endswith("level") else "none",
            method="ordinary" if key == "ordinary" else "clustered",
            repair=key.endswith("fixed"),
        )
        for ours, theirs in rows:
            if theirs["se"] is None:
                assert (ours.value, ours.se, ours.p) == (approx(theirs["estimate"], **close), None, None)
                continue
            assert [ours.value, ours.se, ours.statistic, ours.p] == approx(
                [theirs[field] for field in ("estimate", "se", "statistic", "p")], **close
            )
            if "ci_lower" in theirs:
                assert [ours.lower, ours.upper] == approx([theirs["ci_lower"], theirs["ci_upper"]], **close)
        for field, heading in [("loglik", "Log-likelihood"), ("r_squared", "R²")]:
            if field in block:
                assert result.footer[heading] == approx(block[field], **close)


def test_a_negative_clustered_variance_is_explained(shared):
    reads, expected = oracle(shared, SEVEN)
    fit = ordinary.fit_logit(reads["correct"].to_numpy(float), design_of(reads), penalised=False)
    theirs = expected["correct_arm"]["cluster_two_way"]["vcov"]
    assert fit.clustered_covariance(reads) == approx(np.array(theirs), rel=1e-5)
    assert any("No standard error for e vs a" in note for note in regress(reads, method="clustered").notes)


@pytest.mark.parametrize("name", [SEVEN, "crossed_20x300_simulated", "sparse_simulated", "timing_20x1000"])
def test_mixed_logit_against_glmer(shared, name):
    reads, expected = oracle(shared, name)
    for key in {"glmer_intercepts", "glmer_interactions"} & set(expected):
        block = expected[key]["converged"]
        result, rows = rows_by_name(reads, block, intercepts_only=key == "glmer_intercepts", reader_df=False)
        for ours, theirs in rows:
            assert ours.value == approx(theirs["estimate"], abs=1e-4)
            assert ours.se == approx(theirs["se"], rel=0.002)
            assert ours.p == approx(theirs["p"], abs=1e-4)
        assert result.variances == approx(block["variances"], abs=1e-4)
        assert result.footer["Log-likelihood"] == approx(block["loglik"], abs=1e-4)


def test_a_singular_fit_is_reported_as_one(shared):
    reads, _ = oracle(shared, SEVEN)
    correct, design = reads["correct"].to_numpy(float), design_of(reads)
    assert LogitModel(correct, design, RandomEffects(reads, INTERACTIONS)).fit.singular
    assert not LogitModel(correct, design, RandomEffects(reads, INTERCEPTS)).fit.singular


@pytest.mark.parametrize("criterion", ["reml", "ml"])
def test_linear_mixed_model_against_lmer(shared, criterion):
    reads, expected = oracle(shared, SEVEN)
    block = expected["lmer_log_seconds"][criterion]
    effects = RandomEffects(reads, INTERCEPTS)
    model = LinearModel(
        np.log(reads["seconds"].to_numpy()), design_of(reads), effects, reml=criterion == "reml"
    )
    unit = dict(zip("abcdefg", np.diag([0.0, 1, 1, 1, 1, 1, 1]), strict=True))
    weights = np.vstack(
        [np.eye(7), [unit[name[0]] - unit[name[-1]] for name in column(block, "contrast", "contrasts")]]
    )
    for contrast, theirs in zip(weights, block["coefficients"] + block["contrasts"], strict=True):
        assert contrast @ model.fit.coefficients == approx(theirs["estimate"], abs=1e-4)
        assert np.sqrt(contrast @ model.fit.covariance @ contrast) == approx(theirs["se"], rel=0.001)
        assert model.satterthwaite_df(contrast) == approx(theirs["df"], rel=0.01)
    assert model.fit.variances == approx(
        {name.lower(): value for name, value in block["variances"].items()}, abs=1e-4
    )
    assert model.fit.log_likelihood == approx(block["loglik"], abs=1e-4)


def test_the_linear_table_can_give_lmertests_p_values(shared):
    reads, expected = oracle(shared, SEVEN)
    block = expected["lmer_log_seconds"]["reml"]
    for ours, theirs in rows_by_name(reads, block, outcome="seconds", intercepts_only=True, reader_df=False)[
        1
    ]:
        assert ours.p == approx(theirs["p"], rel=0.01)


def test_the_default_analysis_gives_glmers_contrasts_on_three_degrees_of_freedom(shared):
    reads, expected = oracle(shared, SEVEN)
    ours = [found for found in analyse_study(reads).comparisons if found.outcome == "correct"]
    for found, theirs in zip(ours, expected["glmer_interactions"]["converged"]["contrasts"][:4], strict=True):
        assert f"{found.arm} - {found.baseline}" == theirs["contrast"]
        assert np.log(found.ratio.value) == approx(theirs["estimate"], abs=1e-4)
        assert found.ratio.se == approx(theirs["se"], rel=0.002)
        assert found.df == 3
