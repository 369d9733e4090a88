"""From a folder of images to a paper's tables, with only a browser (and simulated colleagues)."""

import csv
import io
from collections import Counter

import docx
from django.core.management import call_command
from playwright.sync_api import expect

from tests.support.reading_page import answer, at_case

SLOW_MS = 300_000  # Jobs run inside the request here.


def follow(page, *names):
    for name in names:
        page.get_by_role("link", name=name).or_(page.get_by_role("button", name=name)).last.click(
            timeout=SLOW_MS
        )


def downloaded(page, link):
    with page.expect_download() as download:
        link.click()
    return download.value.path().read_bytes()


def test_milk10k_goes_through_the_seven_arm_study(
    coordinator_page, new_browser, shared, monkeypatch, request
):
    if not request.config.getoption("--pretrained"):
        from inference.engine.training.recipes import RECIPES
        from tests.support.models import QUICK_HEAD

        monkeypatch.setitem(RECIPES, "default", QUICK_HEAD)
    page = coordinator_page
    follow(page, "Data sets", "Import cases")
    page.get_by_label("Choose the folder").set_input_files(shared / "data" / "milk10k")
    follow(page, "Upload")
    page.get_by_role("button", name="Import").click(timeout=SLOW_MS)
    follow(page, "Open the data set", "Train a model")
    page.get_by_label("Name of the model").fill("First")
    page.get_by_role("button", name="Train").click(timeout=SLOW_MS)
    follow(page, "Open the model", "Freeze predictions")
    expect(page.locator(".pill.done")).to_be_visible(timeout=SLOW_MS)

    follow(page, "DermStudy", "New study")
    page.get_by_label("Name").fill("Seven arms")
    page.get_by_label("The seven-arm study").check()
    follow(page, "Create the study", "Draw a sample", "Save", "Launch")
    page.get_by_label("People").fill("First reader, Resident")
    follow(page, "Make their links")

    reader = new_browser().new_page()
    reader.goto(page.get_by_label("Personal link").input_value())
    follow(reader, "Begin")
    for number in range(1, 51):
        at_case(reader, number)
        answer(reader, str(number % 5 + 1))
    expect(reader.get_by_role("heading", name="All done")).to_be_visible()
    call_command("simulate_readers", study="Seven arms", free_seats=True)

    follow(page, "Seven arms", "Close the study", "Results")
    expect(page.get_by_text("simulated").first).to_be_visible()
    content = downloaded(page, page.locator("a[href*='reads.csv']").first)
    reads = list(csv.DictReader(io.StringIO(content.decode("utf-8-sig"))))
    assert Counter(read["simulated"] for read in reads) == {"0": 50, "1": 550}
    assert len({(read["reader"], read["case"]) for read in reads}) == 600
    assert set(Counter(read["truth"] for read in reads).values()) == {120}
    times = Counter((read["case"], read["arm"]) for read in reads)
    for case in {read["case"] for read in reads}:
        assert [times[case, arm] for arm in "aebf"] + sorted(times[case, arm] for arm in "cdg") == [2] * 4 + [
            1,
            1,
            2,
        ]

    follow(page, "Regression")
    word = docx.Document(io.BytesIO(downloaded(page, page.locator("a[href*='.docx']:visible").first)))
    assert "Odds ratio" in " ".join(cell.text for cell in word.tables[0].rows[0].cells)
