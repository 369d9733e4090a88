"""A study's answers as one long table: what every analysis and export starts from."""

from collections import defaultdict
from typing import TYPE_CHECKING, Any

from studyapp.cases.models import Prediction
from studyapp.reading.models import Answer, Enrolment, Flag
from studyapp.reading.monitoring import enrolments_with_progress
from studyapp.studies.models import Read, Study

if TYPE_CHECKING:
    import pandas as pd

CODEBOOK = {
    "reader": "The reader's pseudonym",
    "group": "The reader's group",
    "level": "The experience level of the reader's seat",
    "seat": "The seat in the design; a replacement reader has the same seat",
    "case": "The case id in the data set",
    "arm": "The arm's short name",
    "period": "The session, from 1; above 1 only in a crossover study",
    "position": "The place in the reader's queue, practice cases included",
    "stage": "2 for the aided answer that follows an unaided one in a sequential study, else 1",
    "repeat": "1 if the case was shown a second time to measure consistency",
    "truth": "The true diagnosis, with any correction",
    "answer": "The reader's diagnosis; empty for 'cannot assess'",
    "correct": "1 if the answer is the truth; 'cannot assess' is 0",
    "cannot_assess": "1 if the reader said that the case cannot be assessed",
    "confidence": "The confidence chosen, from 1 for the lowest",
    "rating": "The likelihood given, 0 to 100",
    "management": "The management chosen",
    "comment": "The reader's free text",
    "advice": "The class that the arm's predictions rank first (their mean, if several); empty without them",
    "seconds": "From images painted to answer, less time hidden or paused; at stage 2, both stages together",
    "stage_seconds": "The same for this stage alone",
    "slip": "1 if the reader marked the answer as a slip; it still counts, unless excluded",
    "excluded": "Why the row is left out of the default analysis; empty if it counts",
    "simulated": "1 if the reader is simulated",
    "received_at": "When the server stored the answer, in UTC",
}
_STORED = {
    "id": "pk",
    "enrolment": "enrolment",
    "study_case": "read__study_case",
    "arm_id": "read__arm",
    "period": "read__period",
    "position": "read__position",
    "stage": "read__stage",
    "kind": "read__kind",
    "answer": "diagnosis",
    "rating": "likelihood",
    **{name: name for name in ("cannot_assess", "confidence", "management", "comment", "milliseconds")},
    **{name: name for name in ("is_late", "received_at")},
}


def reads_frame(study: Study) -> "pd.DataFrame":
    """Every answer but practice, with CODEBOOK's columns. Those that count have `excluded == ""`."""
    import pandas as pd

    answers = Answer.objects.filter(enrolment__study=study).exclude(read__kind=Read.Kind.PRACTICE)
    frame = pd.DataFrame(list(answers.values_list(*_STORED.values())), columns=list(_STORED))
    frame = frame.sort_values(["enrolment", "position"], ignore_index=True)

    readers: dict[int, Any] = {
        e.pk: (e.pseudonym, e.seat.group.name, e.seat.level, str(e.seat), e.is_simulated, e.status)
        for e in study.enrolments.select_related("seat__group")
    }
    cases: dict[int, Any] = {
        pk: rest for pk, *rest in study.cases.values_list("pk", "case__key", "truth", "is_withdrawn")
    }
    for key, rows, columns in [
        ("enrolment", readers, ["reader", "group", "level", "seat", "simulated", "status"]),
        ("study_case", cases, ["case", "truth", "withdrawn"]),
    ]:
        facts = pd.DataFrame(list(rows.values()), index=list(rows), columns=columns)
        frame[columns] = facts.reindex(frame[key]).reset_index(drop=True)
    frame["arm"] = frame["arm_id"].map(dict(study.arms.values_list("pk", "code")))
    advice = _advice(study)
    frame["advice"] = [
        advice.get(pair, "") for pair in zip(frame["arm_id"], frame["study_case"], strict=True)
    ]

    flags = Flag.objects.filter(answer__enrolment__study=study).values_list("answer", flat=True)
    frame["slip"] = frame["id"].isin(list(flags.filter(kind=Flag.Kind.SLIP)))
    frame["repeat"] = frame["kind"] == Read.Kind.REPEAT
    frame["correct"] = frame["answer"] == frame["truth"]
    frame["stage_seconds"] = frame["milliseconds"] / 1000
    first_look = frame["milliseconds"].shift(fill_value=0).where(frame["stage"] == 2, 0)
    frame["seconds"] = (frame["milliseconds"] + first_look) / 1000

    def either_look_has(kind: Flag.Kind) -> "pd.Series":
        """A sequential case's two answers stand or fall together: the second holds the first one's time."""
        flagged = frame["id"].isin(list(flags.filter(kind=kind)))
        return flagged.groupby([frame["enrolment"], frame["position"] - frame["stage"]]).transform("any")

    frame["excluded"] = ""
    for rows_out, why in [  # Where several apply, the last is given.
        (frame["status"] == Enrolment.Status.REPLACED, "reader replaced"),
        (frame["status"] == Enrolment.Status.WITHDREW, "reader withdrew"),
        (frame["repeat"], "repeated case"),
        (frame["is_late"], "arrived after closing"),
        (either_look_has(Flag.Kind.UNSEEN), "images did not arrive in time"),
        (either_look_has(Flag.Kind.EXCLUDED), "excluded by amendment"),
        (frame["withdrawn"], "case withdrawn"),
    ]:
        frame.loc[rows_out.astype(bool), "excluded"] = why
    types = dict.fromkeys(["repeat", "correct", "cannot_assess", "slip", "simulated"], "int64")
    return frame[list(CODEBOOK)].astype(types | {"confidence": "float64", "rating": "float64"})


def readers_table(study: Study) -> list[dict[str, Any]]:
    """A row for each enrolment, under its pseudonym, for flow counts and the readers' background."""
    return [
        {
            "reader": enrolment.pseudonym,
            "group": enrolment.seat.group.name,
            "level": enrolment.seat.level,
            "status": enrolment.status,
            "started": enrolment.position > 0,
            "finished": enrolment.next_period is None,
            "simulated": enrolment.is_simulated,
            "consented_at": enrolment.consented_at,
            "display_passed": enrolment.display_passed,
            "background": enrolment.background or {},
        }
        for enrolment in enrolments_with_progress(study)
    ]


def _advice(study: Study) -> dict[tuple[int, int], str]:
    uses = dict(study.cases.values_list("case", "pk"))
    totals: dict[tuple[int, int], dict[str, float]] = defaultdict(lambda: defaultdict(float))
    shown = study.arms.exclude(aids=None).values_list(
        "pk", "aids__prediction_set", "aids__prediction_set__classes"
    )
    for arm, prediction_set, classes in shown:
        frozen = Prediction.objects.filter(prediction_set=prediction_set, case__uses__study=study)
        for case, probabilities in frozen.values_list("case", "probabilities"):
            for code, probability in zip(classes, probabilities, strict=True):
                totals[arm, uses[case]][code] += probability
    return {key: max(sums, key=sums.__getitem__) for key, sums in totals.items()}
