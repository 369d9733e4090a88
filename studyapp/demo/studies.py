"""The demo's two studies, and the people who have a role in them."""

import secrets

from django.db import transaction

from studyapp.accounts.models import User
from studyapp.cases.models import Dataset
from studyapp.demo.data import Sample
from studyapp.demo.readers import simulated_reader_read, simulated_readers_enrol
from studyapp.reading.models import Enrolment
from studyapp.reading.queue import standing_of
from studyapp.reading.services.enrolment import free_seats, reader_enrol, reader_replace
from studyapp.studies.models import Membership, Study
from studyapp.studies.presets import QUESTIONS
from studyapp.studies.services.create import study_create
from studyapp.studies.services.design import cases_sample, questions_set, study_update
from studyapp.studies.services.lifecycle import study_close, study_launch
from studyapp.studies.services.team import member_add

SEED = 1
OPEN_PER_CLASS = 4
MALIGNANT_WORDS = ("melanoma", "carcinoma", "malignant")
STATISTICIAN = "statistician"


def demo_user(role: str, *, can_create: bool = False) -> User:
    """Nobody knows the password: the link that the demo prints is the way in."""
    return User.objects.filter(username=role).first() or User.objects.create_user(
        role, password=secrets.token_urlsafe(), is_staff=True, can_create=can_create
    )


@transaction.atomic
def finished_study(dataset: Dataset, sample: Sample, coordinator: User) -> Study:
    has_two_views = len(dataset.modalities) > 1
    name = f"{'Seven-arm' if has_two_views else 'Two-arm'} study with simulated readers ({dataset})"
    if found := dataset.studies.filter(name=name).first():
        return found
    study = _draft(name, dataset, "seven-arm" if has_two_views else "two-arm", sample, coordinator)
    malignant = [
        code
        for code, label in study.class_names.items()
        if any(word in label.lower() for word in MALIGNANT_WORDS)
    ]
    if 0 < len(malignant) < len(study.classes):
        study_update(study, positive_classes=malignant)
        questions = [{"kind": kind, **QUESTIONS[kind]} for kind in ("diagnosis", "confidence", "likelihood")]
        questions_set(study, questions=questions, classes=study.classes)
    study_launch(study, user=coordinator)
    for reader in simulated_readers_enrol(free_seats(study)):
        simulated_reader_read(reader)
    study_close(study, user=coordinator)
    return study


@transaction.atomic
def open_study(dataset: Dataset, sample: Sample, coordinator: User) -> Study:
    """Under way, with a few simulated readers at different stages."""
    name = f"Open study to read yourself ({dataset})"
    latest = dataset.studies.filter(name=name).first()
    if latest and latest.state == Study.State.OPEN:
        return latest
    short = Sample(sample.classes, min(OPEN_PER_CLASS, sample.per_class))
    study = _draft(name, dataset, "two-arm", short, coordinator)
    study_launch(study, user=coordinator)
    for reader, limit in zip(simulated_readers_enrol(free_seats(study)[1:4]), (None, 7, 3), strict=True):
        simulated_reader_read(reader, limit=limit)
    return study


@transaction.atomic
def visitor_enrolment(study: Study, coordinator: User) -> Enrolment:
    """The first seat is the visitor's. Someone who has read to the end gets to start again."""
    seat = study.seats.all()[0]
    if holder := seat.enrolments.filter(status=Enrolment.Status.ACTIVE).first():
        if standing_of(holder).status != "finished":
            return holder
        reader_replace(holder, reason="The demo was started again.", user=coordinator)
    return reader_enrol(seat, name="Demo reader", user=coordinator)


def _draft(name: str, dataset: Dataset, template: str, sample: Sample, coordinator: User) -> Study:
    study = study_create(name=name, dataset=dataset, template=template, user=coordinator)
    study_update(study, seed=SEED, public_title="DermStudy demo")
    cases_sample(study, classes=sample.classes, per_class=sample.per_class)
    statistician = demo_user(STATISTICIAN)
    member_add(study, email=statistician.username, role=Membership.Role.STATISTICIAN, user=coordinator)
    return study
