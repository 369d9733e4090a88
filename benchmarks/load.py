"""Many simulated readers at once, each answering every 5 s and fetching the next image.

They run on the same cores as the server. A full run goes on with imports and backups throughout.
"""

import itertools
import statistics
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from random import Random
from typing import Any

from benchmarks import harness
from benchmarks.table import Run, record
from tests.support.installation import Installation

PACE_SECONDS = 5
BUSY_SECONDS = 60


def read(reader: harness.ApiReader, first: float, end: float) -> tuple[list[float], int]:
    """The wait for each acknowledged answer, and the number of errors."""
    waits, errors = [], 0
    for due in itertools.takewhile(lambda due: due < end, itertools.count(first, PACE_SECONDS)):
        time.sleep(max(0, due - time.perf_counter()))
        try:
            reader.answer()
            waits.append((time.perf_counter() - due) * 1000)  # From when it was due, so a backlog counts.
            reader.fetch_ahead()
        except ConnectionError as error:
            print(f"    {error}")
            errors += 1
    return waits, errors


def time_readers(
    readers: list[harness.ApiReader], seconds: int, meanwhile: Callable[[], object] | None = None
) -> None:
    from studyapp.reading.models import Answer

    earlier, start, chance = Answer.objects.count(), time.perf_counter() + 1, Random(0)
    with ThreadPoolExecutor(len(readers)) as pool:
        reading = [
            pool.submit(read, one, start + chance.uniform(0, PACE_SECONDS), start + seconds)
            for one in readers
        ]
        while meanwhile and time.perf_counter() < start + seconds:
            meanwhile()
    waits = [wait for one in reading for wait in one.result()[0]]
    wrong = sum(one.result()[1] for one in reading) + abs(Answer.objects.count() - earlier - len(waits))
    size = f"{len(readers)} readers, {seconds} s" + ", with imports and backups" * bool(meanwhile)
    about: dict[str, Any] = {"size": size, "through": "API"}
    record("Answer stored, median", statistics.median(waits), "ms", **about)
    record("Answer stored, p95", harness.p95(waits), "ms", target=None if meanwhile else 100, **about)
    record("Errors and lost answers", wrong, f"of {len(waits):,}", target=0, **about)


def import_and_back_up(site: Installation) -> None:
    name = f"Import {time.monotonic_ns()}"
    site.run("import_cases", site.home / "many", "--name", name)
    site.run("backup", site.home / f"{name}.zip")


def measure(run: Run) -> None:
    counts, seconds = run.sizes(12, 250), run.pick(5, 20, 120)
    cases = 5 * ((2 * seconds + BUSY_SECONDS) // (5 * PACE_SECONDS) + 2)
    with harness.installation(run.work) as site:
        study = harness.new_draft(
            harness.new_dataset(run.work / "cases", cases), seats=counts[-1], cases=cases
        )
        links = harness.launch_and_invite(study)
        harness.settled(site.serve())
        for count in counts:
            readers = [harness.ApiReader(site, link) for link in links[:count]]
            time_readers(readers, seconds if count == counts[-1] else 2 * PACE_SECONDS)
        if run.effort == "full":
            harness.write_cases(site.home / "many", 10_000, (200, 150))
            readers = [harness.ApiReader(site, link) for link in links]
            time_readers(readers, BUSY_SECONDS, lambda: import_and_back_up(site))
