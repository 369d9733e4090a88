"""The peers' figures: from this run where the peer ran, else as recorded on two AMD EPYC cores."""

import json
import os
from pathlib import Path

from benchmarks.table import Peer

MEASURED_FILE = "BENCHMARK_LABEL_STUDIO"  # A variable: the file in which its part leaves its figures.
EXPORTED_ANSWERS = 6000
# Version 1.23.2, by the methods of label_studio.py.
LABEL_STUDIO = {
    "paint, ms": 673,
    "paint on a slow network, ms": 891,
    "clock error, ms": 380,
    "script and style, KB": 7800,
    "CPU per answer, ms": 101,
    "CSV export, s": 2.8,
    "idle memory, MiB": 261,
    "start, s": 3.3,
}
# CPU seconds in R 4.2, for 20 readers x 1,000 cases x 2 arms.
R_PACKAGES = {
    "Mixed logit with interactions": Peer("lme4", 32.4, recorded=True),
    "AUC, jackknife": Peer("MRMCaov", 18.1, recorded=True),
    "AUC, DeLong": Peer("MRMCaov", 2.6, recorded=True),
    "AUC, U-statistics": Peer("iMRMC", 38.0, recorded=True),
}


def label_studio(measure: str) -> Peer:
    measured = _measured()
    return Peer("Label Studio", measured.get(measure, LABEL_STUDIO[measure]), measure not in measured)


def label_studio_measured(measure: str, value: float) -> None:
    print(f"  {measure}: {value:,.1f} (recorded: {LABEL_STUDIO[measure]:,})", flush=True)
    Path(os.environ[MEASURED_FILE]).write_text(json.dumps(_measured() | {measure: value}))


def _measured() -> dict[str, float]:
    file = Path(os.environ[MEASURED_FILE])
    return json.loads(file.read_text()) if file.exists() else {}
