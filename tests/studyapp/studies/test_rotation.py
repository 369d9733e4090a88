from collections import Counter
from itertools import count, pairwise

from hypothesis import given, settings
from hypothesis import strategies as st

from studyapp.studies.rotation import GroupPlan

UNAIDED = 99


@st.composite
def plans(draw, **fixed):
    ids = count(100)
    sizes = draw(st.lists(st.integers(1, 13), min_size=2, max_size=5))
    subsets = draw(st.integers(1, min(4, sum(sizes) // 2)))
    design = draw(st.sampled_from(["rotating", "crossover", "sequential"]))
    drawn = {
        "seed": draw(st.integers(0, 999)),
        "group": "A",
        "classes": [[next(ids) for _ in range(size)] for size in sizes],
        "arms": list(range(draw(st.integers(1, 5)))),  # One arm is a parallel design's group.
        "crossover": design == "crossover",
        "first_look": UNAIDED if design == "sequential" else None,
        "blocked": draw(st.booleans()),
        "subsets": subsets,
        "repeats": draw(st.integers(0, sum(sizes) // subsets // 2)),
        "practice": list(range(draw(st.integers(0, 2)))),
    }
    return GroupPlan(**drawn | fixed)


seat_counts = st.integers(1, 14)


def main_steps(plan, seat):
    return [step for step in plan.queue(seat) if step.kind == "main" and step.arm != UNAIDED]


def is_even(counts):
    counts = list(counts)
    return max(counts) - min(counts) <= 1


@given(plans(), seat_counts)
def test_arms_are_even_for_each_reader_period_and_class(plan, seat):
    steps = main_steps(plan, seat)
    scopes = [steps, *([step for step in steps if step.case in members] for members in plan.classes)]
    if not plan.blocked:
        scopes += [[step for step in steps if step.period == period] for period in {s.period for s in steps}]
    for scope in scopes:
        arms = Counter(step.arm for step in scope)
        assert is_even(arms[arm] for arm in plan.arms)


@given(plans(), seat_counts)
def test_arms_are_even_for_each_case_and_readers_are_even_over_cases(plan, seats):
    steps = [step for seat in range(1, seats + 1) for step in main_steps(plan, seat)]
    cases = [case for members in plan.classes for case in members]
    for period in {step.period for step in steps}:
        reads = Counter((step.case, step.arm) for step in steps if step.period == period)
        assert all(is_even(reads[case, arm] for arm in plan.arms) for case in cases)
        assert is_even(sum(reads[case, arm] for arm in plan.arms) for case in cases)


@given(plans())
def test_subsets_share_out_every_class_evenly(plan):
    subsets = [{step.case for step in main_steps(plan, seat + 1)} for seat in range(plan.subsets)]
    assert sorted(case for subset in subsets for case in subset) == sorted(sum(plan.classes, []))  # noqa: RUF017
    assert is_even(map(len, subsets))
    assert all(is_even(len(subset & set(members)) for subset in subsets) for members in plan.classes)


@given(plans(), seat_counts)
def test_a_case_comes_once_a_period_and_in_a_crossover_once_in_each_arm(plan, seat):
    steps = main_steps(plan, seat)
    assert set(Counter((step.period, step.case) for step in steps).values()) == {1}
    assert set(Counter((step.arm, step.case) for step in steps).values()) == {1}
    assert set(Counter(step.case for step in steps).values()) == {len(plan.arms) if plan.crossover else 1}


@settings(max_examples=30)
@given(plans(crossover=True, first_look=None, blocked=True, subsets=1))
def test_in_a_blocked_crossover_each_arm_follows_each_other_equally_often(plan):
    follows = Counter()
    for seat in range(1, 2 * len(plan.arms) + 1):
        follows.update(pairwise(dict.fromkeys(step.arm for step in main_steps(plan, seat))))
    assert follows == {(a, b): 2 for a in plan.arms for b in plan.arms if a != b}


@given(plans(blocked=True), seat_counts)
def test_blocks_keep_an_arm_together(plan, seat):
    arms = [step.arm for step in plan.queue(seat) if step.kind != "practice" and step.arm != UNAIDED]
    assert sum(a != b for a, b in pairwise(arms)) == len(set(arms)) - 1


@given(plans(first_look=UNAIDED, crossover=False), seat_counts)
def test_a_second_look_directly_follows_its_unaided_read(plan, seat):
    steps = plan.queue(seat)
    for first, second in zip(steps[::2], steps[1::2], strict=True):
        assert (first.stage, first.arm, second.stage) == (1, UNAIDED, 2)
        assert (first.case, first.number) == (second.case, second.number)


@given(plans(first_look=None), seat_counts)
def test_practice_comes_first_and_repeats_follow_their_originals(plan, seat):
    steps = plan.queue(seat)
    assert [step.case for step in steps[: len(plan.practice)]] == plan.practice
    seen = set()
    for step in steps[len(plan.practice) :]:
        assert (step.kind == "repeat") == ((step.case, step.arm) in seen)
        seen.add((step.case, step.arm))
    assert sum(step.kind == "repeat" for step in steps) == plan.repeats * steps[-1].period


def test_a_seed_gives_one_schedule_and_each_seat_its_own_order():
    def order(seed, seat):
        plan = GroupPlan(seed=seed, group="A", classes=[list(range(30))], arms=[1, 2])
        return [step.case for step in plan.queue(seat)]

    assert order(1, 1) == order(1, 1)
    assert order(1, 2) != order(1, 1) != order(2, 1)
