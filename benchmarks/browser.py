"""Chromium, as a reader and as a member of staff."""

import statistics
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from playwright.sync_api import Browser, Page, sync_playwright

from benchmarks.table import record
from tests.support.browser import launch_chromium
from tests.support.installation import Installation

CASES_TIMED = (3, 12, 35)  # For each effort.
THINKING_MS = 1500
LONGEST_JOB_MS = 3_600_000
LOOPBACK_ONLY = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"
SLOW_NETWORK = {"offline": False, "latency": 80, "downloadThroughput": 2.5e6, "uploadThroughput": 2.5e6}
# Chromium's own account of when each image reached the screen, independent of the page's clock.
OBSERVE = """
window.painted = []; window.answered = [];
window.Image = class extends Image { constructor() { super(); this.setAttribute("elementtiming", "case"); } };
new PerformanceObserver(list => painted.push(...list.getEntries().map(e => e.renderTime))).observe({type: "element"});
addEventListener("keydown", e => e.key === "Enter" && answered.push(e.timeStamp), true);
"""
CODE_BYTES = r"""performance.getEntriesByType("resource").filter(e => /\.(js|css)(\?|$)/.test(e.name))
    .reduce((sum, e) => sum + e.decodedBodySize, 0)"""


@contextmanager
def chromium() -> Iterator[Browser]:
    with sync_playwright() as playwright, launch_chromium(playwright, args=[LOOPBACK_ONLY]) as browser:
        yield browser


def reader_page(browser: Browser, *, slow: bool) -> Page:
    page = browser.new_page(viewport={"width": 1440, "height": 900})
    page.add_init_script(OBSERVE)
    if slow:
        page.context.new_cdp_session(page).send("Network.emulateNetworkConditions", SLOW_NETWORK)
    return page


@dataclass(frozen=True)
class Sitting:
    """Milliseconds for each case."""

    waits: list[float]
    on_screen: list[float]
    code_kilobytes: float

    def clock_error(self, stored: list[float]) -> float:
        return max(abs(one - shown) for one, shown in zip(stored, self.on_screen, strict=True))


def answer_cases(page: Page, count: int, *, keys: str, submit: str = "Enter", images: int = 1) -> Sitting:
    """Each screen has so many `images`, and is answered with these `keys`."""
    for number in range(1, count + 2):
        # Not wait_for_function, which a content security policy may forbid.
        while page.evaluate("painted.length") < number * images:
            page.wait_for_timeout(100)
            if page.evaluate("performance.now() - (answered.at(-1) ?? 0)") > 60_000:
                raise TimeoutError(f"Case {number} was never painted")
        if number <= count:
            page.wait_for_timeout(THINKING_MS / 2)
            page.keyboard.type(keys)
            page.wait_for_timeout(THINKING_MS / 2)
            page.keyboard.press(submit)
    page.wait_for_timeout(THINKING_MS)  # For the last answer to be stored.
    painted, answered, code = page.evaluate(f"[painted, answered, {CODE_BYTES}]")
    page.close()
    painted = painted[images - 1 :: images]
    return Sitting(
        waits=[shown - pressed for pressed, shown in zip(answered, painted[1:], strict=True)],
        on_screen=[pressed - shown for pressed, shown in zip(answered, painted, strict=False)],
        code_kilobytes=code / 1000,
    )


class Staff:
    """An administrator who is signed in."""

    def __init__(self, browser: Browser, site: Installation) -> None:
        from django.test import Client

        from studyapp.accounts.models import User

        self.user, client = User.objects.create_superuser("benchmark"), Client()
        client.force_login(self.user, "django.contrib.auth.backends.ModelBackend")
        self.page = browser.new_page(base_url=site.url)
        self.page.set_default_timeout(LONGEST_JOB_MS)
        self.page.on("dialog", lambda dialog: dialog.accept())
        self.page.context.add_cookies(
            [{"name": name, "value": one.value, "url": site.url} for name, one in client.cookies.items()]
        )
        self.open("/admin/")

    def open(self, path: str, **options: Any) -> float:
        """The milliseconds until the whole HTML had come."""
        response = self.page.goto(path, **options)
        assert response and response.ok, f"{path}: HTTP {response and response.status}"
        return self.page.evaluate("performance.getEntriesByType('navigation')[0].responseEnd")

    def record_slowest(self, what: str, paths: list[str], *, size: str, repeats: int) -> None:
        waits = {path: statistics.median(self.open(path) for _ in range(repeats)) for path in paths}
        print("   ", ", ".join(f"{path} {wait:.0f}" for path, wait in waits.items()))
        record(what, max(waits.values()), "ms", size=size, through="browser", target=300)

    def submit(self, **fields: object) -> None:
        """Fill in the form that has the first of these fields, and press its main button."""
        form = self.page.locator(f"form:has([name={next(iter(fields))}])").first
        for name, value in fields.items():
            form.evaluate("(form, [name, value]) => form.elements[name].value = value", [name, str(value)])
        form.locator("button.default").first.click(timeout=30_000, no_wait_after=True)

    def upload(self, archive: Path, **fields: object) -> None:
        self.page.locator("#zip").set_input_files(archive)
        self.submit(**fields)

    def wait_for(self, selector: str) -> None:
        found = self.page.locator(selector)
        found.or_(self.page.locator(".pill.failed, .errorlist, .refusal, #problems:visible")).first.wait_for()
        assert found.count(), self.page.inner_text("body")

    def wait_for_job(self) -> None:
        self.wait_for(".pill.done")

    def download(self, selector: str) -> Path:
        with self.page.expect_download() as download:
            self.page.locator(selector).first.evaluate("element => element.click()")
        return download.value.path()
