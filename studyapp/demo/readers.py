"""Simulated readers. They go through the same services as people, and are marked as simulated everywhere.

A reader weighs each diagnosis. The truth gets a signal that grows with experience, with the ease of the case
and with what the arm shows; each case has its own look-alikes; and an aid pulls towards what it says, right
or wrong, more so for the less experienced. The numbers are plausible, and estimate nothing.
"""

import math
import uuid
from collections.abc import Sequence
from random import Random
from typing import Any

from django.db import transaction

from studyapp.common.errors import Refusal
from studyapp.reading.models import Enrolment
from studyapp.reading.queue import standing_of
from studyapp.reading.screens import questions_for, screen_of
from studyapp.reading.services.answers import answer_store, read_start
from studyapp.reading.services.enrolment import reader_enrol
from studyapp.reading.services.preparation import background_record, consent_record, display_record
from studyapp.studies.models import Read, Seat, Study

CANNOT_ASSESS = 0.01
LEAST_BELIEVED = 0.02  # nobody takes an aid's 0% at its word


@transaction.atomic
def simulated_readers_enrol(seats: Sequence[Seat]) -> list[Enrolment]:
    """A seat that a simulated reader has already is kept, so that they read on after a washout."""
    holders = Enrolment.objects.filter(seat__in=seats, status=Enrolment.Status.ACTIVE)
    if people := [f"Seat {holder.seat} is a person's." for holder in holders if not holder.is_simulated]:
        raise Refusal("No reader was simulated.", people)
    seated = {holder.seat_id: holder for holder in holders}
    return [
        seated.get(seat.pk) or reader_enrol(seat, name=f"Simulated reader {seat}", is_simulated=True)
        for seat in seats
    ]


def simulated_reader_read(enrolment: Enrolment, *, limit: int | None = None) -> int:
    """Answer until the queue ends or must wait, and return the number of answers."""
    if not enrolment.is_simulated:
        raise Refusal(f"{enrolment} is a person, and must give their own answers.")
    study = enrolment.study
    _prepare(enrolment)
    reader = _Reader(study, enrolment.seat)
    answered = 0
    while answered != limit and (reads := standing_of(enrolment).reads):
        read = reads[0]
        if read.arm.time_limit:
            read_start(enrolment, position=read.position)
        answer_store(enrolment, client_id=uuid.uuid4(), position=read.position, **reader.answer(read))
        answered += 1
    return answered


def _prepare(enrolment: Enrolment) -> None:
    if enrolment.pending_step == "consent":
        consent_record(enrolment)
    if enrolment.pending_step == "background":
        background_record(enrolment, {text: "Simulated" for text, _ in enrolment.study.background_questions})
    if enrolment.pending_step == "display":
        display_record(enrolment, passed=True)


class _Reader:
    def __init__(self, study: Study, seat: Seat) -> None:
        self.study, self.seat = study, seat
        self.questions = {question["kind"]: question["choices"] for question in questions_for(study)}
        own = self._chance("reader", seat)
        # The study's first level counts as the most experienced.
        juniority = study.levels.index(seat.level) / max(1, len(study.levels) - 1)
        self.skill = own.gauss(1.75 - 0.9 * juniority, 0.15)
        self.trust = own.lognormvariate(math.log(0.22 + 0.2 * juniority), 0.25)
        self.log_seconds = own.gauss(2.3 + 0.35 * juniority, 0.18)

    def answer(self, read: Read) -> dict[str, Any]:
        screen = screen_of(self.study, read, "")
        case = read.study_case.case.key
        ease = self._chance("ease", case).gauss(0, 0.6)
        moment = self._chance("moment", self.seat, read.position)
        extras = len(screen["images"]) - 1 + len(screen["aids"]) * 0.6 + bool(screen["metadata"]) * 0.5
        seconds = moment.lognormvariate(self.log_seconds + 0.2 * extras - 0.2 * ease - (read.stage - 1), 0.35)
        if moment.random() < CANNOT_ASSESS:
            return {"milliseconds": math.ceil(seconds * 1000), "cannot_assess": True}

        belief = self._belief(read, screen, ease)
        diagnosis = max(belief, key=belief.__getitem__)
        positive = self.study.positive_classes or self.study.classes[:1]
        suspicion = sum(belief.get(code, 0) for code in positive)
        answer = {"milliseconds": math.ceil(seconds * 1000), "diagnosis": diagnosis}
        if "likelihood" in self.questions:
            answer["likelihood"] = round(100 * suspicion)
        for kind, share in (("confidence", belief[diagnosis]), ("management", math.sqrt(suspicion))):
            if choices := self.questions.get(kind):
                answer[kind] = choices[min(int(share * len(choices)), len(choices) - 1)][0]
        return answer

    def _belief(self, read: Read, screen: dict[str, Any], ease: float) -> dict[str, float]:
        case = read.study_case.case.key
        lure = self._chance("lure", case)
        # The same before and after the aid of a sequential read, and new in each session.
        impression = self._chance("impression", self.seat, case, read.period, read.kind)
        signal = (
            self.skill + ease + 0.35 * math.log2(len(screen["images"]) or 1) + 0.1 * bool(screen["metadata"])
        )
        signal += 0.35 * ("dermoscopic" in read.arm.modalities) - 0.25 * bool(read.arm.time_limit)
        weights = {}
        for code, name in self.study.class_names.items():
            evidence = (
                signal * (code == read.study_case.truth) + lure.gauss(0, 0.55) + impression.gauss(0, 0.85)
            )
            evidence += sum(self.trust * math.log(_advised(aid, name)) for aid in screen["aids"])
            weights[code] = math.exp(1.3 * evidence)
        return {code: weight / sum(weights.values()) for code, weight in weights.items()}

    def _chance(self, *about: object) -> Random:
        """The same study seed gives the same answers, in whatever order seats are simulated."""
        return Random("/".join(map(str, (self.study.seed, *about))))


def _advised(aid: dict[str, Any], diagnosis: str) -> float:
    if "top" in aid:
        return 0.7 if aid["top"] == diagnosis else 0.1
    shown = {bar["name"]: bar["probability"] for bar in aid["bars"]}
    return max(shown.get(diagnosis, 0), LEAST_BELIEVED)
