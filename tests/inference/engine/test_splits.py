from collections import Counter, defaultdict
from random import Random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from inference.engine.errors import EngineError
from inference.engine.training.splits import TEST, Example, deal_folds, split_cases

MILK = {
    "MEL": 55,
    "NV": 55,
    "BCC": 50,
    "BKL": 50,
    "AKIEC": 45,
    "SCCKA": 40,
    "INF": 34,
    "DF": 25,
    "MAL_OTH": 4,
}


def example(case, label, patient=None, sha256=None):
    return Example(
        case=case, label=label, patient=patient or case, modality="image", sha256=sha256 or case, source=None
    )


def examples_of(counts):
    return [example(f"{label}-{n}", label) for label, count in counts.items() for n in range(count)]


def held_out(split):
    return Counter(case.split("-")[0] for case, role in split.roles.items() if role == TEST)


@given(st.integers(0, 10**6))
def test_patients_and_identical_images_stay_on_one_side(seed):
    chance = Random(seed)
    examples = [
        example(f"c{n}", "AB"[n % 2], f"p{chance.randrange(150)}", f"i{chance.randrange(1000)}")
        for n in range(90)
    ]
    split = split_cases(examples, ["A", "B"], seed=seed)
    folds = deal_folds({one.case: one.label for one in examples}, split.groups, folds=5, seed=seed)
    sides = defaultdict(set)
    for one in examples:
        for link in (one.patient, one.sha256):
            sides[link].add((split.roles[one.case], folds[one.case]))
    assert all(len(found) == 1 for found in sides.values())
    assert len({(one.label, split.roles[one.case]) for one in examples}) == 6
    chance.shuffle(examples)
    assert split_cases(examples, ["A", "B"], seed=seed).roles == split.roles


def test_a_case_that_takes_no_part_still_links_two_that_do():
    bridge = example("bridge", "", patient="A-0", sha256="B-0")
    for seed in range(20):
        roles = split_cases([*examples_of({"A": 6, "B": 6}), bridge], ["A", "B"], seed=seed).roles
        assert roles["A-0"] == roles["B-0"] and "bridge" not in roles


def test_the_default_leaves_enough_for_a_study_and_names_what_it_drops():
    split = split_cases(examples_of(MILK), list(MILK), seed=0)
    assert list(held_out(split).values()) == [11, 11, 10, 10, 10, 10, 10, 8]
    assert split.too_small == {"MAL_OTH": 4} and "MAL_OTH" not in split.classes


@pytest.mark.parametrize(("hold_out", "expected"), [(15, [15, 15]), (0.5, [20, 10]), (0, [])])
def test_the_user_chooses_how_much_is_held_out(hold_out, expected):
    split = split_cases(examples_of({"A": 40, "B": 20}), ["A", "B"], seed=0, hold_out=hold_out)
    assert list(held_out(split).values()) == expected


def test_the_seed_decides_the_split():
    examples = examples_of({"A": 40, "B": 20})
    assert split_cases(examples, ["A", "B"], seed=1).roles != split_cases(examples, ["A", "B"], seed=2).roles


@pytest.mark.parametrize(
    ("counts", "options", "message"),
    [
        ({"A": 40, "B": 3}, {}, "B has 3"),
        ({"A": 40}, {}, "two or more classes"),
        ({"A": 40, "B": 40, "C": 4}, {"drop_small_classes": False}, "C has 4"),
        ({"A": 40, "B": 11}, {"hold_out": 10}, "class B is too small"),
    ],
)
def test_a_class_too_small_to_split_is_named(counts, options, message):
    with pytest.raises(EngineError, match=message):
        split_cases(examples_of(counts), list(counts), seed=0, **options)
