"""The exported script, run by R, against the analysis that it came from."""

import shutil
import subprocess

import numpy as np
import pandas as pd
import pytest
from pytest import approx

from analysis.stats.rscript import r_script
from analysis.stats.simulate import Spread
from analysis.stats.study import analyse_study
from tests.support.reads import seven_arms, two_arms


@pytest.fixture(scope="module", autouse=True)
def needs_r():
    installed = 'quit(status = !nzchar(system.file(package = "lme4")))'
    if not shutil.which("Rscript") or subprocess.run(["Rscript", "-e", installed], check=False).returncode:
        pytest.skip("needs R with lme4")


def perfect_in(reads, arm):
    return reads.assign(correct=reads["correct"].where(reads["arm"] != arm, 1))


def uneven_seven_arms():
    reads = seven_arms(time_spread=Spread(0.25, 0.2, {"e": 0.8}, 0.1))
    assert analyse_study(reads).models["seconds"].by_arm
    return reads


def awkward_names():
    names = {"a": 'NA "plain" \\ é', "b": '"); stop("$x @@y'}
    return two_arms("rotating").replace({"arm": names, "case": {"c1": "NA", "c2": "007", "c3": "7"}})


STUDIES = {
    "seven arms, one with its own variance": uneven_seven_arms,
    "unfinished crossover": lambda: two_arms("crossover").sample(frac=0.8, random_state=0),
    "sequential with a perfect arm": lambda: perfect_in(two_arms("sequential"), "b"),
    "parallel with a perfect arm": lambda: perfect_in(two_arms("parallel"), "b"),
    "one reader": lambda: two_arms("rotating", readers=1),
    "awkward names": awkward_names,
}


@pytest.mark.parametrize("study", STUDIES)
def test_r_gives_the_same_comparisons(study, tmp_path):
    reads = STUDIES[study]()
    analysis = analyse_study(reads)
    reads.to_csv(tmp_path / "reads.csv", index=False, encoding="utf-8-sig")
    (tmp_path / "analysis.R").write_text(r_script(analysis), encoding="utf-8")
    ran = subprocess.run(["Rscript", "analysis.R"], cwd=tmp_path, capture_output=True, text=True, check=False)
    assert ran.returncode == 0, ran.stderr
    from_r = pd.read_csv(tmp_path / "comparisons-from-r.csv")
    for found, theirs in zip(analysis.comparisons, from_r.to_dict("records"), strict=True):
        assert (found.arm, found.outcome) == (theirs["arm"], theirs["outcome"])
        ours = {"df": found.df, "p": found.p, "holm_p": found.holm_p}
        for name in ["ratio", "difference"] if found.outcome == "correct" else ["ratio"]:
            effect = getattr(found, name)
            ours |= {name: effect.value, f"{name}_lower": effect.lower, f"{name}_upper": effect.upper}
        assert {name: np.nan if value is None else value for name, value in ours.items()} == approx(
            {name: theirs[name] for name in ours}, rel=0.003, abs=2e-4, nan_ok=True
        )
