"""The reading page and its API, measured as Label Studio is."""

from typing import Any

from playwright.sync_api import Browser

from benchmarks import harness
from benchmarks.browser import CASES_TIMED, answer_cases, chromium, reader_page
from benchmarks.peers import label_studio
from benchmarks.table import Run, record


def time_sitting(
    browser: Browser, url: str, answers: Any, count: int, *, size: str, slow: bool = False, **screen: Any
) -> None:
    """`answers` is a query for what gets stored, in order."""
    page = reader_page(browser, slow=slow)
    page.goto(url)
    page.locator("#go").click()
    sitting = answer_cases(page, count, **screen)
    about: dict[str, Any] = {"size": size, "through": "browser"}
    what = "Answer to next screen painted, p95" + ", 20 Mbit/s and 80 ms" * slow
    peer = label_studio("paint on a slow network, ms" if slow else "paint, ms")
    record(what, harness.p95(sitting.waits), "ms", peer=peer, target=50, **about)
    if not slow:
        error = sitting.clock_error(list(answers.values_list("milliseconds", flat=True))[-count:])
        peer = label_studio("clock error, ms")
        record("Largest error in the stored time", error, "ms", peer=peer, target=30, **about)
        peer = label_studio("script and style, KB")
        record("Script and style", sitting.code_kilobytes, "KB", peer=peer, target=100, **about)


def time_api(server: Any, readers: list[harness.ApiReader], count: int, **about: Any) -> None:
    spent = harness.cpu_ms_each(harness.web_processes(server), [one.answer for one in readers], count)
    peer = label_studio("CPU per answer, ms")
    record("Server CPU for an answer and the next screen", spent, "ms", through="API", peer=peer, **about)


def measure(run: Run) -> None:
    sizes = run.sizes((12, 50), (100, 1000))
    with harness.installation(run.work) as site, chromium() as browser:
        dataset = harness.new_dataset(run.work / "cases", sizes[-1][1])
        server = harness.settled(site.serve())
        for seats, cases in sizes:
            size, study = f"{seats * cases:,} reads", harness.new_draft(dataset, seats=seats, cases=cases)
            links = harness.launch_and_invite(study)
            harness.fill_answers(study, up_to=cases - 50)
            for seat, slow in enumerate([False, True] if (seats, cases) == sizes[0] else [False]):
                answers = study.seats.all()[seat].enrolments.get().answers.order_by("read__position")
                url, count = site.url + links[seat], run.pick(*CASES_TIMED)
                time_sitting(browser, url, answers, count, size=size, slow=slow, keys="1e")
            readers = [harness.ApiReader(site, link) for link in links[2:12]]
            time_api(server, readers, run.pick(50, 300, 400), size=size, target=12)
