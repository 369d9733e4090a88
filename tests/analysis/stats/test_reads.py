import pandas as pd
import pytest

from analysis.stats.errors import AnalysisError
from analysis.stats.plan import make_plan
from analysis.stats.reads import check_reads, in_order
from tests.support.reads import seven_arms, two_arms


@pytest.fixture
def reads():
    return pd.DataFrame(
        {
            "reader": [1, 1, 2, 2],
            "case": ["c1", "c2", "c1", "c2"],
            "arm": ["a", "b", "b", "a"],
            "truth": ["mel", "nv", "mel", "nv"],
            "answer": ["mel", "mel", None, "nv"],
            "correct": [1, 0, 0, 1],
            "seconds": [1.5, 2, 3, 4],
        }
    )


def test_a_table_as_people_type_it_equals_the_clean_one(reads):
    typed = pd.DataFrame(
        {
            " Reader": [1.0, 1.0, None, 2.0, 2.0],
            "CASE": ["c1 ", "c2", None, " c1", "c2"],
            "Arm": ["a", "b", None, "b ", "a"],
            "Truth": ["mel", "nv", None, "Mel", None],
            "Answer": ["MEL", "mel", None, " ", "NV"],
            "Correct": ["TRUE", "no", None, "0", "Yes"],
            "Seconds": ["1,5", "2", None, "3", "4"],
        }
    )
    assert check_reads(typed).fillna("").to_dict() == check_reads(reads).fillna("").to_dict()


def test_correct_follows_from_truth_and_answer(reads):
    assert check_reads(reads.drop(columns="correct"), ["correct"])["correct"].tolist() == [1, 0, 0, 1]


def test_the_callers_table_is_left_alone(reads):
    before = reads.copy()
    check_reads(reads)
    pd.testing.assert_frame_equal(reads, before)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"case": ["c1", "c2", None, "c2"]}, "no case.*: 3"),
        ({"truth": ["mel", "nv", "bcc", "nv"]}, r"only one truth.*c1 \(mel and bcc\)"),
        ({"correct": [1, 2, 0, 1]}, '1 or 0.*"2" for reader 1, case c2, arm b'),
        ({"seconds": ["1", "slow", "3", "4"]}, 'numbers.*"slow" for reader 1, case c2'),
        ({"seconds": ["1.5", "1,200", "3", "4"]}, 'numbers.*"1,200"'),
        ({"seconds": [1, float("inf"), 3, 4]}, "must hold numbers"),
        ({"seconds": [1, -2, 3, 4]}, "cannot be negative.*case c2"),
        ({"arm": ["a", "b", "B", "a"]}, "differ only in their capitals: b, B"),
        ({"Arm": "a"}, "more than one column named arm"),
    ],
)
def test_bad_values_are_named(reads, change, message):
    with pytest.raises(AnalysisError, match=message):
        check_reads(reads.assign(**change))


def test_a_missing_column_is_named(reads):
    with pytest.raises(AnalysisError, match='no column named "reader" or "rating"'):
        check_reads(reads.drop(columns="reader"), ["rating"])


def test_a_duplicate_read_is_named(reads):
    with pytest.raises(AnalysisError, match="more than once: reader 2, case c1, arm b"):
        check_reads(pd.concat([reads, reads.iloc[[2]]]))


def test_a_long_list_of_faults_is_cut_short():
    with pytest.raises(AnalysisError, match="and 590 more"):
        check_reads(pd.concat([seven_arms()] * 2))


def test_no_reads_is_a_plain_reason(reads):
    with pytest.raises(AnalysisError, match="no reads"):
        check_reads(reads.iloc[:0])


def test_labels_sort_as_people_expect():
    assert in_order(pd.Series(["r10", "R2", "r1"])) == ["r1", "R2", "r10"]
    assert in_order(pd.Series(pd.Categorical(["b", "z"], categories=["z", "y", "b"]))) == ["z", "b"]


@pytest.mark.parametrize("design", ["rotating", "crossover", "sequential", "parallel"])
def test_the_design_is_read_from_the_data(design):
    plan = make_plan(two_arms(design))
    assert (plan.design, plan.comparisons, plan.primary) == (design, [("b", "a")], ("b", "a"))


def test_each_arm_is_compared_within_its_group_and_none_is_primary_unasked():
    plan = make_plan(seven_arms())
    assert plan.comparisons == [("e", "a"), ("f", "b"), ("d", "c"), ("g", "c")]
    assert plan.primary is None


def test_an_arm_named_as_a_baseline_is_the_baseline():
    reads = two_arms("crossover").replace({"arm": {"a": "Unaided", "b": "Aided"}})
    assert make_plan(reads).comparisons == [("Aided", "Unaided")]
