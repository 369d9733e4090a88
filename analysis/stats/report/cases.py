"""The sections about the cases and about the models' predictions for them."""

import pandas as pd

from analysis.stats import model_tables
from analysis.stats.case_tables import as_groups, case_charts, case_table
from analysis.stats.confusion import confusion_chart, confusion_table
from analysis.stats.metrics import Scores, score
from analysis.stats.report.material import Material
from analysis.stats.report.section import Section
from analysis.stats.wording import lower_first


def cases(section: Section, material: Material) -> None:
    assert material.cases is not None
    section.add(case_table(material.cases, material.classes), *case_charts(material.cases))


def models(section: Section, material: Material) -> None:
    known = material.cases
    assert known is not None
    scores: dict[str, Scores] = {}
    fields = {str(field): as_groups(values) for field, values in known.metadata.items()}
    subgroups: dict[str, dict[str, dict[str, Scores]]] = {field: {} for field in fields}
    for model in material.models:
        ids = model.probabilities.index
        if ids.empty:
            section.problems.append(f"{model.name} has no prediction for a case that it was not trained on.")
            continue
        given = (
            known.truth[ids].replace(model.lumped),
            model.probabilities.to_numpy(),
            list(model.probabilities),
        )
        more = {"patients": known.patients[ids], "predicted": model.calls}
        scores[model.name] = score(*given, **more)
        for field, groups in fields.items():
            if groups[ids].nunique() > 1:
                subgroups[field][model.name] = model_tables.score_subgroups(groups[ids], *given, **more)
    if not scores:
        return
    matrices: dict[str, pd.DataFrame] = {name: _in_use(one.confusion) for name, one in scores.items()}
    names = {"key": "models-confusion", "title": "The models' confusion matrices"}
    tables = [
        model_tables.summary_table(scores),
        model_tables.class_table(scores),
        model_tables.calibration_table(scores),
        confusion_table(matrices, **names, source="Model"),
        *(
            model_tables.subgroup_table(groups, key=f"models-by-field-{number}", subgroup=lower_first(field))
            for number, (field, groups) in enumerate(subgroups.items(), start=1)
            if groups
        ),
    ]
    summary, by_class, calibration, confusion, *by_field = (
        table.with_notes(*material.model_notes) for table in tables
    )
    section.add(
        summary, model_tables.class_chart(scores), by_class, confusion_chart(matrices, **names), confusion
    )
    section.add(calibration, model_tables.calibration_chart(scores), *by_field)


def _in_use(confusion: pd.DataFrame) -> pd.DataFrame:
    """The classes that have a case, and after them any others that were called."""
    true = confusion.index[confusion.any(axis=1)]
    return confusion.loc[true, true.union(confusion.columns[confusion.any()], sort=False)]
