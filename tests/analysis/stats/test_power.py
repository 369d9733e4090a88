import numpy as np
import pytest
from pytest import approx

from analysis.stats.comparisons import Outcome
from analysis.stats.errors import AnalysisError
from analysis.stats.mrmc import analyse_mrmc
from analysis.stats.mrmc.orh import Components
from analysis.stats.plan import Plan
from analysis.stats.power import (
    Assumptions,
    Pilot,
    assumptions_table,
    measure_pilot,
    pilot_table,
    power_from_assumptions,
)
from analysis.stats.power.sizes import t_power
from tests.support.reads import two_arms


def test_hillis_obuchowski_and_berbaums_example():
    """Van Dyke's pilot: ten readers need 163 cases to detect its difference with 80% power."""
    pilot = Pilot(
        "auc", Components(0.001535, 0.0002004, 0.0008023, 0.0003466, 0.0003441, 0.000239), 5, 114, 0.0438
    )
    assert pilot_table(pilot, readers=[10]).frame["Cases for 80%"].item() == 163


def test_cohens_paired_t_test():
    """Thirty-four pairs detect half a standard deviation with 80% power, and 33 do not."""
    assert t_power(0.5, 1 / 33, 32) < 0.8 < t_power(0.5, 1 / 34, 33)


def test_power_is_the_size_of_the_test_without_an_effect_and_one_with_a_vast_effect():
    assert t_power(0, 1, 5) == approx(0.05)
    assert t_power(-0.05, 1, 5, margin=0.05) == approx(0.025)
    assert [t_power(shift, 1, df) for shift in (40, 1e3, -40) for df in (9, 1e7)] == approx([1] * 6)


@pytest.mark.parametrize(
    ("design", "measure"),
    [
        ("rotating", "correct"),
        ("parallel", "correct"),
        ("crossover", "correct"),
        ("sequential", "correct"),
        ("crossover", "auc"),
    ],
)
def test_predicted_power_is_the_share_of_simulated_studies_that_are_significant(design, measure):
    plan = Plan([("b", "a")], None, design)

    def p_value(seed):
        reads = two_arms(design, readers=6, cases=40, seed=seed, ratings=measure == "auc")
        if measure == "auc":
            return analyse_mrmc(reads, plan).differences[0].estimate.p
        return Outcome(reads, plan, "correct").comparisons()[0].p

    predicted = power_from_assumptions(Assumptions(design, 0.65, 0.13, measure=measure), readers=6, cases=40)
    assert predicted.general == approx(np.mean([p_value(seed) < 0.05 for seed in range(120)]), abs=0.11)
    assert predicted.these_readers > predicted.general


def test_a_large_pilot_gives_the_power_of_the_population_that_it_came_from():
    pilot = measure_pilot(two_arms("crossover", readers=60, cases=600), measure="correct", effect=0.13)
    assumed = power_from_assumptions(Assumptions("crossover", 0.65, 0.13), readers=5, cases=50)
    assert pilot.power(5, 50).general == approx(assumed.general, abs=0.05)


def test_the_table_grows_with_readers_and_cases_and_finds_the_fewest_cases():
    assumptions = Assumptions("rotating", 0.6, 0.1)
    frame = assumptions_table(assumptions, readers=[3, 10], cases=[50, 200]).frame.set_index("Readers")
    powers = frame[["50 cases", "200 cases"]].to_numpy()
    assert (np.diff(powers, axis=0) > 0).all() and (np.diff(powers, axis=1) > 0).all()
    assert np.isnan(frame.loc[3, "Cases for 80%"])
    needed = int(frame.loc[10, "Cases for 80%"])
    fewer, enough = (
        power_from_assumptions(assumptions, readers=10, cases=count).general for count in (needed - 1, needed)
    )
    assert fewer < 0.8 <= enough


@pytest.mark.parametrize(
    "given", [{"baseline": 70}, {"gain": 0.4}, {"reader_sd": -1}, {"arms": 1}, {"margin": 5}]
)
def test_impossible_assumptions_are_refused(given):
    with pytest.raises(AnalysisError):
        Assumptions("crossover", **given)


@pytest.mark.parametrize("design", ["rotating", "parallel"])
@pytest.mark.parametrize("measure", ["correct", "auc"])
def test_a_pilot_must_be_crossed(design, measure):
    with pytest.raises(AnalysisError, match="same cases in both arms"):
        measure_pilot(two_arms(design, ratings=measure == "auc"), measure=measure)
