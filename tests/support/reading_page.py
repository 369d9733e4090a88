from playwright.sync_api import expect

from studyapp.reading.services.enrolment import reader_link


def begin(page, enrolment):
    page.goto(reader_link(enrolment, keep_earlier=True))
    page.locator("#go").click()
    expect(page.locator("#work")).to_be_visible()
    return page


def at_case(page, number):
    expect(page.locator("#count")).to_contain_text(f"ase {number} of")
    expect(page.locator("#work")).to_be_visible()


def answer(page, *keys):
    """By keyboard: the first diagnosis and a middling confidence, unless other keys are given."""
    for key in (*(keys or ("1", "e")), "Enter"):
        page.keyboard.press(key)


def set_hidden(page, hidden):
    """Headless Chromium never hides a tab, so the page is told what a real one would tell it."""
    page.evaluate(
        """hidden => {
            Object.defineProperty(document, "hidden", {value: hidden, configurable: true});
            document.dispatchEvent(new Event("visibilitychange"));
        }""",
        hidden,
    )
