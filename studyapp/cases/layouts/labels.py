"""From diagnoses as typed to a data set's classes."""

import difflib
import re
from collections import Counter

from studyapp.cases.layouts.plan import Plan
from studyapp.cases.tables import is_missing, is_spreadsheet_error
from studyapp.cases.vocabulary import diagnosis_name, readable

NOT_A_DIAGNOSIS = {"?", "unknown", "unk", "none", "tbd", "pending"}
ADVICE = "If it is meant, list all the diagnoses (on the command line, --diagnoses)."


def name_for(label: str) -> str:
    """Abbreviations are spelt out; full words keep the user's spelling."""
    is_abbreviation = len(label) < 5 or label.casefold() == "akiec"
    return (is_abbreviation and diagnosis_name(label)) or readable(label)


def settle_labels(plan: Plan) -> list[dict[str, str]]:
    """Replace each entry's label by its class's code (empty if it is refused), and return the classes."""
    typed = Counter(entry.label for entry in plan.entries)
    usable = [label for label, _ in typed.most_common() if is_diagnosis(label)]
    codes: dict[str, str] = {}
    if plan.class_names:
        codes = {meaning(word): code for code, name in plan.class_names.items() for word in (name, code)}
    else:
        for label in usable:
            codes.setdefault(meaning(label), label)
    code_of = {label: codes.get(meaning(label), "") for label in typed}
    counts = Counter(code for code, _ in {(code_of[e.label], e.case) for e in plan.entries} if code)
    slips = _slips(counts) if plan.labels_are_typed and not plan.class_names else {}

    for entry in plan.entries:
        label, code = entry.label, code_of[entry.label]
        entry.label = "" if code in slips else code
        if code in slips:
            plan.problems.append(f'{entry.label_where}: the diagnosis "{label}" {slips[code]}. {ADVICE}')
        elif not code and is_diagnosis(label):
            known = ", ".join(plan.class_names)
            plan.problems.append(f'{entry.label_where}: the diagnosis "{label}" is not one of {known}.')
        elif not code and entry.label_where:
            shown = f' ("{label}")' if label else ""
            plan.problems.append(f"{entry.label_where}: there is no diagnosis{shown}.")
    names = plan.class_names or {code: name_for(code) for code in sorted(counts, key=str.casefold)}
    return [{"code": code, "name": name} for code, name in names.items() if code in counts]


def is_diagnosis(label: str) -> bool:
    return not (is_missing(label) or is_spreadsheet_error(label) or label.casefold() in NOT_A_DIAGNOSIS)


def meaning(label: str) -> str:
    """The same for "BCC", "Basal cell carcinoma" and "basal-cell_carcinoma"."""
    return re.sub(r"(?<=\w)[\s_-]+(?=\w)", " ", (diagnosis_name(label) or label).casefold())


def _slips(counts: Counter[str]) -> dict[str, str]:
    """With no list of diagnoses to go by, the labels that look like mistakes, and why."""
    unfamiliar = [label for label in counts if not diagnosis_name(label)]
    lone = [label for label in unfamiliar if counts[label] == 1]
    # Many rare diagnoses are a long tail, not slips.
    few = len(lone) <= min(3, counts.total() / 3)
    slips = dict.fromkeys(lone if few else [], "is unfamiliar, and no other case has it")
    for label in unfamiliar:
        commoner = {other.casefold(): other for other in counts if counts[other] >= 5 * counts[label]}
        for near in difflib.get_close_matches(label.casefold(), commoner, n=1, cutoff=0.87):
            slips[label] = f'looks like a slip for "{commoner[near]}"'
    return slips
