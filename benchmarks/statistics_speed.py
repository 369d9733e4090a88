"""Time and memory of the statistics beside R's, on 20 simulated readers x 1,000 cases x 2 arms, and on ten
times the cases. Times are CPU seconds on one thread, from a data frame in memory to the finished result.
"""

import multiprocessing
import resource
import shutil
import subprocess
import sys
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

import pandas as pd

from analysis.stats.mrmc import analyse_mrmc
from analysis.stats.regression import regress
from analysis.stats.simulate import SEVEN_ARMS, Population, simulate_study
from analysis.stats.study import analyse_study
from benchmarks.peers import R_PACKAGES
from benchmarks.table import Peer, Run, least_cpu_seconds, record

ANALYSES = {
    "Mixed logit with interactions": partial(regress, method="mixed"),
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


def time_alone(name: str, reads: pd.DataFrame, repeats: int) -> tuple[float, float]:
    """Run in a process of its own, so that the peak memory is this analysis's alone."""
    seconds = least_cpu_seconds(partial(ANALYSES[name], reads), repeats)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return seconds, peak / 2 ** (20 if sys.platform == "darwin" else 10)


def glmer(reads: pd.DataFrame, folder: Path) -> Peer | None:
    has_lme4 = ["Rscript", "-e", "library(lme4)"]
    if not shutil.which("Rscript") or subprocess.run(has_lme4, capture_output=True).returncode:
        return None
    reads.to_csv(path := folder / "reads.csv", index=False)
    seconds, estimate, se = map(float, subprocess.check_output(["Rscript", "-e", GLMER, path]).split())
    ours = regress(reads, method="mixed").rows[1].coefficient
    print(f"    arm coefficient (SE): glmer {estimate:.4f} ({se:.4f}), ours {ours.value:.4f} ({ours.se:.4f})")
    return Peer("lme4", seconds)


def measure(run: Run) -> None:
    reads = simulated(run.pick(30, 1000, 1000))
    tenfold = pd.concat(reads.assign(case=reads["case"].astype(str) + f"-{copy}") for copy in range(10))
    peers = run.pick({}, R_PACKAGES, R_PACKAGES)
    if in_this_run := glmer(reads, run.work):
        peers = peers | {"Mixed logit with interactions": in_this_run}
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), max_tasks_per_child=1) as pool:
        for name in ANALYSES:
            for table in run.sizes(reads, tenfold):
                seconds, peak = pool.submit(time_alone, name, table, run.pick(1, 1, 3)).result()
                size = f"{len(table):,} reads"
                record(name, seconds, "CPU s", size=size, peer=peers.get(name) if table is reads else None)
            record(f"{name}: peak memory", peak, "MiB", size=size)

    population = Population({arm: 0.7 for group in SEVEN_ARMS for arm in group})
    study = simulate_study(population, design="rotating", groups=SEVEN_ARMS, readers=4, cases=50, seed=1)
    seconds = least_cpu_seconds(lambda: analyse_study(study).tables(), 1)
    record("The default analysis, with its tables", seconds, "CPU s", size="600 reads")
