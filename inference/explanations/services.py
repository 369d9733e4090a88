"""Pages and the command both come through here."""

from collections.abc import Iterable
from uuid import uuid4

from django.db import transaction
from django.db.models import ProtectedError

from inference.availability import require_inference
from inference.explanations.models import Explanation
from inference.explanations.selectors import cases_in_order, frozen_vote, methods_named
from inference.models import Model
from inference.selectors import parts_for
from inference.services import job_begin
from studyapp.accounts.models import User
from studyapp.accounts.services import audit_record
from studyapp.cases.erasure import files_delete_on_commit
from studyapp.cases.models import Dataset
from studyapp.common.errors import Refusal
from studyapp.jobs.models import Job
from studyapp.studies.models import Study, StudyCase


def explanation_start(
    *,
    model: Model,
    dataset: Dataset,
    methods: Iterable[str] = (),
    limit: int | None = None,
    study: Study | None = None,
    modality: str = "",
    vote: bool = False,
    different_patients: bool = False,
    user: User | None = None,
    here: bool = False,
) -> Job:
    """Make heat maps for `study`'s cases, or else the data set's. `here` runs the job in this process."""
    require_inference()
    if limit is not None and limit < 1:
        raise Refusal("The number of cases must be at least 1.")
    if different_patients and dataset == model.dataset:
        raise Refusal(f'"{model}" belongs to {dataset}, so the patients are the same.')
    parts = parts_for(model, dataset, modality)
    if vote:
        frozen_vote(model, dataset, parts)
    cases = cases_in_order(model, dataset, parts)
    if study:
        if study.dataset != dataset:
            raise Refusal(f'The study "{study}" uses the data set "{study.dataset}", not "{dataset}".')
        chosen = set(StudyCase.objects.filter(study=study).values_list("case", flat=True))
        cases = [case for case in cases if case in chosen]
    if not cases:
        raise Refusal(f'"{study or dataset}" has no case yet with an image that this model takes.')
    params = {
        "model_id": model.pk,
        "dataset_id": dataset.pk,
        "case_ids": cases[:limit],
        "methods": methods_named(methods),
        "modality": modality,
        "vote": vote,
        "different_patients": different_patients,
        "token": str(uuid4()),
    }
    title = f'Make heat maps of "{model}" on {dataset}'
    return job_begin("explain", title, params, user, here)


@transaction.atomic
def explanation_delete(*, explanation: Explanation, user: User | None = None) -> None:
    files = set(explanation.maps.values_list("overlay__file", flat=True))
    try:
        explanation.overlay_sets.all().delete()
    except ProtectedError:
        raise Refusal("These heat maps cannot be deleted, because an arm of a study shows them.") from None
    audit_record(explanation.dataset, user, f'Deleted heat maps of "{explanation.model_name}".')
    explanation.delete()
    files_delete_on_commit(files)
