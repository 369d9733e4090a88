"""A study's results page, Word tables and exports."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from benchmarks import harness
from benchmarks.browser import Staff, chromium
from benchmarks.peers import EXPORTED_ANSWERS, label_studio
from benchmarks.table import Run, record, stopwatch
from tests.support.installation import Installation


def seven_arm_study(folder: Path) -> Any:
    from studyapp.demo.readers import simulated_reader_read, simulated_readers_enrol
    from studyapp.studies.services.lifecycle import study_close
    from tests.support.studies import launched, make_dataset, make_draft

    dataset = make_dataset(folder, per_class=10)
    study = launched(make_draft(dataset, "seven-arm", per_class=10, positive_classes=["MEL", "BCC"]))
    for reader in simulated_readers_enrol(list(study.seats.all())):
        simulated_reader_read(reader)
    study_close(study, user=None)
    return study


def two_arm_study(dataset: Any, reads: int) -> Any:
    from studyapp.studies.services.lifecycle import study_close

    study = harness.new_draft(dataset, seats=reads // 1000, cases=1000)
    harness.launch_and_invite(study)
    harness.fill_answers(study, up_to=1000)
    study_close(study, user=None)
    return study


@contextmanager
def answering(reader: harness.ApiReader, size: str) -> Iterator[None]:
    """A reader of another study, who must not be kept waiting."""
    waits, done = [], threading.Event()

    def keep_answering() -> None:
        while reader.state["reads"] and not done.wait(0.5 if waits else 0):
            started = time.perf_counter()
            reader.answer()
            waits.append(1000 * (time.perf_counter() - started))

    reader.answer()
    thread = threading.Thread(target=keep_answering, daemon=True)
    thread.start()
    yield
    done.set()
    thread.join()
    record("A reader's answer meanwhile, p95", harness.p95(waits), "ms", size=size, through="API")


def time_csv(staff: Staff, study: Any, reads: int, **about: Any) -> None:
    with stopwatch("The reads as CSV", size=f"{reads:,} reads", through="browser", **about):
        content = staff.page.request.get(f"/results/study/{study.pk}/data/reads.csv", timeout=0).body()
    assert content.count(b"\n") == reads + 1


def time_pages(staff: Staff, study: Any, reader: harness.ApiReader, size: str, target: float | None) -> None:
    url, about = f"/results/study/{study.pk}/", {"size": size, "through": "browser"}
    with answering(reader, size), stopwatch("The first results page, with its figures", **about):
        with stopwatch("The first results page", target=target, **about):
            staff.page.goto(url, wait_until="commit")
            staff.wait_for(".headline")
        staff.page.wait_for_load_state()
    with stopwatch("A Word table", **about):
        staff.download("a[href*='.docx']")
    tabs = staff.page.locator("a[href^='?section=']").evaluate_all("links => links.map(link => link.href)")
    record("The slowest other tab, the first time", max(map(staff.open, tabs)) / 1000, "s", **about)
    record("The first page again", staff.open(url) / 1000, "s", **about)


def time_commands(site: Installation, study: Any, size: str) -> None:
    export, reads = ("export", "--study", study.pk, "--out"), site.home / "reads.csv"
    harness.time_command(site, "The reads as CSV", *export, reads, size=size)
    harness.time_command(site, "Every table, figure and file", *export, site.home / "all.zip", size=size)
    harness.time_command(site, "analyse regression", "analyse", "regression", reads, size=size)


def measure(run: Run) -> None:
    with harness.installation(run.work) as site, chromium() as browser:
        dataset = harness.new_dataset(run.work / "cases", 1000, (64, 48))
        studies = {600: seven_arm_study(run.work / "small")}
        studies |= {reads: two_arm_study(dataset, reads) for reads in run.sizes(600, 100_000)[1:]}
        like_the_peers = two_arm_study(dataset, EXPORTED_ANSWERS)
        link = harness.launch_and_invite(harness.new_draft(dataset, seats=2, cases=1000))[0]
        harness.settled(site.serve())
        staff = Staff(browser, site)
        for reads, study in studies.items():
            size, is_small = f"{reads:,} reads", reads == 600
            time_pages(staff, study, harness.ApiReader(site, link), size, target=2 if is_small else None)
            time_csv(staff, study, reads, target=4)
            if is_small:
                time_csv(staff, like_the_peers, EXPORTED_ANSWERS, peer=label_studio("CSV export, s"))
            time_commands(site, study, size)
