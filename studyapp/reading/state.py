"""A reader's standing and screens together, as the API sends them."""

from typing import Any

from studyapp.reading.models import Enrolment
from studyapp.reading.queue import standing_of
from studyapp.reading.screens import screen_header, screen_of
from studyapp.studies.models import Question, Read


def state_of(enrolment: Enrolment, *, holding: str = "") -> dict[str, Any]:
    """`holding` is the position of a read that the browser has already, which is not built again."""
    standing = standing_of(enrolment)
    return {
        "status": standing.status,
        "answered": enrolment.position,
        "opens_at": standing.opens_at,
        "reads": [
            screen_header(enrolment.study, read)
            if read.arm.time_limit or str(read.position) == holding
            else _screen(enrolment, read)
            for read in standing.reads
        ],
    }


def started_screen(enrolment: Enrolment, read: Read, seconds_left: float) -> dict[str, Any]:
    screen = _screen(enrolment, read)
    return screen | {"seconds_left": seconds_left, "images": screen["images"] if seconds_left else []}


def _screen(enrolment: Enrolment, read: Read) -> dict[str, Any]:
    screen = screen_of(enrolment.study, read, enrolment.get_absolute_url())
    if read.stage == 2:
        first = enrolment.answers.filter(read__seat=read.seat_id, read__position=read.position - 1)
        screen["first_answer"] = first.values("cannot_assess", *Question.Kind.values).get()
    return screen
