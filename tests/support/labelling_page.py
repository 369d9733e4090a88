"""Driving an annotator's page by keyboard."""

from playwright.sync_api import expect

from annotation.services.annotators import annotator_link


def begin(page, annotator):
    page.goto(annotator_link(annotator, keep_earlier=True))
    page.get_by_role("button", name="Begin").or_(page.get_by_role("button", name="Continue")).wait_for()
    page.keyboard.press("Enter")
    expect(page.locator("#work")).to_be_visible()


def at_pair(page, number):
    expect(page.locator("#count")).to_contain_text(f"air {number} of")
    expect(page.locator("#work")).to_be_visible()


def press(page, *keys):
    for key in keys:
        page.keyboard.press(key)


def mark(page, typed, direction=None):
    page.keyboard.press("t")
    page.keyboard.type(typed)
    press(page, "Enter", *filter(None, [direction]))
