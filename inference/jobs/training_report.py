"""What a model's page says of its training, stored as plain data."""

from collections import Counter
from collections.abc import Collection, Mapping
from dataclasses import asdict
from typing import Any

import numpy as np
import pandas as pd

from analysis.stats.metrics import RESAMPLES, Scores, score
from analysis.stats.model_tables import calibration_table, summary_table
from analysis.stats.tables import Table
from inference.engine.training.run import Trained
from inference.engine.training.splits import FEWEST_GROUPS, TEST, TRAIN, VALIDATION, Example, Split
from inference.engine.training.task import best_point
from inference.engine.voting import vote_by_case
from inference.models import Model
from inference.options import OTHER, TrainingOptions


def training_report(
    model: Model,
    options: TrainingOptions,
    examples: list[Example],
    split: Split,
    trained: Trained,
    tested: list[dict[str, np.ndarray]],
) -> dict[str, Any]:
    assert model.dataset is not None
    names, recipe = model.dataset.modality_names, options.to_recipe()
    labels = {one.case: one.label for one in examples if one.case in split.roles}

    def scored(by_case: Mapping[str, Any], resamples: int = RESAMPLES) -> Scores:
        truth, groups = [labels[case] for case in by_case], [split.groups[case] for case in by_case]
        return score(truth, list(by_case.values()), split.classes, patients=groups, resamples=resamples)

    held_out = {names[one.modality]: rows for one, rows in zip(trained.chosen, tested, strict=True) if rows}
    if len(held_out) > 1:
        held_out["Soft vote"] = vote_by_case(tested, trained.vote_weights, trained.vote_temperature)
    scores = {name: scored(rows) for name, rows in held_out.items()}
    networks = [
        {"Modality": names[one.modality], "Network": one.card.networks[0], "Kept": one in trained.chosen}
        | {"Loss": one.validation_loss}
        | _validation_columns(scored(one.validation, resamples=0))
        for one in trained.candidates
    ]
    test_tables = [summary_table(scores), calibration_table(scores)] if scores else []
    return {
        "summary": _summary(model, options, split, labels, scores),
        "options": asdict(options),
        "recipe": asdict(recipe),
        "hardware": trained.hardware,
        "test_tables": [_plain(table) for table in test_tables],
        "training_tables": [
            _plain(_split_table(labels, split, model.dataset.class_names, recipe.fine_tune)),
            _plain(_networks_table(networks)),
        ],
        "curves": [
            {
                "title": f"{names[one.modality]}: {one.card.networks[0]}",
                "points": one.curve,
                "kept": best_point(one.curve),
            }
            for one in trained.candidates
        ],
    }


def _summary(
    model: Model, options: TrainingOptions, split: Split, cases: Collection[str], scores: dict[str, Scores]
) -> list[str]:
    held_out = sum(split.roles[case] == TEST for case in cases)
    lines = [
        f'Trained "{model}" on {len(cases) - held_out:,} cases of {model.dataset}, with seed '
        f"{options.seed}, and held out {held_out:,} cases of other patients for testing and for studies."
    ]
    if options.positive_class:
        rest = ", ".join(code for code in options.classes if code != options.positive_class)
        lines.append(f'It tells {options.positive_class} from "{OTHER}": {rest or "every other class"}.')
    if split.too_small:
        listed = ", ".join(f"{name} ({size})" for name, size in split.too_small.items())
        lines.append(f"Left out, with fewer than the {FEWEST_GROUPS} patients that a split needs: {listed}.")
    if model.dataset and model.dataset.is_generated:
        lines.append("The lesions are generated, so these scores say nothing about real skin.")
    for name, one in scores.items():
        value, lower, upper = one.balanced_accuracy
        lines.append(
            f"{name}: balanced accuracy {value:.2f} (95% CI {lower:.2f} to {upper:.2f}) when held out."
        )
    return lines


def _validation_columns(scores: Scores) -> dict[str, float]:
    return {
        "Cases": scores.cases,
        "Accuracy": scores.accuracy.value,
        "Recall": scores.balanced_accuracy.value,
        "Precision": float(np.nan_to_num([one.precision.value for one in scores.per_class.values()]).mean()),
        "F1": scores.macro_f1.value,
        "AUC": scores.macro_auc.value,
    }


def _networks_table(rows: list[dict[str, Any]]) -> Table:
    formats = dict.fromkeys(["Accuracy", "Recall", "Precision"], "percent")
    note = (
        "The network with the least loss is kept. Recall, precision, F1 and AUC are means over the classes."
    )
    return Table("networks", "Networks on validation cases", pd.DataFrame(rows), formats, [note])


def _split_table(labels: dict[str, str], split: Split, names: dict[str, str], fine_tuned: bool) -> Table:
    counts = Counter((label, split.roles[case]) for case, label in labels.items())
    columns = {"Training": [TRAIN], "Validation": [VALIDATION]}
    notes = ["All the cases of a patient, and all that share an image, are on one side."]
    if not fine_tuned:
        columns = {"Training and validation": [TRAIN, VALIDATION]}
        notes.append("The head is validated and calibrated by five-fold cross-validation within its cases.")
    rows = [
        {"Class": names.get(label, label.capitalize())}
        | {heading: sum(counts[label, role] for role in roles) for heading, roles in columns.items()}
        | {"Held out": counts[label, TEST]}
        for label in split.classes
    ]
    return Table("split", "Cases", pd.DataFrame(rows), notes=notes)


def _plain(table: Table) -> dict[str, Any]:
    """In a form that a page can show without pandas."""
    headings, rows, numeric = table.printed()
    cells = [list(zip(row, numeric, strict=True)) for row in [headings, *rows]]
    return {"title": table.title, "headings": cells[0], "rows": cells[1:], "notes": table.notes}
