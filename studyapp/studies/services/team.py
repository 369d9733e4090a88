from django.db import transaction

from studyapp.accounts.models import User
from studyapp.accounts.services import audit_record, password_link_issue, user_create, user_find
from studyapp.common.errors import Refusal
from studyapp.studies.models import Membership, Study


@transaction.atomic
def member_add(study: Study, *, email: str, role: str, user: User | None) -> str | None:
    """Return a link for a new account. An existing one gets none: a link would open its other studies."""
    member, path = user_find(email), None
    if member is None:
        member = user_create(email=email)
        path = password_link_issue(member, destination=study.get_absolute_url())
    had_coordinator = _has_coordinator(study)
    study.memberships.update_or_create(user=member, defaults={"role": role})
    if had_coordinator and not _has_coordinator(study):
        raise Refusal("A study needs a coordinator.")
    if role == Membership.Role.COORDINATOR:
        study.dataset.people.add(member)
        User.objects.filter(pk=member.pk).update(can_create=True)
    audit_record(study, user, f"Made {member} a {role}.")
    return path


@transaction.atomic
def member_remove(membership: Membership, *, user: User | None) -> None:
    membership.delete()
    if membership.role == Membership.Role.COORDINATOR and not _has_coordinator(membership.study):
        raise Refusal("A study needs a coordinator.")
    audit_record(membership.study, user, f"Removed {membership.user} from the team.")


def _has_coordinator(study: Study) -> bool:
    return study.memberships.filter(role=Membership.Role.COORDINATOR).exists()
