"""Forms that a reader fills in."""

from typing import Any

from django import forms
from django.utils.crypto import salted_hmac

from studyapp.reading.models import Enrolment

# Background and ink: about 6 of 100 apart in lightness, at the two ends where poor screens lose detail.
DISPLAY_PATCHES = [("#000000", "#141414"), ("#777777", "#858585"), ("#ffffff", "#efefef")]


class ReaderForm(forms.Form):
    def __init__(self, enrolment: Enrolment, data: Any = None) -> None:
        super().__init__(data, label_suffix="")
        self.enrolment = enrolment


class ConsentForm(ReaderForm):
    agreed = forms.BooleanField(label="I have read this, and I agree to take part")


class BackgroundForm(ReaderForm):
    def __init__(self, enrolment: Enrolment, data: Any = None) -> None:
        super().__init__(enrolment, data)
        for number, (text, choices) in enumerate(enrolment.study.background_questions):
            self.fields[f"question_{number}"] = (
                forms.ChoiceField(label=text, choices=[(c, c) for c in choices], widget=forms.RadioSelect)
                if choices
                else forms.CharField(label=text, max_length=500)
            )

    def answers(self) -> dict[str, str]:
        return {str(self.fields[name].label): value for name, value in self.cleaned_data.items()}


class DisplayForm(ReaderForm):
    digits = forms.CharField(
        label="Type the three digits, from left to right",
        required=False,
        widget=forms.TextInput({"inputmode": "numeric", "autocomplete": "off"}),
    )

    @property
    def patches(self) -> list[tuple[str, str, int]]:
        chance = salted_hmac("display check", self.enrolment.participant.key).digest()
        return [(*colours, 2 + byte % 8) for colours, byte in zip(DISPLAY_PATCHES, chance, strict=False)]

    @property
    def gave_up(self) -> bool:
        return "give_up" in self.data

    def clean_digits(self) -> str:
        typed = [int(character) for character in self.cleaned_data["digits"] if character.isdecimal()]
        if typed != [digit for *_, digit in self.patches] and not self.gave_up:
            raise forms.ValidationError("Those are not the digits. Turn up the brightness, or dim the room.")
        return self.cleaned_data["digits"]


class LeaveForm(forms.Form):
    answers = forms.ChoiceField(
        label="The answers that you have given",
        choices=[("keep", "May be kept, without my name"), ("delete", "Must be deleted")],
        widget=forms.RadioSelect,
    )
    erase = forms.BooleanField(label="Also erase my name and e-mail address", required=False)
