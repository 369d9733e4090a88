from typing import Any

from django import forms

from studyapp.studies.eligibility import sample_pool
from studyapp.studies.forms.base import StudyForm, tick_boxes
from studyapp.studies.models import Study
from studyapp.studies.services.design import cases_sample

PUBLISHED_CLASSES = 5
PUBLISHED_PER_CLASS = 10


class SampleForm(StudyForm):
    per_class = forms.IntegerField(label="Cases of each diagnosis", min_value=1, max_value=100_000)
    practice = forms.IntegerField(
        label="Practice cases",
        min_value=0,
        max_value=100,
        initial=0,
        help_text="Further cases, read first and with feedback. They never enter the results.",
    )

    def __init__(self, data: Any = None, *, study: Study) -> None:
        super().__init__(data, study=study)
        usable = {code: len(cases) for code, cases in sample_pool(study).items()}
        largest = sorted(filter(usable.get, usable), key=lambda code: -usable[code])[:PUBLISHED_CLASSES]
        chosen = study.classes or largest
        self.fields["classes"] = tick_boxes(
            "Diagnoses",
            {code: f"{name} ({usable[code]:,} usable)" for code, name in study.dataset.class_names.items()},
            initial=chosen,
            help_text="Usable: fit, never trained on, with all that the arms show, and one for each patient.",
        )
        self.fields["per_class"].initial = min([PUBLISHED_PER_CLASS, *(usable[code] or 1 for code in chosen)])
        self.order_fields(["classes"])

    def save(self, user: Any) -> None:
        cases_sample(self.study, **self.cleaned_data)
