"""Time and memory of the statistics, beside R's glmer, and with ten times the cases.

    python benchmarks/statistics_speed.py [READS.csv] [--no-glmer]

The table needs the columns reader, case, arm, truth, rating and correct. Without one, 20 readers x
1,000 cases x 2 arms are simulated. Times are CPU seconds on one thread, from a data frame in memory to
the finished result, and are the best of three; glmer runs once.
"""

import argparse
import multiprocessing
import resource
import shutil
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

import pandas as pd

from analysis.stats.mrmc import analyse_mrmc
from analysis.stats.regression import regress
from analysis.stats.simulate import SEVEN_ARMS, Population, simulate_study
from analysis.stats.study import analyse_study

ANALYSES = {
    "mixed logit with interactions": partial(regress, method="mixed"),
    "AUC, jackknife": partial(analyse_mrmc, method="jackknife"),
    "AUC, DeLong": partial(analyse_mrmc, method="delong"),
    "AUC, U-statistics": partial(analyse_mrmc, method="ustat"),
}
GLMER = """
suppressMessages(library(lme4))
reads <- read.csv(commandArgs(TRUE)[1], colClasses = c(reader = "factor", case = "factor", arm = "factor"))
spent <- system.time(found <- coef(summary(glmer(
  correct ~ arm + (1 | reader) + (1 | case) + (1 | reader:arm) + (1 | case:arm), reads, binomial))))
cat(spent[["user.self"]] + spent[["sys.self"]], found[2, 1:2])
"""


def simulated(cases: int) -> pd.DataFrame:
    study = partial(simulate_study, Population({"a": 0.65, "b": 0.75}), design="crossover", groups=["ab"])
    reads = study(readers=20, cases=cases, seed=1, ratings=True).drop(columns="period")
    return reads.assign(correct=study(readers=20, cases=cases, seed=1)["correct"])


def measure(name: str, reads: pd.DataFrame) -> tuple[float, float]:
    """Run in a process of its own, so that the peak memory is this analysis's alone."""
    times = []
    for _ in range(3):
        started = time.process_time()
        ANALYSES[name](reads)
        times.append(time.process_time() - started)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return min(times), peak / 2 ** (20 if sys.platform == "darwin" else 10)


def against_glmer(reads: pd.DataFrame, seconds: float) -> None:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "reads.csv"
        reads.to_csv(path, index=False)
        theirs, estimate, se = map(float, subprocess.check_output(["Rscript", "-e", GLMER, path]).split())
    ours = regress(reads, method="mixed").rows[1].coefficient
    print(f"glmer: {theirs:.1f} s, {theirs / seconds:.0f} times as long")
    print(f"arm coefficient (SE): glmer {estimate:.4f} ({se:.4f}), ours {ours.value:.4f} ({ours.se:.4f})")


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("reads", nargs="?", type=Path)
    parser.add_argument("--no-glmer", action="store_true")
    options = parser.parse_args()
    reads = pd.read_csv(options.reads) if options.reads else simulated(1000)
    tenfold = pd.concat(reads.assign(case=reads["case"].astype(str) + f"-{copy}") for copy in range(10))

    rows = []
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), max_tasks_per_child=1) as pool:
        for name in ANALYSES:
            (small, _), (large, peak) = (
                pool.submit(measure, name, table).result() for table in (reads, tenfold)
            )
            rows.append(
                {"": name, "s": small, "10 x cases, s": large, "ratio": large / small, "peak MiB": peak}
            )
    print(f"{len(reads):,} reads\n{pd.DataFrame(rows).round(3).to_string(index=False)}", flush=True)

    population = Population({arm: 0.7 for group in SEVEN_ARMS for arm in group})
    study = simulate_study(population, design="rotating", groups=SEVEN_ARMS, readers=4, cases=50, seed=1)
    started = time.process_time()
    analyse_study(study).tables()
    print(f"default analysis of 600 reads, with its tables: {time.process_time() - started:.2f} s")
    if options.no_glmer or not shutil.which("Rscript"):
        print("glmer was not run.")
    else:
        against_glmer(reads, rows[0]["s"])


if __name__ == "__main__":
    main()
