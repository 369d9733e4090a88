"""Turns a study's rows into rotation plans, and stores their queues."""

from collections import defaultdict
from collections.abc import Iterable, Iterator

from studyapp.common.bulk import rows_insert
from studyapp.studies.models import Read, Seat, Study
from studyapp.studies.rotation import GroupPlan, Step

Queue = tuple[Seat, list[Step]]
STEP_FIELDS = ("period", "stage", "kind", "study_case_id", "arm_id", "number", "out_of")


def planned_queues(study: Study, seats: Iterable[Seat]) -> Iterator[Queue]:
    by_class: dict[str, list[int]] = defaultdict(list)
    practice: list[int] = []
    # Sorted here, because databases disagree on the order of text.
    for _, pk, stratum, is_practice in sorted(
        study.cases.values_list("case__key", "pk", "stratum", "is_practice")
    ):
        (practice if is_practice else by_class[stratum]).append(pk)
    plans = {}
    for group in study.groups.prefetch_related("arms"):
        arms = sorted(group.arms.all(), key=lambda arm: arm.code)
        unaided = [arm for arm in arms if arm.baseline_id is None and study.design == Study.Design.SEQUENTIAL]
        plans[group.pk] = GroupPlan(
            seed=study.seed,
            group=group.name,
            classes=[by_class[stratum] for stratum in sorted(by_class)],
            arms=[arm.pk for arm in arms if arm not in unaided],
            first_look=unaided[0].pk if unaided else None,
            crossover=study.design == Study.Design.CROSSOVER,
            blocked=study.arms_in_blocks,
            subsets=study.case_subsets,
            repeats=study.repeats,
            practice=practice,
        )
    for seat in seats:
        yield seat, plans[seat.group_id].queue(seat.number)


def stored_queues(seats: Iterable[Seat]) -> Iterator[Queue]:
    for seat in seats:
        yield seat, list(map(Step._make, seat.reads.order_by("position").values_list(*STEP_FIELDS)))


def schedule_store(study: Study, seats: Iterable[Seat]) -> None:
    for seat, steps in planned_queues(study, seats):
        rows = [(seat.pk, position, *step) for position, step in enumerate(steps, start=1)]
        rows_insert(Read, ("seat_id", "position", *STEP_FIELDS), rows)
        seat.read_count = len(steps)
        seat.save(update_fields=["read_count"])
