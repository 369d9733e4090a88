"""A reader's pages, from consent to withdrawal, under axe's WCAG 2.2 AA rules and by keyboard alone."""

import pytest
from playwright.sync_api import expect

from studyapp.reading.services.enrolment import reader_link
from studyapp.studies.presets import QUESTIONS
from studyapp.studies.services.design import questions_set
from tests.support.browser import assert_accessible
from tests.support.reading_page import at_case
from tests.support.studies import CLASSES, enrol, launched, make_draft


@pytest.mark.parametrize(
    ("width", "height"), [(1366, 768), (820, 1180), (375, 667)], ids=["laptop", "tablet", "phone"]
)
def test_a_readers_pages_have_no_violations(new_browser, dataset, width, height):
    settings = {
        "consent_text": "I agree.",
        "questionnaire": "Years?\nDermoscopy? | Yes | No",
        "display_check": True,
    }
    study = make_draft(dataset, "sequential", positive_classes=["MEL"], **settings)
    study.arms.filter(code="aided").update(metadata_fields=["age", "site"])
    questions_set(
        study, questions=[{"kind": kind, **rest} for kind, rest in QUESTIONS.items()], classes=CLASSES
    )
    page = new_browser(viewport={"width": width, "height": height}).new_page()

    def check_then_press(text, *keys):
        expect(page.get_by_text(text).first).to_be_visible()
        assert_accessible(page)
        for key in keys:
            page.keyboard.press(key)

    page.goto(reader_link(enrol(launched(study))))
    check_then_press("Your consent", "Tab", "Space", "Enter")
    check_then_press("About you", "Tab", "9", "Tab", "Space", "Enter")
    check_then_press("Your screen", "Tab", "0", "Enter")
    check_then_press("not the digits", "Tab", "Tab", "Tab", "Enter")
    check_then_press("Before you begin", "Enter")
    at_case(page, 1)
    check_then_press("Cannot assess", "1", "q", "l", "5", "a", "Enter")
    check_then_press("Your first answer is saved", "p")
    check_then_press("The clock has stopped", "Tab", "Tab", "Tab", "Tab", "Enter")
    check_then_press("You need give no reason")
