from typing import Any

from django import forms

from studyapp.studies.eligibility import sample_pool
from studyapp.studies.forms.base import StudyForm, tick_boxes
from studyapp.studies.models import ArmAid, Study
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
        known = list(
            ArmAid.objects.filter(arm__study=study).values_list("prediction_set__classes", flat=True)
        )
        unknown = {code for code in usable for classes in known if not {code, "other"} & set(classes)}
        chosen = study.classes or _suggested(usable, known, unknown)
        labels = {
            code: f"{name} ({usable[code]:,} usable{', but unknown to the model' * (code in unknown)})"
            for code, name in study.dataset.class_names.items()
        }
        self.fields["classes"] = tick_boxes(
            "Diagnoses",
            labels,
            initial=chosen,
            help_text="A case is usable if it was not excluded, the model never trained on it, and it has all that "
            "the arms show. Each patient counts once.",
        )
        self.fields["per_class"].initial = min([PUBLISHED_PER_CLASS, *(usable[code] or 1 for code in chosen)])
        self.order_fields(["classes"])

    def save(self, user: Any) -> None:
        cases_sample(self.study, **self.cleaned_data)


def _suggested(usable: dict[str, int], known: list[list[str]], unknown: set[str]) -> list[str]:
    """The commonest diagnoses, those that the models name first: one they never learned has most cases left."""
    ranked = sorted(
        (code for code, count in usable.items() if count and code not in unknown),
        key=lambda code: (-sum(code in classes for classes in known), -usable[code]),
    )
    return ranked[:PUBLISHED_CLASSES]
