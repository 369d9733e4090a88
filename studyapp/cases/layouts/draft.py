"""A data set as it would be imported, before any image is opened."""

from dataclasses import dataclass

from studyapp.cases.layouts.detect import plan_import
from studyapp.cases.layouts.labels import name_for, settle_labels
from studyapp.cases.layouts.metadata import Field, choose_metadata
from studyapp.cases.layouts.plan import Choices, Plan, PlannedCase, group_into_cases, settle_modalities
from studyapp.cases.sources import Source


@dataclass(frozen=True, kw_only=True)
class Draft:
    plan: Plan
    cases: list[PlannedCase]
    classes: list[dict[str, str]]
    modalities: list[dict[str, str]]
    fields: dict[str, Field]  # by heading


def draft_of(source: Source, choices: Choices) -> Draft:
    plan = plan_import(source, choices)
    if choices.diagnoses:
        plan.class_names = {
            label: plan.class_names.get(label) or name_for(label) for label in choices.diagnoses
        }
    classes, modalities = settle_labels(plan), settle_modalities(plan)
    cases = group_into_cases(plan)
    fields = choose_metadata(cases, {item["code"]: item["name"] for item in classes}, plan.roles)
    plan.notes += [
        f"{field.name} is kept from readers, because whether it is filled in depends on the diagnosis."
        for field in fields.values()
        if not field.is_offered
    ]
    plan.problems = list(dict.fromkeys(plan.problems))
    return Draft(plan=plan, cases=cases, classes=classes, modalities=modalities, fields=fields)
