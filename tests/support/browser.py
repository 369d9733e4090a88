"""Chromium for the tests in tests/browser: the one on PATH, else Playwright's own."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import Error, expect, sync_playwright

expect.set_options(timeout=30_000)  # A busy machine is slow, not wrong.
WCAG_AA = {"runOnly": ["wcag2a", "wcag2aa", "wcag21a", "wcag21aa", "wcag22aa"], "resultTypes": ["violations"]}


def launch_chromium(playwright, **options):
    path = next(filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None)
    if not path and not Path(playwright.chromium.executable_path).exists():
        subprocess.run([sys.executable, "-m", "playwright", "install", "chromium"], check=False)
    return playwright.chromium.launch(executable_path=path, **options)


def record_responses(page):
    """A list that gains (url, headers, body) for all that the page receives. Redirects have no body."""
    received = []

    def record(route):
        response = route.fetch()
        received.append((route.request.url, response.headers, response.body()))
        route.fulfill(response=response)

    page.route("**/*", record)
    page.on("response", lambda response: received.append((response.url, response.headers, b"")))
    return received


def assert_accessible(page):
    """Passes axe's WCAG 2.2 AA rules, and needs no scrolling sideways."""
    # The screen check's digits are faint on purpose, and can be skipped.
    results = Axe().run(page, context={"exclude": [".patches"]}, options=WCAG_AA)
    assert results.violations_count == 0, results.generate_report()
    assert page.evaluate("document.documentElement.scrollWidth") <= page.viewport_size["width"]


@pytest.fixture(scope="session")
def chromium():
    with sync_playwright() as playwright:
        try:
            browser = launch_chromium(playwright)
        except Error as error:
            give_up = pytest.fail if os.environ.get("CI") else pytest.skip
            give_up(f"Chromium is not on PATH and could not be fetched: {error.message.splitlines()[0]}")
        yield browser
        browser.close()


@pytest.fixture
def new_browser(chromium, live_server):
    """Makes browser profiles on the live server. A script error or a blocked resource fails the test."""
    contexts, faults = [], []

    def make(**options):
        context = chromium.new_context(
            base_url=live_server.url, **{"viewport": {"width": 1366, "height": 768}, **options}
        )
        context.on("weberror", lambda error: faults.append(error.error.message))
        context.on(
            "console", lambda line: "Content Security Policy" in line.text and faults.append(line.text)
        )
        context.on("dialog", lambda dialog: dialog.accept())
        contexts.append(context)
        return context

    yield make
    for context in contexts:
        context.close()
    assert faults == []


@pytest.fixture
def page(new_browser):
    return new_browser().new_page()


@pytest.fixture
def coordinator_page(page, coordinator):
    page.goto("/admin/")
    page.get_by_label("Username").fill("coordinator")
    page.get_by_label("Password").fill("a long password")
    page.keyboard.press("Enter")
    page.get_by_role("heading", name="Your work, in order").wait_for()
    return page
