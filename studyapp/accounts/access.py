"""How a personal link stands in for signing in."""

from django.db.models import QuerySet
from django.http import HttpRequest

from studyapp.accounts.models import link_is_valid, token_hash

LINK_COOKIE = "dermstudy_link"


def held_by_link(rows: QuerySet, request: HttpRequest, key: str) -> QuerySet:
    """Of rows with a `participant`, the one with this key, if the request carries that person's valid link."""
    bearer = request.headers.get("Authorization", "")
    token = bearer[7:] if bearer.startswith("Bearer ") else request.COOKIES.get(LINK_COOKIE, "")
    # A join costs half of what a subquery does, and this runs for every answer and image.
    return rows.filter(
        link_is_valid("participant__invitations__"),
        participant__key=key,
        participant__invitations__token_hash=token_hash(token),
    )
