"""Changes to a draft. Each goes through `draft`, which is what makes launch a freeze."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from random import Random
from typing import Any

from django.db import transaction

from studyapp.cases.models import PredictionSet
from studyapp.common.errors import Refusal
from studyapp.studies.eligibility import sample_pool, unfit_cases
from studyapp.studies.models import Arm, Seat, Study, StudyCase


@contextmanager
def draft(study: Study) -> Iterator[None]:
    with transaction.atomic():
        if not Study.objects.select_for_update().get(pk=study.pk).is_draft:
            raise Refusal("Launch froze this study. Amend it, or make a copy and change that.")
        yield


def study_update(study: Study, **settings: Any) -> None:
    with draft(study):
        for name, value in settings.items():
            setattr(study, name, value)
        study.save(update_fields=list(settings))


def questions_set(study: Study, *, questions: Iterable[dict[str, Any]], classes: Sequence[str]) -> None:
    with draft(study):
        study.questions.all().delete()
        for question in questions:
            study.questions.create(**question)
        study_update(study, classes=list(classes))


def arm_save(arm: Arm, *, group: str, aids: Iterable[tuple[PredictionSet, str]]) -> None:
    with draft(arm.study):
        if arm.study.arms.filter(code__iexact=arm.code).exclude(pk=arm.pk).exists():
            raise Refusal(f"Another arm already has the short name “{arm.code}”.")
        arm.group, _ = arm.study.groups.get_or_create(name__iexact=group, defaults={"name": group})
        arm.save()
        arm.aids.all().delete()
        for prediction_set, caption in aids:
            arm.aids.create(prediction_set=prediction_set, caption=caption)
        arm.study.groups.filter(arms=None).delete()


def arm_delete(arm: Arm) -> None:
    with draft(arm.study):
        arm.delete()
        arm.study.groups.filter(arms=None).delete()


def seats_set(study: Study, seats: Sequence[tuple[str, str]]) -> None:
    """Seats of one level come together, so that the rotation is balanced within each level too."""
    with draft(study):
        study.seats.all().delete()
        study.levels = []
        seats_append(study, seats)


def seats_append(study: Study, seats: Sequence[tuple[str, str]]) -> list[Seat]:
    """Add (group, level) seats at the end of each group's rotation. Callers check the study's state."""
    groups = {group.name: group for group in study.groups.all()}
    taken = Counter(study.seats.values_list("group__name", flat=True))
    added = []
    for group, level in seats:
        taken[group] += 1
        added.append(Seat(study=study, group=groups[group], number=taken[group], level=level))
    study.levels = list(dict.fromkeys([*study.levels, *(level for _, level in seats)]))
    study.save(update_fields=["levels"])
    return Seat.objects.bulk_create(added)


def cases_sample(study: Study, *, classes: Sequence[str], per_class: int, practice: int = 0) -> None:
    """Replace the cases with a seeded sample: held out from every aid, and one for each patient."""
    order = [pk for _, pk in sorted(study.dataset.cases.filter(truth__in=classes).values_list("key", "pk"))]
    Random(f"{study.seed}/sample").shuffle(order)
    pool, names = sample_pool(study, order), study.dataset.class_names
    if short := [f"{names[code]} has {len(pool[code])}." for code in classes if len(pool[code]) < per_class]:
        raise Refusal(f"There are not {per_class} usable cases of every diagnosis.", short)
    spare = sorted((rank, pk) for code in classes for rank, pk in enumerate(pool[code][per_class:]))
    if len(spare) < practice:
        raise Refusal(f"That leaves {len(spare)} usable cases for practice, not {practice}.")
    with draft(study):
        study.cases.all().delete()
        study_update(study, classes=[])
        _cases_add(study, [pk for code in classes for pk in pool[code][:per_class]], is_practice=False)
        _cases_add(study, [pk for _, pk in spare[:practice]], is_practice=True)


def cases_add(study: Study, ids: Sequence[int], *, is_practice: bool = False) -> None:
    cases = study.dataset.cases.filter(pk__in=ids)
    if unfit := unfit_cases(study, cases):
        problems = [f"{case.key}: {unfit[case.pk]}." for case in cases if case.pk in unfit]
        raise Refusal("No case was added, because some cannot be shown.", problems)
    with draft(study):
        cases_remove(study, ids)
        _cases_add(study, ids, is_practice=is_practice)


def cases_remove(study: Study, ids: Sequence[int]) -> None:
    with draft(study):
        study.cases.filter(case__in=ids).delete()


def _cases_add(study: Study, ids: Sequence[int], *, is_practice: bool) -> None:
    rows = list(study.dataset.cases.filter(pk__in=ids).values_list("pk", "truth"))
    StudyCase.objects.bulk_create(
        StudyCase(study=study, case_id=pk, truth=truth, stratum=truth, is_practice=is_practice)
        for pk, truth in rows
    )
    offered = {*study.classes, *(truth for _, truth in rows)}
    study_update(study, classes=[code for code in study.dataset.class_names if code in offered])
