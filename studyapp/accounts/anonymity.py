"""Takes people's names out of reasons, which are typed by hand and may well say who fell ill."""

import re
from collections.abc import Iterable

REASON = " Reason: "


def stand_ins_for(people: Iterable[tuple[str, str, str]]) -> dict[str, str]:
    """From each (name, e-mail address, stand-in): what replaces each word that could name them."""
    return {
        word: stand_in
        for name, email, stand_in in people
        for word in [email, name.strip(), *name.split()]
        if len(word) > 2
    }


def without_names(text: str, stand_ins: dict[str, str]) -> str:
    event, separator, reason = text.partition(REASON)
    if stand_ins:
        names = "|".join(map(re.escape, sorted(stand_ins, key=len, reverse=True)))
        reason = re.sub(rf"(?<!\w)(?:{names})(?!\w)", lambda match: f"[{stand_ins[match[0]]}]", reason)
    return event + separator + reason
