"""The multi-reader and power blocks of the reference answers."""

from dataclasses import astuple

import pytest
from pytest import approx

from analysis.stats.mrmc import analyse_mrmc, ustat
from analysis.stats.mrmc.scores import score_reads
from analysis.stats.plan import make_plan
from analysis.stats.power import measure_pilot
from tests.support.reads import oracle

FIXED = {"random_readers_random_cases": None, "fixed_readers": "readers", "fixed_cases": "cases"}


def close(expected):
    return approx(expected, rel=1e-8, abs=1e-10)


def first_minus_second(reads):
    return make_plan(reads, [sorted(reads["arm"].unique())])


def assert_effect(ours, theirs):
    fields = {"Estimate": ours.value, "StdErr": ours.se, "ci_lower": ours.lower, "ci_upper": ours.upper}
    fields |= {"df": ours.df, "t": ours.statistic, "z": ours.statistic, "p": ours.p}
    shared_fields = set(fields) & set(theirs)
    assert {name: fields[name] for name in shared_fields} == close(
        {name: theirs[name] for name in shared_fields}
    )


def assert_orh(result, block):
    (difference,), overall = result.differences, block["test_equality"]
    assert_effect(difference.estimate, block["differences"][0])
    assert difference.estimate.statistic**2 == close(overall.get("F", overall.get("X2")))
    for ours, theirs in zip(result.arms, block["arm_means"], strict=True):
        assert_effect(ours.estimate, theirs)
    if "variance_components" in block:
        assert astuple(difference.components) == close(tuple(block["variance_components"].values()))
    readers = {(own.reader, own.arm): own.estimate for own in result.per_reader}
    for row in block.get("per_reader", []):
        ours = readers[str(row["reader"]), str(row["arm"])]
        assert [ours.value, ours.se or 0] == close([row["estimate"], row["se"]])
    for row in block.get("per_reader_differences", []):
        assert_effect(difference.by_reader[str(row["Reader"])], row)


@pytest.mark.parametrize("name", ["vandyke", "timing_20x1000"])
@pytest.mark.parametrize("method", ["jackknife", "delong"])
def test_auc_against_mrmcaov(shared, name, method):
    reads, expected = oracle(shared, name)
    blocks = expected["auc"][method] | {key: block for key, block in expected["auc"].items() if key in FIXED}
    for key, block in blocks.items():
        assert_orh(analyse_mrmc(reads, first_minus_second(reads), method=method, fixed=FIXED[key]), block)


@pytest.mark.parametrize("measure", ["sensitivity", "specificity"])
@pytest.mark.parametrize("key", FIXED)
def test_sensitivity_and_specificity_against_mrmcaov(shared, measure, key):
    reads, expected = oracle(shared, "vandyke")
    result = analyse_mrmc(reads, first_minus_second(reads), measure=measure, threshold=3, fixed=FIXED[key])
    assert_orh(result, expected["binary"][measure][key])


def assert_imrmc(effects, rows):
    for ours, row in zip(effects, rows, strict=True):
        value = "AUCA" if row["AUCB"] is None else "AUCAminusAUCB"
        assert [ours.value, ours.se**2, ours.df, ours.lower, ours.upper, ours.p] == close(
            [row[name] for name in (value, f"var{value}", "dfBDG", "botCIBDG", "topCIBDG", "pValueBDG")]
        )


@pytest.mark.parametrize("name", ["vandyke", "viper_splitplot", "timing_20x1000"])
def test_u_statistics_against_imrmc(shared, name):
    reads, expected = oracle(shared, name)
    result = analyse_mrmc(reads, first_minus_second(reads), method="ustat")
    assert_imrmc([row.estimate for row in result.arms + result.differences], expected["imrmc"]["Ustat"])
    readers = {(own.reader, own.arm): own.estimate for own in result.per_reader}
    for row in expected["imrmc"].get("per_reader", []):
        ours = readers[str(row["readerID"]), str(row["modalityA"])]
        assert [ours.value, ours.se**2] == close([row["AUCA"], row["varAUCA"]])

    scores = score_reads(reads, "auc", None, None)
    first, second = map(scores.successes, scores.arms)
    moments = [ustat.moments(*pair) for pair in [(first, first), (second, second), (first, second)]]
    biased = [
        ustat.arm_effect(first.auc, moments[0], scores.sampled_axes, biased=True),
        ustat.arm_effect(second.auc, moments[1], scores.sampled_axes, biased=True),
        ustat.difference_effect(first.auc - second.auc, *moments, scores.sampled_axes, biased=True),
    ]
    assert_imrmc(biased, expected["imrmc"]["MLEstat"])


def test_the_design_chooses_the_method(shared):
    assert analyse_mrmc(oracle(shared, "vandyke")[0]).method == "jackknife"
    assert analyse_mrmc(oracle(shared, "viper_splitplot")[0]).method == "ustat"


def test_power_against_rjafroc(shared):
    reads, expected = oracle(shared, "vandyke")
    assert measure_pilot(reads).cases == expected["power"]["inputs"]["KStar"]
    for row in expected["power"]["results"]:
        power = measure_pilot(reads, effect=row["effectSize"]).power(row["J"], row["K"])
        assert astuple(power) == approx((row["powerRRRC"], row["powerFRRC"]), rel=1e-5)
