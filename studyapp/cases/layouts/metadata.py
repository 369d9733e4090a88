"""Which of a table's other columns are fit to show readers."""

import re
import statistics
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from studyapp.cases.layouts.plan import PlannedCase, Value
from studyapp.cases.sources import is_image_name
from studyapp.cases.tables import Table, is_missing, is_spreadsheet_error, key
from studyapp.cases.vocabulary import code_for, diagnosis_name, readable

# What a clinician knows before the diagnosis, under one code whatever the table calls it.
STANDARD = {
    "age": ("Age", ["age_approx", "age_years", "age (years)", "patient_age"]),
    "sex": ("Sex", ["gender"]),
    "site": (
        "Site",
        [
            *("localization", "localisation", "location", "region", "body_site", "anatomical_site"),
            *("anatomic_site", "anatom_site_general", "anatom_site_general_challenge", "biopsy_site"),
        ],
    ),
    "skin_type": (
        "Fitzpatrick skin type",
        ["skin_type", "fitzpatrick", "fitspatrick", "fitzpatrick_scale", "phototype", "fst"],
    ),
    "skin_tone": ("Skin tone (0 darkest, 5 lightest)", []),
}
STANDARD_CODES = {
    key(word): code for code, (name, words) in STANDARD.items() for word in [code, name, *words]
}
# Only MILK10k's own heading is known to be on that scale.
STANDARD_CODES |= {key("skin_tone_class"): STANDARD_CODES.pop(key("skin_tone"))}
SEXES = dict.fromkeys(["female", "f", "w", "woman"], "female") | dict.fromkeys(["male", "m", "man"], "male")
YEARS = re.compile(r"(\d{1,3}) ?(y|yo|yrs?|years?)( old)?\.?", re.IGNORECASE)
ANSWERS = {"true": "yes", "false": "no"}

TELLING_HEADING = re.compile(
    r"diagnos|\bdx|histo(?!ry)|patholog|biops|excis|confirm|malignan|benign|melanocytic|breslow|clark|"
    r"thick|invasi|mitot|\bstage|\bgrade|\bmargin|treat|manage|outcome|result|follow|referr|\bicd|snomed|"
    r"label|class|target|truth|categor|partition|subtype|predict|\bprob\b|probabilit|score|monet|"
    r"\bid\b|\bno\b|number|name|file|path\b|\burl|hash|\bmrn\b|birth|\bdob\b|address|mail|phone|date|"
    r"\bnotes?\b|comment|remark|report|split|\bfold\b|dataset|source|attribution|copyright|licen[cs]e|"
    r"image|dermoscop|pixel|acquisition"
)
ENOUGH_TO_TELL = 10  # cases, below which any column may follow the diagnosis by chance
EXCEPTIONS = 0.05  # the share of cases that may break a rule which still gives the diagnosis away
TELLING_GAP = 0.65  # between two diagnoses, in the share of cases for which a column is filled in


def cell_value(table: Table, cell: str) -> Value | None:
    if is_missing(cell) or is_spreadsheet_error(cell) or cell.casefold() in ("unknown", "unk"):
        return None
    if not cell.endswith("%") and not re.match(r"0\d", cell) and re.match(r"[-+−.,]?\d", cell):
        try:
            number = table.number(cell)
        except ValueError:
            return cell
        return int(number) if number is not None and number.is_integer() else number
    return cell


@dataclass(frozen=True)
class Field:
    code: str
    name: str
    is_offered: bool  # a standard field that readers may not see is still kept, for subgroup analyses


def choose_metadata(
    cases: list[PlannedCase], class_names: dict[str, str], roles: dict[str, str]
) -> dict[str, Field]:
    """By heading, the columns that become a case's metadata. The rest are withheld."""
    stated = {key(heading): role for heading, role in roles.items()}
    found = dict.fromkeys(heading for case in cases for heading in case.fields)
    headings = [heading for heading in found if stated.get(key(heading)) != "withheld"]
    standard = {STANDARD_CODES[key(h)]: h for h in reversed(headings) if key(h) in STANDARD_CODES}
    standard = {code: h for code, h in standard.items() if stated.get(key(h), "other") not in STANDARD}
    standard |= {stated[key(h)]: h for h in headings if stated.get(key(h)) in STANDARD}
    chosen = {
        standard[code]: Field(code, name, is_offered=not _gaps_tell(standard[code], cases))
        for code, (name, _) in STANDARD.items()
        if code in standard
    }
    for heading in headings:
        code = code_for(heading)
        is_taken = code in (field.code for field in chosen.values())
        if heading not in chosen and not is_taken and not _gives_away(heading, cases, class_names):
            chosen[heading] = Field(code, readable(heading), is_offered=True)
    return chosen


def tidy(code: str, value: Value) -> Value:
    if not isinstance(value, str):
        return value
    if code == "age" and (years := YEARS.fullmatch(value)):
        return int(years[1])
    if code == "sex":
        return SEXES.get(key(value), value.lower())
    if code == "site":
        return value.replace("_", " ").lower()
    return ANSWERS.get(value.casefold(), value)


def _gives_away(heading: str, cases: list[PlannedCase], class_names: dict[str, str]) -> bool:
    words = re.sub(r"(?<=[a-z])(?=[A-Z])|[_.]", " ", heading).casefold()
    classes = {key(word) for pair in class_names.items() for word in pair}
    if TELLING_HEADING.search(words) or key(heading) in classes or diagnosis_name(heading):
        return True
    if any(len({entry.fields.get(heading) for entry in case.entries} - {None}) > 1 for case in cases):
        return True  # it describes an image, not the lesion
    values = [case.fields.get(heading) for case in cases]
    texts = {value for value in values if isinstance(value, str)}
    return (
        any(_names_a_diagnosis(text, classes) or is_image_name(text) for text in texts)
        or _is_an_id(values)
        or _gaps_tell(heading, cases)
        or _follows_the_truth(values, [case.truth for case in cases])
    )


def _names_a_diagnosis(text: str, classes: set[str]) -> bool:
    words = re.findall(r"[^\W\d_]+", text)
    phrases = {" ".join(words[at : at + length]) for at in range(len(words)) for length in (1, 2, 3)}
    # "mm" is a unit far more often than a melanoma, and "other" says nothing.
    telling = (phrase for phrase in phrases if len(phrase) > 2 and phrase.casefold() != "other")
    return key(text) in classes - {"0", "1"} or any(key(p) in classes or diagnosis_name(p) for p in telling)


def _is_an_id(values: list[Value | None]) -> bool:
    all_differ = len(values) >= ENOUGH_TO_TELL and len(set(values)) == len(values)
    return all_differ and all(re.fullmatch(r"[\w/-]*\d[\w/-]*", str(value)) for value in values)


def _follows_the_truth(values: list[Value | None], truths: list[str]) -> bool:
    """Whether it is nearly a finer diagnosis or a coarser one, with its blanks or without them."""
    every = list(zip(values, truths, strict=True))
    filled = [(value, truth) for value, truth in every if value is not None]
    return any(_decides(pairs) or _decides([pair[::-1] for pair in pairs]) for pairs in (every, filled))


def _decides(pairs: Sequence[tuple[Value | None, ...]]) -> bool:
    """Whether the first of a pair nearly always tells the second."""
    seen: dict[Value | None, Counter] = defaultdict(Counter)
    for clue, answer in pairs:
        seen[clue][answer] += 1
    if len(seen) < 2 or len({answer for _, answer in pairs}) < 2 or len(pairs) - len(seen) < ENOUGH_TO_TELL:
        return False
    repeated = [answers for answers in seen.values() if answers.total() > 1]
    overall = Counter(answer for clue, answer in pairs if seen[clue].total() > 1)
    wrong = overall.total() - sum(max(answers.values()) for answers in repeated)
    # Where nearly all cases have one diagnosis, guessing is nearly always right without any clue.
    wrong_without = overall.total() - max(overall.values())
    return wrong <= min(EXCEPTIONS * overall.total(), wrong_without / 2)


def _gaps_tell(heading: str, cases: list[PlannedCase]) -> bool:
    """Whether a blank hints at the diagnosis, as where only biopsied lesions were measured."""
    filled = defaultdict(list)
    for case in cases:
        filled[case.truth].append(heading in case.fields)
    shares = [statistics.fmean(flags) for flags in filled.values() if len(flags) >= ENOUGH_TO_TELL]
    return bool(shares) and max(shares) - min(shares) > TELLING_GAP
