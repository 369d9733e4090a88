"""A study's design as the inputs of a power calculation, and the answer in words, a table and a figure."""

from collections.abc import Callable
from dataclasses import dataclass, fields, replace
from functools import partial
from typing import Any

import numpy as np

from analysis.sources import Source
from analysis.stats.figures.chart import Chart
from analysis.stats.power import (
    Assumptions,
    Power,
    assumptions_table,
    measure_pilot,
    pilot_table,
    power_from_assumptions,
)
from analysis.stats.power.sizes import CASE_COUNTS, READER_COUNTS, TARGET
from analysis.stats.report.material import Material
from analysis.stats.report.options import Options
from analysis.stats.report.section import Section
from studyapp.studies.models import Study

PERCENTAGES = ("baseline", "gain", "margin", "positive_share")
MOST_READERS = 200


@dataclass(frozen=True)
class Designed:
    """`initial` fills the form. The rest describes the primary comparison's group."""

    initial: dict[str, Any]
    arms: int
    groups: int
    share_read: float
    notes: list[str]


def designed(study: Study) -> Designed:
    arm = study.primary_arm or study.arms.exclude(baseline=None).first()
    groups = {one.group_id for one in (arm, arm.baseline) if one} if arm else set()
    seats = min((study.seats.filter(group=group).count() for group in groups), default=0)
    truths = list(study.cases.filter(is_practice=False, is_withdrawn=False).values_list("truth", flat=True))
    positive = sum(truth in study.positive_classes for truth in truths)
    notes = []
    if seats < 2 or len(truths) < 4:
        notes.append(
            "The study does not have its seats and cases yet, so the form starts from typical numbers."
        )
    if study.primary_outcome == Study.Outcome.TIME:
        notes.append("The primary outcome is reading time. This page gives the power for accuracy only.")
    defaults = {field.name: field.default for field in fields(Assumptions) if field.name.endswith("_sd")}
    initial = defaults | {
        "design": study.design,
        "measure": study.primary_outcome
        if study.primary_outcome in ("auc", "sensitivity", "specificity")
        else "correct",
        "readers": seats if seats >= 2 else 12,
        "cases": len(truths) if len(truths) >= 4 else 100,
        "baseline": 70,
        "gain": 0 if study.margin else 10,
        "margin": round(100 * study.margin, 3) if study.margin else "",
        "positive_share": min(max(round(100 * positive / len(truths)), 1), 99) if positive else 50,
    }
    arms = study.arms.filter(group=arm.group_id).count() if arm else 2
    return Designed(
        initial,
        max(arms, 2),
        max(study.groups.count() // max(len(groups), 1), 1),
        1 / study.case_subsets,
        notes,
    )


def power_section(design: Designed, given: dict[str, Any], pilot: Source | None) -> Section:
    given = {name: value / 100 if name in PERCENTAGES and value else value for name, value in given.items()}
    readers, cases = given["readers"], given["cases"]
    sizes = [*READER_COUNTS, readers], [*CASE_COUNTS, cases]
    section = Section("power", "Power", lead=list(design.notes))
    power: Callable[..., Power]
    if pilot:
        material = pilot.material(Options())
        assert isinstance(material, Material)
        measured = measure_pilot(
            material.reads,
            material.plan,
            measure=given["measure"],
            effect=given["gain"],
            positive=material.positive or None,
        )
        measured = replace(measured, margin=given["margin"])
        power, table, declarations = measured.power, pilot_table(measured, *sizes), material.declarations
        section.lead.append(
            "From a pilot, power is for a study in which every reader reads every case in both arms."
        )
    else:
        stated = {field.name: given[field.name] for field in fields(Assumptions) if field.name in given}
        assumptions = Assumptions(
            arms=design.arms, groups=design.groups, share_read=design.share_read, **stated
        )
        power, table, declarations = (
            partial(power_from_assumptions, assumptions),
            assumptions_table(assumptions, *sizes),
            [],
        )

    found = power(readers=readers, cases=cases)
    gain = f"a true gain of {100 * given['gain']:g} points"
    aim = f"showing non-inferiority, given {gain}" if given["margin"] else f"detecting {gain}"
    each = " in each arm" if given["design"] == "parallel" and not pilot else ""
    section.headline = (
        f"With {readers} readers{each} and {cases:,} cases, the chance of {aim} is {_chance(found.general)}."
    )
    enough = next(
        (count for count in range(2, MOST_READERS) if power(readers=count, cases=cases).general >= TARGET),
        None,
    )
    section.lead.insert(
        0,
        f"That is for a result that holds for readers in general; for these readers only, it is "
        f"{_chance(found.these_readers)}. "
        + (
            f"With {cases:,} cases, {TARGET:.0%} power takes {enough} readers{each}."
            if enough
            else f"With {cases:,} cases, even {MOST_READERS} readers would not give {TARGET:.0%} power."
        ),
    )
    counts = np.unique(np.linspace(2, max(30, 1.3 * (enough or 0), readers), 29).round()).astype(int).tolist()
    lines = [
        {
            "name": f"{size:,} cases",
            "x": counts,
            "y": [power(readers=count, cases=size).general for count in counts],
        }
        for size in sorted({max(cases // 2, 4), cases, cases * 2, cases * 4}, reverse=True)
    ]
    lines.append({"name": "As entered", "x": [readers], "y": [found.general], "marked": True})
    data = {"panels": [{"lines": lines}], "across": "Readers", "up": "Power", "square": False, "goal": TARGET}
    section.add(
        table,
        Chart("power", "Power by number of readers", "curves", data, f"The horizontal line is {TARGET:.0%}."),
    )
    section.declare(declarations)
    return section


def _chance(power: float) -> str:
    return "over 99%" if power > 0.99 else f"{power:.0%}"
