"""A run's tables and figures, for the page and for the command."""

from collections.abc import Sequence
from functools import partial

import numpy as np
import pandas as pd

from analysis.stats.figures.style import render
from analysis.stats.intervals import Estimate
from analysis.stats.report.material import GENERATED
from analysis.stats.tables import Table
from analysis.stats.writers import write_tables
from inference.engine.probes.catalogue import PROBES, columns_of, step_names
from inference.probes.effects import effects_of
from inference.probes.figures import draw_curves, draw_example
from inference.probes.models import ProbeRun

CHANGE, OTHER_CALL = "Mean change, points", "Call changes"
INTERVALS = "Intervals allow for several images of one patient."
PLOTS = {"brightness": PROBES[:3], "colour": PROBES[3:]}
SCALED = "-scaled"


def _learned_from(run: ProbeRun) -> list[str]:
    return [run.training_warning] if run.trained_on else []


class Report:
    """Of one class. `others` are drawn beside the run."""

    def __init__(self, run: ProbeRun, code: str, others: Sequence[ProbeRun] = ()) -> None:
        self.run, self.class_name = run, run.class_names[code]
        self.effects = effects_of(run, code)
        self.others = [effects_of(other, code) for other in others]
        self.step_names = step_names(run.tints)
        self.stamps = [GENERATED] * run.dataset.is_generated + _learned_from(run)
        self.others_stamps = [stamp for other in others for stamp in _learned_from(other)]
        self.tables = {"summary": self.summary, "steps": self.steps, "images": self.images}
        self.figures = {
            key + SCALED * scaled: partial(self._plot, key, scaled=scaled)
            for key in PLOTS
            for scaled in (False, True)
        } | {
            f"example-{row + 1}": partial(self._example, row)
            for row in run.examples.values_list("row", flat=True)
        }

    def file(self, key: str, ending: str) -> bytes:
        return (
            self.figures[key](ending) if key in self.figures else write_tables([self.tables[key]()], ending)
        )

    def summary(self) -> Table:
        rows = []
        for probe in PROBES:
            columns = columns_of(probe)
            largest = columns.start + int(np.abs(self.effects.mean[columns]).argmax())
            rows.append(
                {"Probe": probe.name, "Strongest step": self.step_names[largest], **self._cells(largest)}
            )
        note = "Each row is the largest of many steps, and its interval does not allow for that choice."
        return self._table("summary", f"Largest change in the probability of {self.class_name}", rows, note)

    def steps(self) -> Table:
        rows = [
            {"Probe": probe.name, "Setting": step, "Step": self.step_names[column], **self._cells(column)}
            for probe in PROBES
            for column, step in enumerate(probe.steps, columns_of(probe).start)
        ]
        note = "The setting of a cast is its hue in degrees, in the probe's own colour space."
        return self._table(
            "steps", f"Change in the probability of {self.class_name} at every step", rows, note
        )

    def images(self) -> Table:
        headings = ["unaltered", *(f"{probe.key} {step:g}" for probe in PROBES for step in probe.steps)]
        frame = pd.DataFrame(self.effects.scores, columns=headings)
        frame.insert(0, "case", [case for case, _ in self.run.cases])
        return Table("images", f"Each image's probability of {self.class_name}", frame, notes=self.stamps)

    def _cells(self, column: int) -> dict[str, float]:
        effects = self.effects
        change = Estimate(*(values[column] for values in (effects.mean, effects.lower, effects.upper)))
        return {**change.columns(CHANGE), OTHER_CALL: effects.other_call[column]}

    def _table(self, key: str, title: str, rows: list[dict], note: str) -> Table:
        footer = [("Model", self.effects.model), ("Images", f"{len(self.run.cases):,}")]
        formats = {CHANGE: "points", OTHER_CALL: "percent", "Setting": "g"}
        return Table(key, title, pd.DataFrame(rows), formats, [*self.stamps, INTERVALS, note], footer)

    def _plot(self, key: str, ending: str, *, scaled: bool) -> bytes:
        draw = partial(
            draw_curves,
            probes=PLOTS[key],
            models=[self.effects, *self.others],
            tints=self.run.tints,
            class_name=self.class_name,
            scaled=scaled,
            stamps=self.stamps + self.others_stamps,
        )
        return render(draw, ending, size=(7.2, 3.1))

    def _example(self, row: int, ending: str) -> bytes:
        draw = partial(
            draw_example,
            example=self.run.examples.get(row=row),
            scores=self.effects.scores[row],
            step_names=self.step_names,
            class_name=self.class_name,
            stamps=[*self.stamps, *filter(None, [self.run.dataset.credit])],
        )
        return render(draw, ending)
