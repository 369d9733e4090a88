"""Annotators, their stored orders, and what they said."""

from django.db import models
from django.db.models import Q
from django.urls import reverse

from annotation.models.audits import MAX_TERM, Audit, Item, Term
from studyapp.accounts.models import Participant


class Annotator(models.Model):
    """One person's part in an audit, under a pseudonym."""

    audit = models.ForeignKey(Audit, models.CASCADE, related_name="annotators", db_index=False)
    participant = models.OneToOneField(Participant, models.PROTECT, related_name="annotator")
    pseudonym = models.CharField(max_length=10)
    has_left = models.BooleanField(default=False)  # Their labels stay, out of the default analysis.
    is_simulated = models.BooleanField(default=False)
    emailed_at = models.DateTimeField(null=True)
    # Of the last label, and written with it.
    position = models.PositiveIntegerField(default=0)
    last_label_at = models.DateTimeField(null=True)

    class Meta:
        ordering = ["id"]
        constraints = [
            models.UniqueConstraint(fields=["audit", "pseudonym"], name="one_annotator_per_pseudonym")
        ]

    def __str__(self) -> str:
        return self.pseudonym

    def get_absolute_url(self) -> str:
        return reverse("annotation:home", args=[self.participant.key])


class Turn(models.Model):
    """One row of an annotator's stored order."""

    annotator = models.ForeignKey(Annotator, models.CASCADE, related_name="turns", db_index=False)
    position = models.PositiveIntegerField()
    item = models.ForeignKey(Item, models.CASCADE, related_name="turns")
    malignant_side = models.CharField(max_length=1)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["annotator", "position"], name="one_turn_per_position"),
            models.UniqueConstraint(fields=["annotator", "item"], name="one_turn_per_item"),
            models.CheckConstraint(condition=Q(malignant_side__in=["A", "B"]), name="side_a_or_b"),
        ]

    def __str__(self) -> str:
        return f"{self.annotator}, position {self.position}"

    def member_on(self, side: str) -> str:
        return self.item.control_member or ("malignant" if side == self.malignant_side else "benign")


class Label(models.Model):
    """What was said of one pair, as it was shown: in A and B. Only its flag changes afterwards."""

    class Verdict(models.TextChoices):
        A = "A"
        B = "B"
        NEITHER = "neither"
        ARTEFACT = "artefact"
        CANNOT_ASSESS = "cannot_assess"

    client_id = models.UUIDField()  # Chosen by the browser, so that sending a label again is recognised.
    annotator = models.ForeignKey(Annotator, models.PROTECT, related_name="labels", db_index=False)
    turn = models.OneToOneField(Turn, models.PROTECT, related_name="label")
    verdict = models.CharField(max_length=13, choices=Verdict)
    comment = models.TextField(blank=True)
    milliseconds = models.PositiveIntegerField()
    received_at = models.DateTimeField()
    is_late = models.BooleanField(default=False)  # It arrived after closing.
    is_slip = models.BooleanField(default=False)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["annotator", "client_id"], name="one_label_per_id"),
            models.CheckConstraint(condition=Q(milliseconds__gt=0), name="label_takes_time"),
            models.CheckConstraint(
                condition=Q(verdict__in=["A", "B", "neither", "artefact", "cannot_assess"]),
                name="known_verdict",
            ),
        ]

    def __str__(self) -> str:
        return f"{self.turn}: {self.verdict}"


class Mark(models.Model):
    class Direction(models.TextChoices):
        A_ONLY = "a_only", "A only"
        A_MORE = "a_more", "More in A"
        DIFFERENT = "different", "Different"
        B_MORE = "b_more", "More in B"
        B_ONLY = "b_only", "B only"

    label = models.ForeignKey(Label, models.CASCADE, related_name="marks", db_index=False)
    term = models.ForeignKey(Term, models.PROTECT, related_name="marks")
    words = models.CharField(max_length=MAX_TERM)  # As chosen or typed.
    direction = models.CharField(max_length=9, choices=Direction)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["label", "term", "direction"], name="one_mark_per_direction"),
            models.CheckConstraint(
                condition=Q(direction__in=["a_only", "a_more", "different", "b_more", "b_only"]),
                name="known_direction",
            ),
        ]

    def __str__(self) -> str:
        return f"{self.words}: {self.get_direction_display()}"
