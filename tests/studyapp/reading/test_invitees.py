import pytest

from studyapp.common.errors import Refusal
from studyapp.reading.invitees import invitees_from
from studyapp.reading.services.enrolment import Invitee

LEVELS = ["Resident", "Dermatologist", "Dermatologist, senior", "<5 years", ">5 years"]


@pytest.mark.parametrize(
    "text",
    [
        "Spring round\n\nNo.\tFull name\tE-mail\tExperience level\n1\tReader One\tone@example.org\tResident",
        "\ufeffName|Email|Level\nReader One|one@example.org|Resident\n||",
        "Reader One,one@example.org,Resident,Ward 3\n---",
        "1. Reader One - one@example.org - resident.",
        "Reader One (Resident) 'one@example.org'",
        "Reader\u00a0One one@example.org<mailto:one@example.org> Resident",
        '"Reader One","one@example.org","Resident"',
    ],
)
def test_titles_headings_and_list_marks_take_no_seat(text):
    assert invitees_from(text, LEVELS) == [Invitee("Reader One", "one@example.org", "Resident")]


@pytest.mark.parametrize("level", LEVELS)
@pytest.mark.parametrize("line", ["Reader One, {}", "{}\tReader One", "Reader One <one@example.org> {}"])
def test_a_level_may_hold_a_separator(line, level):
    [person] = invitees_from(line.format(level), LEVELS)
    assert (person.name, person.level) == ("Reader One", level)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("Reader One Resident", "Put a comma between"),
        ("Reader One, Residnet, one@example.org", "“Residnet” is not one of the levels"),
        ("Reader One, Senior resident", "“Senior resident” is not one of the levels"),
        ("one@example.org, Residents", "“Residents” is not one of the levels"),
    ],
)
def test_a_level_never_passes_for_part_of_a_name(line, message):
    with pytest.raises(Refusal, match=message):
        invitees_from(line, LEVELS)
