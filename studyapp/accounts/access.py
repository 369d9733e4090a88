"""How a personal link stands in for signing in."""

from django.db.models import Exists, OuterRef, QuerySet
from django.http import HttpRequest

from studyapp.accounts.models import Invitation

LINK_COOKIE = "dermstudy_link"


def held_by_link(rows: QuerySet, request: HttpRequest, key: str) -> QuerySet:
    """Of rows with a `participant`, the one with this key, if the request carries that person's valid link."""
    bearer = request.headers.get("Authorization", "")
    token = bearer[7:] if bearer.startswith("Bearer ") else request.COOKIES.get(LINK_COOKIE, "")
    link = Invitation.objects.opened_by(token).filter(participant=OuterRef("participant"))
    return rows.filter(Exists(link), participant__key=key)
