import json
import math
from dataclasses import asdict
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import cohen_kappa_score

from analysis.stats.agreement.analysis import analyse_agreement, own_agreement
from analysis.stats.agreement.tables import agreement_tables, heat_map
from analysis.stats.errors import AnalysisError

ORACLES = Path(__file__).parents[4] / "shared" / "oracles"


def long(by_reader):
    return pd.DataFrame(
        [(reader, case, rating) for reader, row in enumerate(by_reader) for case, rating in enumerate(row)],
        columns=["reader", "case", "rating"],
    )


def agreement(reads, **options):
    [result], _ = analyse_agreement(reads, **options)
    return result


def assert_same(found, expected):
    numbers = {name: value for name, value in expected.items() if name in asdict(found).keys() - {"type"}}
    assert "estimate" in numbers
    assert {name: getattr(found, name) for name in numbers} == pytest.approx(numbers, rel=1e-8, abs=1e-10)


@pytest.mark.skipif(not ORACLES.is_dir(), reason="../shared/oracles is absent")
@pytest.mark.parametrize("name", ["fleiss1971", "krippendorff", "shrout_fleiss", "two_rater_ms"])
def test_every_agreement_block_matches_r(name):
    result = agreement(pd.read_csv(ORACLES / f"{name}.csv"))
    expected = json.loads((ORACLES / f"{name}.expected.json").read_text())
    for block, values in expected.items():
        if block == "fleiss_kappa":
            assert_same(result.chance_test, values)
        elif block == "cohen_kappa":
            for weights, one in values.items():
                assert_same(result.coefficients[f"{block}_{weights}".removesuffix("_unweighted")], one)
        elif block == "icc":
            for found, one in zip(result.icc, values["forms"], strict=True):
                assert_same(found, one)
        elif block == "icc2k_irr_variant":  # Its interval is recorded only as a known difference.
            assert_same(result.icc[4], {"estimate": values["estimate"]})
        elif isinstance(values, dict):
            assert_same(result.coefficients[block.removesuffix("_with_se")], values)


def test_shrout_and_fleiss_1979():
    judges = [[9, 6, 8, 7, 10, 6], [2, 1, 4, 1, 5, 2], [5, 3, 6, 2, 6, 4], [8, 2, 8, 6, 9, 7]]
    assert [round(icc.estimate, 2) for icc in agreement(long(judges)).icc] == [
        0.17,
        0.29,
        0.71,
        0.44,
        0.62,
        0.91,
    ]


def test_krippendorff_2011():
    observers = [
        [1, 2, 3, 3, 2, 1, 4, 1, 2, None, None, None],
        [1, 2, 3, 3, 2, 2, 4, 1, 2, 5, None, 3],
        [None, 3, 3, 3, 2, 3, 4, 2, 2, 5, 1, None],
        [1, 2, 3, 3, 2, 4, 4, 1, 2, 5, 1, None],
    ]
    found = agreement(long(observers)).coefficients
    alphas = [
        found[f"krippendorff_{scale}"].estimate for scale in ("nominal", "ordinal", "interval", "ratio")
    ]
    assert alphas == pytest.approx([0.743, 0.815, 0.849, 0.797], abs=5e-4)


def two_readers(table):
    pairs = [(row, column) for (row, column), count in np.ndenumerate(table) for _ in range(count)]
    return long(np.transpose(pairs))


def test_landis_and_koch_1977():
    winnipeg = [[38, 5, 0, 1], [33, 11, 3, 0], [10, 14, 5, 6], [3, 7, 3, 10]]
    kappa = agreement(two_readers(winnipeg)).coefficients["cohen_kappa"]
    assert (kappa.estimate, kappa.se) == pytest.approx((0.208, 0.050), abs=5e-4)


def test_gwet_2008_high_agreement_with_low_kappa():
    found = agreement(two_readers([[118, 5], [2, 0]])).coefficients
    assert found["gwet_ac1"].estimate == pytest.approx(0.9408, abs=5e-5)
    assert found["fleiss_kappa"].estimate == pytest.approx(-0.0288, abs=5e-5)


def test_pairs_equal_scikit_learn_and_fill_the_heat_map():
    ratings = np.random.default_rng(0).choice(["nevus", "eczema", "melanoma"], (3, 40))
    result = agreement(long(ratings))
    values = heat_map([result], "the diagnosis").data["panels"][0]["values"]
    assert values[0][2] == values[2][0] == pytest.approx(cohen_kappa_score(ratings[0], ratings[2]))
    assert not result.icc


def test_weights_follow_the_values_when_a_category_is_unused():
    first, second = [1, 2, 5, 5, 1, 2], [2, 2, 5, 1, 1, 5]
    expected = cohen_kappa_score(first, second, labels=range(1, 6), weights="linear")
    assert agreement(long([first, second])).coefficients["cohen_kappa_linear"].estimate == pytest.approx(
        expected
    )


def test_arms_are_kept_apart_and_one_without_shared_cases_says_why():
    agreeing, lone = long([list("abab")] * 2), long([list("bbaa")])
    results, problems = analyse_agreement(pd.concat([agreeing.assign(arm="x"), lone.assign(arm="y")]))
    assert [(result.arm, result.coefficients["fleiss_kappa"].estimate) for result in results] == [("x", 1)]
    assert problems == ["y: Agreement needs two cases or more that several readers answered."]


@pytest.mark.parametrize("ratings", [[[1, 1, 1]] * 2, [[1, 2, 3]] * 3])
def test_answers_that_never_differ_give_no_false_certainty(ratings):
    result = agreement(long(ratings))
    assert result.coefficients["percent_agreement"].estimate == 1
    assert math.isnan(result.coefficients["fleiss_kappa"].ci_lower)
    assert "nan" not in "".join(map(str, agreement_tables([result], "the rating")))


def test_cannot_assess_is_no_answer():
    result = agreement(long([["a", "b", "cannot assess"], ["a", "b", "cannot assess"], ["a", "b", "a"]]))
    assert result.coefficients["krippendorff_nominal"].cases == 2


def test_continuous_ratings_get_iccs_at_any_number_of_values():
    random = np.random.default_rng(0)
    result = agreement(long(random.normal(size=2000) + random.normal(size=(3, 2000))))
    assert result.icc[1].ci_lower < 0.5 < result.icc[1].ci_upper


def test_a_readers_own_consistency():
    first = pd.DataFrame({"reader": "r", "arm": "a", "case": range(5), "answer": list("aabbb")})
    kappa = own_agreement(first, first[:4].assign(answer=list("abbb")))["r"]
    assert (kappa.cases, kappa.pa, kappa.estimate) == (4, 0.75, 0.5)


@pytest.mark.parametrize(
    ("reads", "options", "message"),
    [
        (long([[1, 2]] * 2).drop(columns="case"), {}, 'no column named "case"'),
        (pd.concat([long([[1, 2]] * 2)] * 2), {}, "more than once: reader 0, case 0"),
        (long([["a", "b"]] * 2), {"scale": "ordinal"}, "needs numbers"),
        (long([[1, 2]]), {}, "several readers"),
    ],
)
def test_bad_input_is_named(reads, options, message):
    with pytest.raises(AnalysisError, match=message):
        analyse_agreement(reads, **options)
