"""A whole audit in Chromium, from a folder of pairs to the report, against a count kept by the test itself.

The scripted annotators know only what their page shows. The pairs carry their facts in their pixels: red says
which member is malignant, green which model made it, and blue which source image it is.
"""

import re
from collections import Counter, defaultdict
from random import Random

from PIL import Image
from playwright.sync_api import expect

from tests.support.labelling_page import mark, press

MODELS, SOURCES, FAILED = {"Alpha": 60, "Beta": 160}, 11, 11
REJECTED = ("Beta", 4)
# What is typed, the attribute that it is to count as, and whether it means the opposite.
WORDS = [
    ("darker pig", "Darker pigmentation", False),
    ("paler", "Darker pigmentation", True),
    ("pinker im", "Pinker image", False),
    ("hair", "Hair", False),
]
COLOURS = """() => [...document.querySelectorAll(".pane img")].map((image) => {
  const context = new OffscreenCanvas(1, 1).getContext("2d");
  context.drawImage(image, 0, 0);
  return [...context.getImageData(0, 0, 1, 1).data];
})"""


def write_pairs(folder, green):
    folder.mkdir()
    rows = ["case,benign,malignant,benign_score,malignant_score"]
    for source in range(1, SOURCES + 1):
        for letter, red in [("x", 90), ("y", 200)]:
            Image.new("RGB", (60, 45), (red, green, source)).save(folder / f"{source}{letter}.png")
        rows.append(f"{source},{source}x.png,{source}y.png,0.1,{0.3 if source == FAILED else 0.9}")
    (folder / "pairs.csv").write_text("\n".join(rows))


def annotate(page, link, name, notebook):
    """Label all 24 showings at random, and note each first showing as (model, source, name, match, marks)."""
    chance, seen = Random(name), set()
    page.goto(link)
    page.get_by_role("button", name="Begin").press("Enter")
    for number in range(24):
        if number == 20:
            expect(page.get_by_role("heading", name="Set 1 of 2 is done")).to_be_visible()
            press(page, "Enter")
        expect(page.locator("#count")).to_contain_text(
            f"Set {number // 20 + 1} of 2, pair {number % 20 + 1} of"
        )
        expect(page.locator("#work")).to_be_visible()
        a, b = page.evaluate(COLOURS)
        pair = ({green: model for model, green in MODELS.items()}[a[1]], a[2])
        malignant, benign = "ab" if a[0] > b[0] else "ba"
        verdict, marks = chance.choice([malignant, malignant, benign, "n"]), {}
        if a != b and pair == REJECTED and name == "Ann":
            verdict = "r"
        press(page, verdict)
        for typed, attribute, is_opposite in [chance.choice(WORDS[:2]), *WORDS[2:]]:
            leaning = 0.85 if (pair[0] == "Alpha") == (attribute == "Hair") else 0.4
            if verdict != "r" and chance.random() < 0.6:
                marks[attribute] = (
                    "malignant" if chance.random() < leaning else chance.choice(["benign", "benign", ""])
                )
                side = malignant if (marks[attribute] == "malignant") != is_opposite else benign
                mark(page, typed, chance.choice({"a": "12", "b": "45"}[side]) if marks[attribute] else "3")
        press(page, "Enter")
        if a != b and pair not in seen:
            seen.add(pair)
            notebook.append((*pair, name, verdict == malignant, marks))
    expect(page.get_by_role("heading", name="All done")).to_be_visible()
    expect(page.get_by_role("button", name="Sign out")).to_be_enabled()


def table_rows(page, title):
    rows = page.get_by_role("region", name=title).locator("tbody tr").all()
    return [[re.sub(r" \(.*", "", cell) for cell in row.locator("td").all_text_contents()] for row in rows]


def test_two_annotators_do_a_whole_audit_and_the_report_matches_their_notebook(
    coordinator_page, new_browser, tmp_path
):
    page = coordinator_page
    page.set_default_timeout(90_000)
    for model, green in MODELS.items():
        write_pairs(tmp_path / model, green)
        page.get_by_role("navigation", name="Sections").get_by_role("link", name="Audits").click()
        page.get_by_role("link", name="Import pairs").click()
        page.get_by_label("Choose the folder").set_input_files(tmp_path / model)
        for label, text in [("The model that", model), ("The data set of", "Archive"), ("threshold", "0.5")]:
            page.get_by_label(label).fill(text)
        page.get_by_role("button", name="Import").click()
        page.get_by_role("link", name="Open the pairs").click()
    page.get_by_role("link", name="Start an audit").click()
    page.get_by_label("Alpha: 10 valid pairs").check()
    page.get_by_text("Controls, repeats").click()
    page.get_by_label("Control pairs").fill("10")
    page.get_by_label("Repeated pairs").fill("10")
    page.get_by_label("Seed").fill("5")
    page.get_by_role("button", name="Start the audit").click()
    page.get_by_label("People to invite").fill("Ann\nBo")
    page.get_by_role("button", name="Make their links").click()
    page.get_by_role("heading", name="Personal links").wait_for()
    links = [field.input_value() for field in page.get_by_label("Personal link").all()]

    notebook = []
    for link, name in zip(links, ["Ann", "Bo"], strict=True):
        annotate(new_browser().new_page(), link, name, notebook)

    page.get_by_role("link", name="Back to the audit").click()
    page.get_by_role("link", name="Merge annotators’ own words (1)").click()
    page.get_by_role("checkbox", name=re.compile("^paler")).check()
    page.get_by_label("Merge the ticked terms into").fill("Darker pigmentation")
    page.get_by_label("They mean its opposite").check()
    page.get_by_role("button", name="Merge", exact=True).click()
    expect(page.get_by_role("button", name="Undo the merge of paler")).to_be_visible()
    page.get_by_role("link", name="Overview").click()
    page.get_by_role("button", name="Close the audit").click()
    page.get_by_role("link", name="Report").click()
    page.wait_for_function("() => document.querySelector('figure img')?.naturalWidth > 0")

    notebook = [entry for entry in notebook if entry[:2] != REJECTED]
    labels = Counter(model for model, *_ in notebook)
    assert labels == {"Alpha": 20, "Beta": 18}
    for model, total in labels.items():
        tally = defaultdict(Counter)
        for marks in (marks for made_by, *_, marks in notebook if made_by == model):
            for attribute, side in marks.items():
                tally[attribute][side] += 1
        expected = []
        for attribute, counts in tally.items():
            more, less = counts["malignant"], counts["benign"]
            side = "malignant" if more >= 2 * less else "benign" if less >= 2 * more else "neither"
            shares = [counts[side] or (more + less) / 2, more, less, counts[""]]
            expected.append([attribute, side, *(f"{count / total:.1%}" for count in shares)])
        assert sorted(table_rows(page, f"Ranked attributes: {model}")) == sorted(expected)

    page.get_by_role("link", name="Annotators").click()
    page.get_by_role("heading", name="Agreement between").wait_for()
    matches = {row[1]: row[4] for row in table_rows(page, "annotators and model") if row[2] == "All"}
    same = Counter(model for model, _, _, matched, _ in notebook if matched)
    assert matches == {model: f"{same[model] / total:.1%}" for model, total in labels.items()}
    hair = defaultdict(set)
    for model, source, _, _, marks in notebook:
        hair[model, source].add(marks.get("Hair"))
    agreed = sum(len(said) == 1 for said in hair.values()) / len(hair)
    assert {row[0]: row[2] for row in table_rows(page, "Agreement between")}["Hair"] == f"{agreed:.1%}"
    assert [row[1] for row in table_rows(page, "Control pairs")] == ["4", "2", "2"]
