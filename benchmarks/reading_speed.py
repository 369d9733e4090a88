"""The reading page and its API, measured as Label Studio was.

python -m benchmarks.reading_speed
"""

import statistics
import time
from typing import Any

import psutil
from playwright.sync_api import Browser, sync_playwright

from benchmarks import harness
from benchmarks.peers import compare
from tests.support.browser import launch_chromium
from tests.support.installation import Installation

CASES_TIMED = 35
THINKING_MS = 1500
ANSWERS_TIMED = 300
SLOW_NETWORK = {"offline": False, "latency": 80, "downloadThroughput": 2.5e6, "uploadThroughput": 2.5e6}
# Chromium's own account of when each image reached the screen, independent of the page's clock.
OBSERVE = """
window.painted = []; window.answered = [];
window.Image = class extends Image { constructor() { super(); this.setAttribute("elementtiming", "case"); } };
new PerformanceObserver(list => painted.push(...list.getEntries().map(e => e.renderTime))).observe({type: "element"});
addEventListener("keydown", e => e.key === "Enter" && answered.push(e.timeStamp), true);
"""


def in_browser(
    browser: Browser,
    site: Installation,
    link: str,
    answers: Any,
    *,
    slow: bool,
    keys: str = "1e",
    images: int = 1,
) -> None:
    """`answers` is a query for what gets stored, in order. Each screen has so many `images`."""
    page = browser.new_page(viewport={"width": 1440, "height": 900})
    page.add_init_script(OBSERVE)
    if slow:
        page.context.new_cdp_session(page).send("Network.emulateNetworkConditions", SLOW_NETWORK)
    page.goto(site.url + link)
    page.locator("#go").click()
    for _ in range(CASES_TIMED):
        page.wait_for_timeout(THINKING_MS / 2)
        page.keyboard.type(keys)
        page.wait_for_timeout(THINKING_MS / 2)
        page.keyboard.press("Enter")
    page.wait_for_timeout(THINKING_MS)
    painted, answered = page.evaluate("[painted, answered]")
    code = page.evaluate(r"performance.getEntriesByType('resource').filter(e => /\.(js|css)$/.test(e.name))"
                         ".reduce((sum, e) => sum + e.decodedBodySize, 0)")  # fmt: skip
    page.close()
    painted = painted[images - 1 :: images]

    waits = [shown - pressed for pressed, shown in zip(answered, painted[1:], strict=True)]
    p95 = statistics.quantiles(waits, n=20, method="inclusive")[-1]
    compare("answer to paint, p95, slow network" if slow else "answer to paint, p95, loopback", p95)
    recorded = answers.values_list("milliseconds", flat=True)
    errors = [ms - (pressed - shown) for ms, pressed, shown in zip(recorded, answered, painted, strict=False)]
    print(f"  waits: {harness.spread(waits)}; clock error from {min(errors):+.0f} to {max(errors):+.0f} ms")
    if not slow:
        compare("largest clock error", max(map(abs, errors)))
        compare("script and style", code / 1000)


def web_processes(server: Any) -> list[psutil.Process]:
    [granian] = [child for child in psutil.Process(server.pid).children() if "granian" in child.cmdline()]
    return [granian, *granian.children(recursive=True)]


def cpu_per_answer(site: Installation, server: Any, links: list[str]) -> float:
    readers = [harness.ApiReader(site, link) for link in links]
    for reader in readers:
        reader.send(reader.next_answer())

    def used() -> float:
        return sum(sum(process.cpu_times()[:2]) for process in web_processes(server))

    before = used()
    for turn in range(ANSWERS_TIMED):
        reader = readers[turn % len(readers)]
        reader.send(reader.next_answer())
    return (used() - before) * 1000 / ANSWERS_TIMED


def main() -> None:
    with harness.installation() as site:
        dataset = harness.new_dataset(site.home / "cases", 1000)
        small = harness.new_draft(dataset, seats=10, cases=100)
        links = harness.launch_and_invite(small)
        started = time.perf_counter()
        server = site.serve()
        compare("server start", time.perf_counter() - started)
        time.sleep(5)  # Its workers start after it.

        with sync_playwright() as playwright:
            browser = launch_chromium(playwright)
            for link, enrolment, slow in zip(links, small.enrolments.all(), (False, True), strict=False):
                in_browser(browser, site, link, enrolment.answers.order_by("read__position"), slow=slow)
        memory = [process.memory_info().rss / 2**20 for process in web_processes(server)]
        compare("idle web process", max(memory))
        print(f"  with the web server's own supervisor: {sum(memory):.0f} MiB")

        compare("server CPU per answer", cpu_per_answer(site, server, links[2:]), "1,000 reads")
        large = harness.new_draft(dataset, seats=100, cases=1000)
        links = harness.launch_and_invite(large)
        harness.fill_answers(large, up_to=950)
        compare("server CPU per answer", cpu_per_answer(site, server, links[:20]), "100,000 reads")

        started = time.perf_counter()
        site.run("--help")
        print(f"dermstudy --help: {time.perf_counter() - started:.2f} s")


if __name__ == "__main__":
    main()
