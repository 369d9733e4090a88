"""Reads a pasted list of people: from a spreadsheet, an e-mail's address line, or typed."""

import re

from django.core.exceptions import ValidationError
from django.core.validators import validate_email

from studyapp.common.errors import Refusal
from studyapp.reading.services.enrolment import Invitee

ADDRESS = re.compile(r"[^\s<>,;\"()]+@[^\s<>,;\"()]*")
SEPARATOR = re.compile(r"[\t,;<>]")
HEADINGS = {
    "name",
    "first name",
    "last name",
    "surname",
    "email",
    "e-mail",
    "email address",
    "level",
    "experience",
}
MAX_NAME = 200


def invitees_from(text: str, levels: list[str]) -> list[Invitee]:
    known = {level.casefold(): level for level in levels}
    invitees, problems = [], []
    for number, line in enumerate(text.splitlines(), start=1):
        for entry in _entries(line):
            try:
                invitees += _invitee(entry, known)
            except ValidationError as error:
                problems.append(f"Line {number}: {error.messages[0]}")
    if problems or not invitees:
        raise Refusal("No one was invited.", problems or ["The list is empty."])
    return invitees


def _entries(line: str) -> list[str]:
    """An address line holds several people, each ending with their address."""
    ends = [found.end() for found in ADDRESS.finditer(line)][:-1]
    return [line[start:end] for start, end in zip([0, *ends], [*ends, None], strict=True)]


def _invitee(entry: str, levels: dict[str, str]) -> list[Invitee]:
    found = ADDRESS.search(entry)
    before, after = (entry[: found.start()], entry[found.end() :]) if found else (entry, "")
    email = found.group().removeprefix("mailto:") if found else ""
    parts = [_parts(before), _parts(after)]
    words = parts[0] + parts[1]
    if not email and {word.casefold() for word in words} <= HEADINGS:
        return []
    if email:
        try:
            validate_email(email)
        except ValidationError:
            raise ValidationError(f"“{email}” is not an e-mail address.") from None
    level = next((levels[word.casefold()] for word in words if word.casefold() in levels), "")
    name = [word for word in words if word.casefold() != level.casefold()]
    # A misspelt level must not pass for part of a name: the reader would get a seat of another level.
    if levels and not level and len(words) > 1 and (parts[1] or not email):
        raise ValidationError(f"“{words[-1]}” is not one of the levels: {', '.join(levels.values())}.")
    if len(" ".join(name)) > MAX_NAME or not (name or email):
        raise ValidationError(f"Give an e-mail address, or a name of up to {MAX_NAME} letters.")
    return [Invitee(" ".join(name), email, level)]


def _parts(text: str) -> list[str]:
    return [word for part in SEPARATOR.split(text) if (word := " ".join(part.strip(' "').split()))]
