import io

import pytest
from django.core.management import call_command

from studyapp.cases.aids import prediction_set_freeze
from studyapp.common.errors import Refusal
from studyapp.demo.readers import simulated_reader_read, simulated_readers_enrol
from studyapp.reading.frames import reads_frame
from studyapp.reading.models import Answer
from studyapp.studies.presets import QUESTIONS
from studyapp.studies.services.design import questions_set
from tests.support.studies import CLASSES, enrol, launched, make_draft


def simulate(study, **options):
    output = io.StringIO()
    call_command("simulate_readers", study=study.name, stdout=output, **options)
    return output.getvalue()


def test_named_seats_are_read_and_marked_as_simulated(study):
    assert "20 answers in seats A-2, A-3" in simulate(study, seats="a2, A-3")
    assert set(study.enrolments.values_list("seat__number", "is_simulated")) == {(2, True), (3, True)}


def test_a_persons_seat_is_never_answered_for(study):
    person = enrol(study, 0)
    with pytest.raises(Refusal, match="A-1 is a person's"):
        simulate(study, seats="A-2,A-1")
    with pytest.raises(Refusal, match="is a person"):
        simulated_reader_read(person)
    assert study.enrolments.count() == 1
    simulate(study, free_seats=True)
    assert (Answer.objects.count(), person.answers.count()) == (110, 0)


def test_an_unknown_seat_lists_the_real_ones(study):
    with pytest.raises(Refusal, match=r"no seat Z-1\. The seats are A-1, A-2"):
        simulate(study, seats="Z-1")


def test_a_washout_is_kept(dataset):
    study = launched(make_draft(dataset, "crossover"))
    assert "has reads left (washout)" in simulate(study, seats="A-1")
    assert Answer.objects.count() == 10


def test_every_question_and_preparation_is_answered(dataset):
    settings = {"consent_text": "Agree?", "questionnaire": "Years?", "display_check": True}
    draft = make_draft(dataset, "sequential", practice=1, positive_classes=["MEL"], **settings)
    questions_set(draft, questions=[{"kind": k, **q} for k, q in QUESTIONS.items()], classes=CLASSES)
    draft.arms.update(time_limit=5)
    [reader] = simulated_readers_enrol(launched(draft).seats.all()[:1])
    assert simulated_reader_read(reader) == reader.seat.reads.count() == 22
    assert not Answer.objects.filter(cannot_assess=False, likelihood=None).exists()


@pytest.mark.parametrize(("shift", "direction"), [(0, 1), (1, -1)], ids=["right", "wrong"])
def test_an_aid_pulls_readers_its_way_and_experience_helps(dataset, shift, direction):
    advice = {
        case.pk: [float(index == (CLASSES.index(case.truth) + shift) % 5) for index in range(5)]
        for case in dataset.cases.all()
    }
    modalities = list(dataset.modality_names)
    prediction_set_freeze(
        dataset=dataset, name="Sure", classes=CLASSES, probabilities=advice, modalities=modalities
    )
    study = launched(make_draft(dataset, per_class=4))
    simulate(study, free_seats=True)
    reads = reads_frame(study)
    by_arm = reads.groupby("arm")["correct"].mean()
    by_level = reads.groupby("level", observed=True)["correct"].mean()
    assert (by_arm["aided"] - by_arm["unaided"]) * direction > 0.1
    assert by_level["Dermatologist"] > by_level["Resident"]
