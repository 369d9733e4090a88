import random

import pytest

TRUTHS = ["melanoma", "naevus", "angioma"] * 12


def offered(files, heading, value_for):
    chance = random.Random(0)
    rows = [f"{n}.jpg,{truth},{value_for(n, truth, chance)}" for n, truth in enumerate(TRUTHS)]
    dataset = files.imported(files.with_table("\n".join([f"image,diagnosis,{heading}", *rows])))
    assert all(set(case.metadata) == set(dataset.metadata_names) for case in dataset.cases.all())
    return list(dataset.metadata_names.values())


def unrelated(number, truth, chance):
    return chance.choice(["yes", "no"])


@pytest.mark.parametrize(
    "heading",
    [
        "dx_type",
        "Biopsied",
        "clinicalDiagnosis",
        "Breslow",
        "Hospital number",
        "Surname",
        "Date of birth",
        "Notes",
    ],
)
def test_a_telling_heading_is_withheld(files, heading):
    assert offered(files, heading, unrelated) == []


@pytest.mark.parametrize(
    "value_for",
    [
        pytest.param(lambda n, truth, chance: "bad" if truth == "melanoma" else "good", id="coarser"),
        pytest.param(lambda n, truth, chance: truth[0] + chance.choice("xy"), id="finer"),
        pytest.param(lambda n, truth, chance: chance.random() if truth == "melanoma" else "", id="one class"),
        pytest.param(lambda n, truth, chance: "itchy" if n else "excised as melanoma", id="in free text"),
        pytest.param(lambda n, truth, chance: f"H-{n + 1000}", id="an id"),
        pytest.param(lambda n, truth, chance: "yes" if truth == "melanoma" and n else "no", id="all but one"),
        pytest.param(lambda n, truth, chance: (truth == "melanoma") if n % 2 else "", id="where filled in"),
    ],
)
def test_a_column_that_tells_by_its_values_is_withheld(files, value_for):
    assert offered(files, "Spalte", value_for) == []


@pytest.mark.parametrize(
    ("heading", "value_for", "name"),
    [
        ("family_history", unrelated, "Family history"),
        ("Diameter (mm)", lambda n, truth, chance: round(chance.uniform(2, 9), 2), "Diameter (mm)"),
        ("Age", lambda n, truth, chance: 20 + n, "Age"),
        ("GENDER", lambda n, truth, chance: chance.choice("FM"), "Sex"),
    ],
)
def test_what_a_clinician_would_know_is_offered(files, heading, value_for, name):
    assert offered(files, heading, value_for) == [name]


def test_withheld_columns_are_kept_for_the_team(small_set):
    assert small_set.cases.get(key="c1").withheld == {"histology report": "invasive"}


def test_a_rare_diagnosis_does_not_make_every_column_telling(files):
    rows = [f"{n}.jpg,{'nv' if n > 1 else 'mel'},{'yes' if n % 2 else 'no'}" for n in range(60)]
    dataset = files.imported(files.with_table("\n".join(["image,diagnosis,itch", *rows])))
    assert list(dataset.metadata_names) == ["itch"]
