import json
import re

import pytest
from playwright.sync_api import expect

from annotation.models import Label, Mark
from annotation.services.annotators import annotator_link, annotator_links_revoke
from tests.support.audits import enrol, label_next, make_audit, make_pairs
from tests.support.browser import assert_accessible, record_responses
from tests.support.installation import wait_for
from tests.support.labelling_page import at_pair, begin, mark, press

PLACES = "[...document.querySelectorAll('.plane')].map((plane) => plane.style.cssText)"


@pytest.fixture
def annotator(transactional_db):
    return enrol(make_audit())


def stored(count):
    wait_for(lambda: Label.objects.count() >= count)
    return list(Label.objects.order_by("pk"))


def test_type_ahead_own_words_directions_and_rejection_by_keyboard(page, annotator):
    begin(page, annotator)
    press(page, "Enter")
    expect(page.locator("#note")).to_contain_text("Choose an answer")
    press(page, "b")
    mark(page, "veil", "5")
    mark(page, "paler", "2")  # Only a hint of "Darker pigmentation", and its opposite.
    mark(page, "hair", "1")
    press(page, "Backspace")
    mark(page, "3 <b>dots</b>")
    press(page, "Enter")
    expect(page.locator("#note")).to_have_text("3 <b>dots</b>: choose a direction.")
    press(page, "3", "c", *"a b", "Enter", "Enter")
    at_pair(page, 2)
    mark(page, "pal", "4")
    expect(page.locator(".mark legend")).to_have_text("paler")
    mark(page, "↓ paler", "4")
    mark(page, "↑ paler", "4")
    expect(page.locator(".mark legend")).to_have_text(["paler", "↓ paler", "↑ paler"])
    press(page, "u", "r", "Enter")
    first, second = stored(2)
    assert (first.verdict, first.comment, first.is_slip, second.verdict) == ("B", "a b", True, "artefact")
    assert set(Mark.objects.values_list("label", "words", "direction")) == {
        (first.pk, "Blue-white veil", "b_only"),
        (first.pk, "paler", "a_more"),
        (first.pk, "3 <b>dots</b>", "different"),
    }


def test_an_attribute_typed_without_its_key_changes_no_answer_and_submits_nothing(page, annotator):
    begin(page, annotator)
    press(page, "a")
    mark(page, "hair", "2")
    for typed in ["brown sp", "darker pig"]:  # B and R would choose B and reject the pair.
        press(page, *typed, "Enter", "4")
    press(page, "Enter")
    [label] = stored(1)
    assert label.verdict == "A"
    assert set(label.marks.values_list("words", flat=True)) == {"Hair", "Brown spots", "Darker pigmentation"}


def test_a_word_that_starts_with_u_marks_no_slip(page, annotator):
    begin(page, annotator)
    press(page, "a", "Enter")
    at_pair(page, 2)
    press(page, *"ulcer", "Enter", "1", "b", "Enter")
    first, second = stored(2)
    assert not first.is_slip and second.marks.count() == 1


def test_a_draft_and_its_time_come_back_after_the_tab_is_closed(page, annotator):
    begin(page, annotator)
    press(page, "a")
    mark(page, "scale", "4")
    mark(page, "streaks")
    page.wait_for_timeout(1200)
    page.close()
    page = page.context.new_page()
    begin(page, annotator)
    expect(page.locator(".mark legend")).to_have_text(["Scale", "Streaks"])
    assert not Label.objects.exists()
    press(page, "1", "Enter")
    [label] = stored(1)
    assert label.verdict == "A" and label.milliseconds > 900
    assert set(label.marks.values_list("words", "direction")) == {("Scale", "b_more"), ("Streaks", "a_only")}


def test_labels_given_offline_or_on_a_lapsed_link_are_kept_and_stored_once(page, annotator):
    with page.expect_response("**/images/2/B/screen") as ahead:
        begin(page, annotator)
    ahead.value.finished()
    page.context.set_offline(True)
    press(page, "a", "Enter")
    expect(page.locator("#sync")).to_contain_text("No connection. 1 unsent")
    annotator_links_revoke(annotator, user=None)
    page.context.set_offline(False)
    expect(page.locator("#sync")).to_contain_text("Open your personal link again")
    assert not Label.objects.exists()
    page.goto(annotator_link(annotator))
    at_pair(page, 2)
    assert [label.verdict for label in stored(1)] == ["A"]


def test_two_tabs_store_one_label_with_its_own_marks_and_skip_no_pair(page, annotator):
    other = page.context.new_page()
    for tab, verdict, words in [(page, "a", "hair"), (other, "b", "scale")]:
        begin(tab, annotator)
        press(tab, verdict)
        mark(tab, words, "2")
    press(page, "Enter")
    stored(1)
    press(other, "Enter")
    expect(other.locator("#note")).to_contain_text("already answered")
    at_pair(other, 2)
    expect(other.locator(".mark")).to_have_count(0)
    press(other, "n", "Enter")
    first, second = stored(2)
    assert [(each.turn.position, each.verdict) for each in (first, second)] == [(1, "A"), (2, "neither")]
    assert list(Mark.objects.values_list("label", "words")) == [(first.pk, "Hair")]


def test_zoom_is_linked_and_flicker_shows_each_image_in_the_same_place(page, annotator):
    begin(page, annotator)
    before = page.evaluate(PLACES)
    page.locator(".pane").last.dblclick(position={"x": 100, "y": 300})
    left, right = page.evaluate(PLACES)
    assert left == right != before[0]
    press(page, "s")
    shown = []
    for side in "ABA":
        expect(page.locator(".pane figcaption")).to_have_text([side])
        shown += page.evaluate(PLACES)
        press(page, "s")
    assert len(set(shown)) == 1 and page.locator(".pane.zoomed").count() == 1
    press(page, "f")
    expect(page.locator(".pane.zoomed figcaption")).to_have_text(["A", "B"])
    press(page, "f")
    for side in "BAB":
        page.wait_for_function("(side) => document.querySelector('#viewer').textContent === side", arg=side)
    press(page, "n", "Enter")
    expect(page.locator(".pane figcaption")).to_have_text(["A", "B"])


def test_the_list_is_kept_back_while_only_own_words_are_wanted(page, transactional_db):
    begin(page, enrol(make_audit(free_text_pairs=1)))
    expect(page.get_by_role("option")).to_have_count(0)
    press(page, "n", "Enter")
    expect(page.get_by_role("option", name="Blue-white veil")).to_be_visible()


def test_an_annotator_receives_nothing_that_unblinds(page, dataset):
    # The fixtures put "secret" in case ids and in the names of the audit, the model and its set of pairs.
    audit = make_audit(make_pairs(dataset=dataset, count=4), control_percent=25, repeat_percent=25)
    label_next(enrol(audit, "secret colleague"), say=lambda turn: ("A", {"secret words": "a_more"}))
    annotator, received = enrol(audit), record_responses(page)
    begin(page, annotator)
    for number in range(1, 7):
        at_pair(page, number)
        press(page, "+", "a", "Enter")
    expect(page.get_by_role("heading", name="All done")).to_be_visible()

    hidden = re.compile(rb"secret|hiddengen|test set|melanoma|0\.1234|0\.8765|benign", re.IGNORECASE)
    assert not [url for url, headers, body in received if hidden.search(f"{url}{headers}".encode() + body)]
    states = [json.loads(body) for url, _, body in received if "/api/" in url and body]
    screens = {screen["position"]: screen for state in states for screen in state["reads"]}
    for position in range(1, 7):  # Pairs, the control and the repeat differ in nothing but their position.
        url = f"{annotator.get_absolute_url()}images/{position}"
        images = [{"name": side, "screen": f"{url}/{side}/screen", "full": None} for side in "AB"]
        plain = {"position": position, "number": position, "out_of": 6, "own_words_only": False}
        assert screens[position] == plain | {"images": images}
        files = [
            (h["content-type"], len(body)) for address, h, body in received if f"{url}/" in address and body
        ]
        assert len(files) >= 2 and len(set(files)) == 1


@pytest.mark.parametrize("size", [(1366, 768), (820, 1180), (375, 667)], ids=str)
def test_the_page_passes_axe_and_works_by_touch(new_browser, annotator, size):
    width, height = size
    page = new_browser(viewport={"width": width, "height": height}, has_touch=True).new_page()
    page.goto(annotator_link(annotator))
    page.get_by_text("Keys and gestures").tap()
    assert_accessible(page)
    page.get_by_role("button", name="Begin").tap()
    page.get_by_role("radio", name=re.compile("^Neither")).tap()
    for name in ["Hair", "Streaks"]:
        page.get_by_role("option", name=name).tap()
        page.get_by_role("group", name=name).get_by_role("radio", name="More in B").tap()
    assert_accessible(page)
    page.get_by_role("button", name="Submit").tap()
    assert set(stored(1)[0].marks.values_list("words", "direction")) == {
        ("Hair", "b_more"),
        ("Streaks", "b_more"),
    }
