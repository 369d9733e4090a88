"""Freezing class probabilities as an aid."""

import json
import math
from collections.abc import Iterable, Mapping, Sequence

from django.db import transaction

from studyapp.accounts.models import User
from studyapp.accounts.services import audit_record
from studyapp.cases.models import Dataset, Prediction, PredictionSet
from studyapp.cases.names import checked_name
from studyapp.common.bulk import rows_insert
from studyapp.common.errors import Refusal

SUM_TOLERANCE = 0.001


def prediction_set_freeze(
    *,
    dataset: Dataset,
    name: str,
    classes: Sequence[str],
    probabilities: Mapping[int, Iterable[float]],
    modalities: Iterable[str] = (),
    trained_on_images: Iterable[str] = (),
    trained_on_patients: Iterable[str] = (),
    positive_class: str = "",
    threshold: float | None = None,
    user: User | None = None,
) -> PredictionSet:
    """Store every row or none. `probabilities` maps a case's pk to one value per class, summing to 1."""
    if len(set(classes)) != len(classes) or len(classes) < 2 or not probabilities:
        raise Refusal(f'"{name}" needs at least one case and two different classes.')
    case_keys = dict(dataset.cases.values_list("pk", "key"))
    rows = {case: [float(value) for value in values] for case, values in probabilities.items()}
    problems = [f"Case number {case} is not in {dataset}." for case in rows if case not in case_keys]
    for case, values in rows.items():
        if case in case_keys and (fault := probabilities_fault(values, len(classes), SUM_TOLERANCE)):
            problems.append(f"Case {case_keys[case]}: {fault}.")
    if problems:
        raise Refusal(f'"{name}" was not frozen.', problems)

    texts = [(int(case), json.dumps(values)) for case, values in rows.items()]
    with transaction.atomic():
        frozen = PredictionSet.objects.create(
            dataset=dataset,
            name=checked_name(name, taken=PredictionSet.objects.filter(dataset=dataset), kind="an aid"),
            classes=list(classes),
            modalities=list(modalities),
            trained_on_images=sorted(set(trained_on_images)),
            trained_on_patients=sorted(set(trained_on_patients)),
            positive_class=positive_class,
            threshold=threshold,
        )
        columns = ("prediction_set_id", "case_id", "probabilities")
        rows_insert(Prediction, columns, [(frozen.pk, *row) for row in texts])
        audit_record(dataset, user, f'Froze the aid "{frozen}" on {len(rows):,} cases.')
    return frozen


def probabilities_fault(values: Sequence[float], classes: int, tolerance: float) -> str:
    if len(values) != classes:
        return f"there are {len(values)} probabilities for {classes} classes"
    if outside := [value for value in values if not 0 <= value <= 1 + tolerance]:
        return f"{outside[0]:g} is not a probability between 0 and 1"
    if abs(math.fsum(values) - 1) > tolerance:
        return f"the probabilities sum to {math.fsum(values):.4g}, not 1"
    return ""
