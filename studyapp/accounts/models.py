import hashlib
import secrets
from typing import Self

from django.contrib.auth.models import AbstractUser
from django.db import models
from django.db.models import Q
from django.utils import timezone


class User(AbstractUser):
    """Someone who signs in to the admin. Their role in each study is a `studies.Membership`."""

    can_create = models.BooleanField(
        "may start work", default=False, help_text="May import data sets, add models and design studies."
    )

    class Meta:
        verbose_name = "person"
        verbose_name_plural = "people"

    @property
    def is_creator(self) -> bool:
        return self.can_create or self.is_superuser


def opaque_key() -> str:
    return secrets.token_hex(12)


class Participant(models.Model):
    """The one row that says who a reader is. A reader has no account, so a reader's link opens nothing else."""

    key = models.CharField(max_length=24, unique=True, default=opaque_key)
    name = models.CharField(max_length=200, blank=True)
    email = models.EmailField(blank=True)

    def __str__(self) -> str:
        return self.name or self.email


def token_hash(token: str) -> str:
    return hashlib.sha256(token.encode()).hexdigest()


def link_is_valid(path: str = "") -> Q:
    """`path` leads to the invitation from another model, as in "participant__invitations__"."""
    return Q(**{f"{path}revoked_at": None, f"{path}expires_at__gt": timezone.now()})


class InvitationQuerySet(models.QuerySet["Invitation"]):
    def valid(self) -> Self:
        return self.filter(link_is_valid())

    def opened_by(self, token: str) -> Self:
        return self.valid().filter(token_hash=token_hash(token))


class Invitation(models.Model):
    """A personal link. Only its hash is stored, so it is shown once."""

    token_hash = models.CharField(max_length=64, unique=True)
    user = models.ForeignKey(User, models.CASCADE, null=True, related_name="invitations")
    participant = models.ForeignKey(Participant, models.CASCADE, null=True, related_name="invitations")
    destination = models.CharField(max_length=200)
    created_at = models.DateTimeField(auto_now_add=True)
    expires_at = models.DateTimeField()
    revoked_at = models.DateTimeField(null=True)

    objects = InvitationQuerySet.as_manager()

    class Meta:
        constraints = [
            models.CheckConstraint(
                condition=Q(user__isnull=True) ^ Q(participant__isnull=True), name="link_for_one_person"
            )
        ]

    def __str__(self) -> str:
        return f"Link {self.pk}"


class AuditEvent(models.Model):
    """One line of the audit trail. Readers appear in it by pseudonym only."""

    subject = models.CharField(max_length=60, db_index=True)
    actor = models.ForeignKey(User, models.PROTECT, null=True)
    text = models.TextField()
    at = models.DateTimeField(auto_now_add=True)

    class Meta:
        ordering = ["-id"]

    def __str__(self) -> str:
        return self.text
