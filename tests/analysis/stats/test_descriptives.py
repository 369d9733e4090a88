import numpy as np
import pandas as pd
import pytest
from statsmodels.stats.proportion import proportion_confint

from analysis.stats import descriptives, reliance
from analysis.stats.case_tables import as_groups
from analysis.stats.figures.chart import Chart
from analysis.stats.report import build_section
from analysis.stats.report.material import material_from_reads
from analysis.stats.report.stored import StoredSection, as_json

READS = pd.DataFrame(
    [
        ("r", "1", "alone", "mel", "nv", 10),
        ("r", "1", "aided", "mel", "mel", 20),
        ("r", "2", "alone", "nv", "nv", 10),
        ("r", "2", "aided", "nv", "mel", 30),
        ("r", "3", "alone", "bcc", "cannot assess", 40),
        ("r", "3", "aided", "bcc", "nv", 10),
    ],
    columns=["reader", "case", "arm", "truth", "answer", "seconds"],
).eval("correct = truth == answer")


def test_one_readers_interval_is_close_to_wilsons():
    reads = pd.DataFrame({"reader": "r", "case": range(100), "correct": [1] * 80 + [0] * 20})
    assert descriptives.accuracy(reads)[1:] == pytest.approx(
        proportion_confint(80, 100, method="wilson"), abs=1e-3
    )


def test_an_arms_interval_covers_the_truth_when_readers_and_cases_both_vary():
    random, covered = np.random.default_rng(0), 0
    ids = pd.MultiIndex.from_product([range(6), range(40)], names=["reader", "case"]).to_frame(index=False)
    for _ in range(300):
        skill = random.normal(0, 0.4, (6, 1)) + random.normal(0, 0.8, 40) + random.normal(size=(6, 40))
        found = descriptives.accuracy(ids.assign(correct=(skill.ravel() > -np.sqrt(1.8))))
        covered += found.lower <= 0.8413 <= found.upper
    assert 0.93 <= covered / 300 < 1


def test_confusion_matrices_keep_cannot_assess():
    matrix = descriptives.confusion_matrices(READS, ["mel", "nv", "bcc"])["alone"]
    assert list(matrix.columns) == ["mel", "nv", "bcc", "cannot assess"]
    assert matrix.values.tolist() == [[0, 1, 0, 0], [0, 1, 0, 0], [0, 0, 0, 1]]


def test_time_by_assistance():
    frame = descriptives.assistance_table(READS, {"Model": ["aided"], "Metadata": []}).frame
    assert frame[["Shown", "Reads", "Mean seconds"]].values.tolist() == [
        ["Model", 3, 20],
        ["Unassisted", 3, 20],
    ]


def test_reliance_and_switches_with_an_aid_that_knows_one_class():
    calls = pd.Series({"1": "mel", "2": "mel", "3": "other"})
    advice = [reliance.Advice("Aid", "aided", "alone", calls, {"nv": "other", "bcc": "other"})]
    frame = reliance.reliance_table(READS, advice).frame
    columns = ["Reads", "Accuracy without", "Accuracy with the aid", "Matched it with"]
    assert frame[columns].values.tolist() == [[2, 0, 0.5, 1], [1, 1, 0, 1]]
    switches = reliance.switches_table(READS, [("aided", "alone")], advice).frame
    assert switches[["Wrong to right", "Right to wrong"]].values.tolist() == [[1, 1], [1, 0], [0, 1]]


@pytest.mark.parametrize(
    ("name", "values", "groups"),
    [
        ("Age", [39.9, 40, None], ["under 40", "40 to 59", "not recorded"]),
        ("Skin type", [1.0, 3.0, None], ["1", "3", "not recorded"]),
        ("Size", range(1, 10), ["1 to 3"] * 3 + ["4 to 6"] * 3 + ["7 to 9"] * 3),
    ],
)
def test_subgroups(name, values, groups):
    assert as_groups(pd.Series(values, name=name)).tolist() == groups


def test_a_stored_section_prints_as_the_fresh_one_did():
    section = build_section(material_from_reads(READS), "summary")
    stored = StoredSection(as_json(section))
    assert [str(table.with_numbers()) for table in stored.tables] == list(map(str, section.tables))
    assert [chart.key for chart in stored.charts] == [chart.key for chart in section.charts]


def test_figures_print_users_text_as_typed():
    labels = [r"$\oops$", "<b>&", "_hidden"]
    series = [{"name": label, "values": [1, None, 2]} for label in labels]
    chart = Chart("c", "C", "bars", {"panels": [{"groups": labels, "series": series}], "axis": ""})
    svg = chart.stamped("Simulated data.").render("svg").decode()
    assert [
        svg.count(f">{text}<") for text in (r"$\oops$", "&lt;b&gt;&amp;", "_hidden", "Simulated data.")
    ] == [2, 2, 2, 1]
