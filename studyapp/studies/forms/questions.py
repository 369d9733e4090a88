from typing import Any

from django import forms

from studyapp.studies.forms.base import StudyForm, tick_boxes
from studyapp.studies.models import Question, Study
from studyapp.studies.presets import QUESTIONS
from studyapp.studies.services.design import questions_set

MAX_CHOICES = 12


class ChoicesField(forms.CharField):
    """One choice a line."""

    widget = forms.Textarea({"rows": 6})

    def prepare_value(self, value: Any) -> str:
        return "\n".join(value) if isinstance(value, list) else value

    def clean(self, value: Any) -> Any:
        choices = list(dict.fromkeys(filter(None, map(str.strip, super().clean(value).splitlines()))))
        if len(choices) > MAX_CHOICES or any(len(choice) > 200 for choice in choices):
            raise forms.ValidationError(f"Give at most {MAX_CHOICES} choices, of up to 200 letters each.")
        return choices


class QuestionsForm(StudyForm):
    template_name = "studies/questions_form.html"

    def __init__(self, data: Any = None, *, study: Study) -> None:
        super().__init__(data, study=study)
        asked = {row["kind"]: row for row in study.questions.values("kind", "text", "options")}
        for kind, label in Question.Kind.choices:
            question, is_fixed = asked.get(kind, QUESTIONS[kind]), kind == Question.Kind.DIAGNOSIS
            self.fields[f"{kind}_asked"] = forms.BooleanField(
                label=label, required=False, initial=is_fixed or kind in asked, disabled=is_fixed
            )
            self.fields[f"{kind}_text"] = forms.CharField(
                label="Wording", max_length=300, initial=question["text"]
            )
            if QUESTIONS[kind]["options"]:
                order = ", lowest first" if kind == Question.Kind.CONFIDENCE else ""
                self.fields[f"{kind}_options"] = ChoicesField(
                    label=f"Choices, one a line{order}", initial=question["options"]
                )
        self.fields["diagnosis_classes"] = tick_boxes(
            "Diagnoses to choose from",
            study.dataset.class_names,
            initial=study.classes,
            required=False,
            help_text="Those of the study’s cases are ticked when you choose the cases. You can offer more.",
        )

    def sections(self) -> list[list[forms.BoundField]]:
        return [[field for field in self if field.name.startswith(kind)] for kind in Question.Kind.values]

    def save(self, user: Any) -> None:
        given = self.cleaned_data
        questions = [
            {"kind": kind, "text": given[f"{kind}_text"], "options": given.get(f"{kind}_options", [])}
            for kind in Question.Kind.values
            if given[f"{kind}_asked"]
        ]
        questions_set(self.study, questions=questions, classes=given["diagnosis_classes"])
