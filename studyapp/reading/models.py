from django.db import models
from django.db.models import Q
from django.urls import reverse

from studyapp.accounts.models import Participant
from studyapp.studies.models import Read, Seat, Study


class Enrolment(models.Model):
    """One person's time in a seat, under a pseudonym."""

    class Status(models.TextChoices):
        ACTIVE = "active"
        DECLINED = "declined"
        WITHDREW = "withdrew"
        REPLACED = "replaced"

    study = models.ForeignKey(Study, models.PROTECT, related_name="enrolments")
    seat = models.ForeignKey(Seat, models.PROTECT, related_name="enrolments")
    participant = models.OneToOneField(Participant, models.PROTECT, related_name="enrolment")
    pseudonym = models.CharField(max_length=10)
    status = models.CharField(max_length=10, choices=Status, default=Status.ACTIVE)
    is_simulated = models.BooleanField(default=False)
    invited_at = models.DateTimeField(auto_now_add=True)
    emailed_at = models.DateTimeField(null=True)

    consented_at = models.DateTimeField(null=True)
    background = models.JSONField(null=True)
    display_passed = models.BooleanField(null=True)

    # Of the last answer, and written with it: finding the next read never scans the queue.
    position = models.PositiveIntegerField(default=0)
    period = models.PositiveSmallIntegerField(default=1)
    last_answer_at = models.DateTimeField(null=True)
    quick_answers = models.PositiveIntegerField(default=0)

    class Meta:
        ordering = ["id"]
        constraints = [
            models.UniqueConstraint(
                fields=["seat"], condition=Q(status="active"), name="one_reader_per_seat"
            ),
            models.UniqueConstraint(fields=["study", "pseudonym"], name="one_reader_per_pseudonym"),
        ]

    def __str__(self) -> str:
        return self.pseudonym

    def get_absolute_url(self) -> str:
        return reverse("reading:home", args=[self.participant.key])

    @property
    def has_left(self) -> bool:
        return self.status != self.Status.ACTIVE

    @property
    def pending_step(self) -> str | None:
        """What the reader must still do before any case is sent."""
        if self.study.consent_text and not self.consented_at:
            return "consent"
        if self.study.background_questions and self.background is None:
            return "background"
        if self.study.display_check and self.display_passed is None:
            return "display"
        return None


class Showing(models.Model):
    """When a read with a viewing limit began. Reloading cannot move it."""

    enrolment = models.ForeignKey(Enrolment, models.CASCADE, related_name="showings", db_index=False)
    read = models.ForeignKey(Read, models.PROTECT, related_name="+")
    started_at = models.DateTimeField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["enrolment", "read"], name="one_showing_per_read")]

    def __str__(self) -> str:
        return f"{self.enrolment}: {self.read}"


class Answer(models.Model):
    """Never updated. What is learned about it later is a flag."""

    # Chosen by the browser, so that sending an answer again is recognised.
    client_id = models.UUIDField()
    enrolment = models.ForeignKey(Enrolment, models.PROTECT, related_name="answers", db_index=False)
    read = models.ForeignKey(Read, models.PROTECT, related_name="answers")
    cannot_assess = models.BooleanField()
    diagnosis = models.CharField(max_length=200, blank=True)
    confidence = models.PositiveSmallIntegerField(null=True)  # From 1, the lowest choice.
    likelihood = models.PositiveSmallIntegerField(null=True)
    management = models.CharField(max_length=200, blank=True)
    comment = models.TextField(blank=True)
    milliseconds = models.PositiveIntegerField()
    received_at = models.DateTimeField()
    is_late = models.BooleanField(default=False)  # It arrived after closing.

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["enrolment", "read"], name="one_answer_per_read"),
            models.UniqueConstraint(fields=["enrolment", "client_id"], name="one_answer_per_id"),
            models.CheckConstraint(
                condition=Q(cannot_assess=True) ^ ~Q(diagnosis=""), name="diagnosis_or_cannot"
            ),
            models.CheckConstraint(condition=Q(likelihood__lte=100), name="likelihood_up_to_100"),
            models.CheckConstraint(condition=Q(milliseconds__gt=0), name="answer_takes_time"),
        ]

    def __str__(self) -> str:
        return f"{self.enrolment}: {self.read}"

    @property
    def seconds(self) -> float:
        return self.milliseconds / 1000

    @property
    def is_quick(self) -> bool:
        """Too quick to have looked. Keeping a first answer at a second look may well be."""
        return self.seconds < 1 and self.read.stage == 1 and self.read.kind != Read.Kind.PRACTICE


class Flag(models.Model):
    class Kind(models.TextChoices):
        SLIP = "slip"
        UNSEEN = "unseen"  # Its viewing limit ran out before the images arrived.
        EXCLUDED = "excluded"

    answer = models.ForeignKey(Answer, models.CASCADE, related_name="flags", db_index=False)
    kind = models.CharField(max_length=8, choices=Kind)
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["answer", "kind"], name="one_flag_per_kind")]

    def __str__(self) -> str:
        return self.kind
