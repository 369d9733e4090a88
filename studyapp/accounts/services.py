import secrets
from datetime import timedelta

from django.contrib.auth.hashers import make_password
from django.db import models, transaction
from django.db.models import Q
from django.urls import reverse
from django.utils import timezone

from studyapp.accounts.anonymity import REASON, stand_ins_for, without_names
from studyapp.accounts.models import AuditEvent, Participant, User, token_hash

LINK_DAYS = 90
ACCOUNT_LINK_DAYS = 14


@transaction.atomic
def link_issue(
    *, person: User | Participant, destination: str = "", days: int = LINK_DAYS, keep_earlier: bool = False
) -> str:
    """Return the path of a new personal link, which normally replaces the person's earlier ones."""
    if not keep_earlier:
        links_revoke(person)
    token = secrets.token_urlsafe(24)
    person.invitations.create(
        token_hash=token_hash(token),
        destination=destination or reverse("admin:index"),
        expires_at=timezone.now() + timedelta(days=days),
    )
    return reverse("accounts:link", args=[token])


def links_revoke(person: User | Participant) -> None:
    person.invitations.filter(revoked_at=None).update(revoked_at=timezone.now())


def user_find(email: str) -> User | None:
    """By username or e-mail address, in any letter case."""
    found = User.objects.filter(Q(email__iexact=email) | Q(username__iexact=email))
    return found.filter(username=email).first() or found.first()


def user_create(*, email: str, can_create: bool = False) -> User:
    """An account with no password yet: its owner chooses one through `password_link_issue`."""
    return User.objects.create_user(email.lower(), email, is_staff=True, can_create=can_create)


@transaction.atomic
def password_link_issue(user: User, *, destination: str = "") -> str:
    """A link on which the person chooses a password. Any earlier password stops working."""
    user.set_unusable_password()
    user.save(update_fields=["password"])
    return link_issue(person=user, destination=destination, days=ACCOUNT_LINK_DAYS)


def first_administrator_link() -> str | None:
    """Until an administrator can sign in, a link on which to become one."""
    administrators = list(User.objects.filter(is_superuser=True, is_active=True))
    if any(user.has_usable_password() for user in administrators):
        return None
    if administrators:
        return password_link_issue(administrators[0])
    # Whoever last had this name must not get back in with their old password.
    afresh = {"is_superuser": True, "is_staff": True, "is_active": True, "password": make_password(None)}
    return password_link_issue(User.objects.update_or_create(username="admin", defaults=afresh)[0])


def participant_erase(participant: Participant, *, work: models.Model, pseudonym: str) -> None:
    audit_forget(work, participant.name, participant.email, stand_in=pseudonym)
    participant.name = participant.email = ""
    participant.save(update_fields=["name", "email"])


def audit_record(subject: models.Model, actor: User | None, text: str) -> None:
    AuditEvent.objects.create(subject=_subject_key(subject), actor=actor, text=text)


def audit_trail(subject: models.Model) -> models.QuerySet[AuditEvent]:
    return AuditEvent.objects.filter(subject=_subject_key(subject)).select_related("actor")


def audit_forget(subject: models.Model, name: str, email: str, *, stand_in: str) -> None:
    """The one change ever made to the trail. Later, nothing would be left to recognise the name by."""
    stand_ins = stand_ins_for([(name, email, stand_in)])
    for event in audit_trail(subject).filter(text__contains=REASON):
        AuditEvent.objects.filter(pk=event.pk).update(text=without_names(event.text, stand_ins))


def _subject_key(subject: models.Model) -> str:
    return f"{subject._meta.label_lower}:{subject.pk}"
