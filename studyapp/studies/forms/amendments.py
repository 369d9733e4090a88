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
    after_closing = False

    def __init__(self, data: Any = None, *, study: Study) -> None:
        super().__init__(data, study=study)
        self.fields["reason"] = self.fields.pop("reason")  # Last.


class AddSeatsForm(AmendmentForm):
    introduction = "New seats continue the rotation, so the balance holds. They cannot be taken away again."
    group = forms.ModelChoiceField(Group.objects.none(), empty_label=None)
    level = forms.ChoiceField(label="Experience level", required=False)
    new_level = forms.CharField(label="Or a level that is not listed", max_length=100, required=False)
    count = forms.IntegerField(label="Seats to add", min_value=1, max_value=MAX_SEATS_IN_CELL, initial=1)

    def __init__(self, data: Any = None, *, study: Study) -> None:
        super().__init__(data, study=study)
        groups = self.fields["group"].queryset = study.groups.all()  # type: ignore[attr-defined]
        if len(groups) == 1:
            self.fields["group"].widget, self.initial["group"] = forms.HiddenInput(), groups[0].pk
        self.fields["level"].choices = [("", "Choose"), *((name, name) for name in study.levels)]  # type: ignore[attr-defined]

    def clean(self) -> None:
        if bool(self.cleaned_data.get("level")) == bool(self.cleaned_data.get("new_level")):
            self.add_error("level", "Choose a level or type a new one, but not both.")

    def save(self, user: Any) -> None:
        given = self.cleaned_data
        given["level"] = given.pop("new_level") or given["level"]
        amendments.seats_add(self.study, user=user, **given)


class InstructionsForm(AmendmentForm):
    introduction = "Readers who have begun are not told of the change."
    instructions = forms.CharField(max_length=20_000, widget=forms.Textarea)

    def __init__(self, data: Any = None, *, study: Study) -> None:
        super().__init__(data, study=study)
        self.initial["instructions"] = study.instructions

    def save(self, user: Any) -> None:
        amendments.instructions_correct(self.study, user=user, **self.cleaned_data)


class CaseAmendmentForm(AmendmentForm):
    after_closing = True
    case = forms.CharField(
        label="Case id", max_length=200, help_text="Or find the case under Cases, and follow its link."
    )

    def clean_case(self) -> StudyCase:
        typed = self.cleaned_data["case"]
        found = self.study.cases.filter(case__key=typed) or self.study.cases.filter(case__key__iexact=typed)
        if len(found) != 1:
            raise forms.ValidationError("This study has no case with that id.")
        return found[0]


class TruthForm(CaseAmendmentForm):
    introduction = (
        "All answers to the case, given or still to come, are scored against the corrected diagnosis. The data "
        "set and its other studies keep the imported one: exclude the case there to keep it out of new studies."
    )
    truth = forms.ChoiceField(label="The right diagnosis")

    def __init__(self, data: Any = None, *, study: Study) -> None:
        super().__init__(data, study=study)
        self.fields["truth"].choices = [("", "Choose"), *study.class_names.items()]  # type: ignore[attr-defined]

    def save(self, user: Any) -> None:
        amendments.truth_correct(self.study, user=user, **self.cleaned_data)


class WithdrawCaseForm(CaseAmendmentForm):
    introduction = (
        "Readers skip the case from now on, and its answers leave the analysis. This cannot be undone."
    )
    delete_images = forms.BooleanField(
        label="Also delete its images from the data set",
        required=False,
        help_text="For when the patient withdraws consent. Otherwise other studies can still use the case.",
    )

    def save(self, user: Any) -> None:
        amendments.case_withdraw(self.study, user=user, **self.cleaned_data)
