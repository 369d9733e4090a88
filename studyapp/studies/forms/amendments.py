from typing import Any

from django import forms

from studyapp.studies.forms.base import StudyForm
from studyapp.studies.forms.seats import MAX_SEATS_IN_CELL
from studyapp.studies.models import Group, Study, StudyCase
from studyapp.studies.services import amendments


class ReasonForm(forms.Form):
    reason = forms.CharField(
        label_suffix="", max_length=1000, help_text="It stays in the audit trail for good, so name no person."
    )


class AmendmentForm(StudyForm, ReasonForm):
    def __init__(self, data: Any = None, *, study: Study) -> None:
        super().__init__(data, study=study)
        self.fields["reason"] = self.fields.pop("reason")  # Last.


class AddSeatsForm(AmendmentForm):
    group = forms.ModelChoiceField(Group.objects.none(), empty_label=None)
    level = forms.CharField(max_length=100)
    count = forms.IntegerField(label="Seats to add", min_value=1, max_value=MAX_SEATS_IN_CELL, initial=1)

    def __init__(self, data: Any = None, *, study: Study) -> None:
        super().__init__(data, study=study)
        self.fields["group"].queryset = study.groups.all()  # type: ignore[attr-defined]
        self.fields["level"].widget.attrs["placeholder"] = ", ".join(study.levels)

    def save(self, user: Any) -> None:
        amendments.seats_add(self.study, user=user, **self.cleaned_data)


class InstructionsForm(AmendmentForm):
    instructions = forms.CharField(max_length=20_000, widget=forms.Textarea)

    def __init__(self, data: Any = None, *, study: Study) -> None:
        super().__init__(data, study=study)
        self.initial["instructions"] = study.instructions

    def save(self, user: Any) -> None:
        amendments.instructions_correct(self.study, user=user, **self.cleaned_data)


class CaseAmendmentForm(AmendmentForm):
    case = forms.CharField(label="Case id", max_length=200)

    def clean_case(self) -> StudyCase:
        typed = self.cleaned_data["case"]
        found = self.study.cases.filter(case__key=typed) or self.study.cases.filter(case__key__iexact=typed)
        if len(found) != 1:
            raise forms.ValidationError("This study has no case with that id.")
        return found[0]


class TruthForm(CaseAmendmentForm):
    truth = forms.ChoiceField(label="The right diagnosis")

    def __init__(self, data: Any = None, *, study: Study) -> None:
        super().__init__(data, study=study)
        self.fields["truth"].choices = [("", "Choose"), *study.class_names.items()]  # type: ignore[attr-defined]

    def save(self, user: Any) -> None:
        amendments.truth_correct(self.study, user=user, **self.cleaned_data)


class WithdrawCaseForm(CaseAmendmentForm):
    delete_images = forms.BooleanField(
        label="Also delete its images from the data set", required=False, help_text="This cannot be undone."
    )

    def save(self, user: Any) -> None:
        amendments.case_withdraw(self.study, user=user, **self.cleaned_data)
