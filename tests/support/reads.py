"""Tables of reads for the tests of the statistics."""

import json
from dataclasses import asdict

import pandas as pd

from analysis.stats.simulate import SEVEN_ARMS, Population, simulate_study

SEVEN_ACCURACIES = {"a": 0.6, "e": 0.73, "b": 0.67, "f": 0.72, "c": 0.8, "d": 0.8, "g": 0.85}


def oracle(shared, name):
    """The reads, and what R gives for them."""
    folder = shared / "oracles"
    return pd.read_csv(next(folder.glob(f"{name}.csv*"))), json.loads(
        (folder / f"{name}.expected.json").read_text()
    )


def seven_arms(seed=1, **population):
    reads = simulate_study(
        Population(SEVEN_ACCURACIES, **population),
        design="rotating",
        groups=SEVEN_ARMS,
        readers=4,
        cases=50,
        seed=seed,
    )
    return reads.assign(level="L" + (reads["reader"].str[1:].astype(int) % 4 + 1).astype(str))


def two_arms(design, readers=6, cases=40, seed=1, ratings=False):
    groups = [["a"], ["b"]] if design == "parallel" else [["a", "b"]]
    population = Population({"a": 0.65, "b": 0.78}, time_ratio={"b": 0.8})
    return simulate_study(
        population, design=design, groups=groups, readers=readers, cases=cases, seed=seed, ratings=ratings
    )


def assert_presentable(result):
    """Valid JSON, so no NaN or infinity, and tables that print none either."""
    json.dumps(asdict(result), allow_nan=False)
    for table in result.tables() if hasattr(result, "tables") else [result.table()]:
        assert not {"nan", "None", "inf", "∞"} & set(str(table).replace("(", " ").replace(")", " ").split())
