"""Reads a pasted list of people: from a spreadsheet, an e-mail's address line, or typed."""

import difflib
import re
import unicodedata
from itertools import dropwhile, takewhile

from django.core.exceptions import ValidationError
from django.core.validators import validate_email

from studyapp.cases.tables import key
from studyapp.common.errors import Refusal
from studyapp.reading.services.enrolment import Invitee

ADDRESS = re.compile(r"[^\s<>,;|\"“”()]+@[^\s<>,;|\"“”()]*")
MAIL_LINK = re.compile(r"(?<=\w)\s*<mailto:[^>]*>|mailto:")  # Outlook repeats an address as a link.
SEPARATOR = re.compile(r"[\t,;|<>()]| [-–] ")
LIST_MARK = re.compile(r"^\s*(\d+\s*[\t,;|]|(\d+[.)]|[-–•*])\s)")  # A row's number, or a bullet.
HEADING = re.compile(r"(full|first|last|sur)?name|(e?mail)(address)?|(experience)?level|experience")
TAKEN = "@"  # Stands where the address or the level was.
MAX_NAME = 200


def invitees_from(text: str, levels: list[str]) -> list[Invitee]:
    lines = unicodedata.normalize("NFC", text).replace("\N{BYTE ORDER MARK}", "").splitlines()
    first = _title_length(lines, levels)
    invitees, problems = [], []
    for number, line in enumerate(lines[first:], start=first + 1):
        for entry in [] if _is_header(line) else _entries(line):
            try:
                invitees += _invitee(entry, levels)
            except ValidationError as error:
                problems.append(f"Line {number}: {error.messages[0]}")
    if problems or not invitees:
        raise Refusal("No one was invited.", problems or ["The list is empty."])
    return invitees


def _is_header(line: str) -> bool:
    return "@" not in line and any(HEADING.fullmatch(key(part)) for part in _parts(line))


def _title_length(lines: list[str], levels: list[str]) -> int:
    """Whatever stands above the first row of headings, unless it holds an address or a level."""
    header = next((index for index, line in enumerate(lines) if _is_header(line)), 0)
    return 0 if any("@" in line or _without_level(line, levels)[0] for line in lines[:header]) else header


def _entries(line: str) -> list[str]:
    """An address line holds several people, each ending with their address."""
    line = MAIL_LINK.sub("", LIST_MARK.sub("", line))
    ends = [found.end() for found in ADDRESS.finditer(line)][:-1]
    return [line[start:end] for start, end in zip([0, *ends], [*ends, None], strict=True)]


def _invitee(entry: str, levels: list[str]) -> list[Invitee]:
    if entry.count('"') % 2:
        raise ValidationError("A quotation mark has no partner. Does a cell hold a line break?")
    found = ADDRESS.search(entry)
    email = found.group().strip("'").rstrip(".") if found else ""
    if email:
        try:
            validate_email(email)
        except ValidationError:
            raise ValidationError(f"“{email}” is not an e-mail address.") from None
    level, rest = _without_level(
        re.sub(f"<{ADDRESS.pattern}>|{ADDRESS.pattern}", f"\t{TAKEN}\t", entry), levels
    )
    parts = _parts(rest)
    words = [part for part in parts if part != TAKEN]
    if not (email or level or any(map(str.isalnum, entry))):
        return []
    if levels and not level and words:
        # A misspelt level must not pass for part of a name: the reader would get a seat of another level.
        stands_last = len(words) > 1 and parts[-1] != TAKEN
        if slip := words[-1] if stands_last else next((w for w in words if _hints_at(levels, w)), ""):
            raise ValidationError(
                f"“{slip}” is not one of the levels: {', '.join(levels)}."
                if len(parts) > 1
                else f"Put a comma between the name and the level, which is one of: {', '.join(levels)}."
            )
    # What stands further off, past the address or the level, is another column, such as their hospital.
    name = " ".join(takewhile(TAKEN.__ne__, dropwhile(TAKEN.__eq__, parts)))
    if len(name) > MAX_NAME or not (name or email):
        raise ValidationError(f"Give an e-mail address, or a name of up to {MAX_NAME} letters.")
    return [Invitee(name, email, level)]


def _without_level(entry: str, levels: list[str]) -> tuple[str, str]:
    """It is sought before the line is cut up, since a level such as "<5 years" may hold a separator."""
    edge = r"[\t,;|()]| [-–] "
    for level in sorted(levels, key=len, reverse=True):
        spelling = r"\s+".join(map(re.escape, level.split()))
        rest, count = re.subn(
            rf"(?:^|{edge})[\s\"“]*{spelling}[\s\"”.]*?(?:$|{edge})", f"\t{TAKEN}\t", entry, flags=re.I
        )
        if count:
            return level, rest
    return "", entry


def _hints_at(levels: list[str], text: str) -> bool:
    known = [level.casefold() for level in levels]
    text = text.casefold()
    return text.endswith(tuple(f" {level}" for level in known)) or bool(
        difflib.get_close_matches(text, known, cutoff=0.8)
    )


def _parts(text: str) -> list[str]:
    parts = (" ".join(part.split()).strip(' "“”') for part in SEPARATOR.split(text))
    return [part for part in parts if part]
