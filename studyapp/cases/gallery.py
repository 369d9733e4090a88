"""Finding cases by eye: the gallery, and hand-picking for a study."""

from typing import Any

from django import forms
from django.core.paginator import Page, Paginator
from django.db.models import Exists, OuterRef, Prefetch, Q, QuerySet

from studyapp.cases.models import Case, Dataset, Image

PAGE_SIZE = 60
MAX_CHOICES = 30
FILTERED_FIELDS = ("sex", "site", "skin_type", "skin_tone")


class CaseFilterForm(forms.Form):
    """Bind it to `request.GET`, and show it with cases/filters.html."""

    search = forms.CharField(required=False, label="Case, patient or file", widget=forms.SearchInput)
    truth = forms.ChoiceField(required=False, label="Diagnosis")
    modality = forms.ChoiceField(required=False, label="Has image")
    fit = forms.ChoiceField(
        required=False, label="Fit for use", choices=[("", "Any"), ("yes", "Fit"), ("no", "Excluded")]
    )

    def __init__(self, data: Any, *, dataset: Dataset) -> None:
        super().__init__(data, label_suffix="")
        self.dataset = dataset
        self._offer("truth", "Diagnosis", dataset.class_names)
        self._offer("modality", "Has image", dataset.modality_names)
        self._values: dict[str, dict[str, Any]] = {}
        for code, name in dataset.metadata_names.items():
            if code in FILTERED_FIELDS:
                found = dataset.cases.values_list(f"metadata__{code}", flat=True).distinct()
                values = {str(value): value for value in found[: MAX_CHOICES + 2] if value is not None}
                if len(values) <= MAX_CHOICES:
                    self._values[code] = values
                    self._offer(code, name.partition(" (")[0], {text: text for text in sorted(values)})
        if "age" in dataset.metadata_names:
            self.fields["age_from"] = forms.IntegerField(required=False, min_value=0, max_value=200)
            self.fields["age_to"] = forms.IntegerField(required=False, min_value=0, max_value=200, label="to")

    def _offer(self, code: str, label: str, choices: dict[str, str]) -> None:
        if len(choices) > 1:
            self.fields[code] = forms.ChoiceField(required=False, label=label, choices={"": "Any"} | choices)
        else:
            self.fields.pop(code, None)

    def narrow(self, cases: QuerySet[Case]) -> QuerySet[Case]:
        if not self.is_valid():
            return cases.none()
        chosen = {field: value for field, value in self.cleaned_data.items() if value not in ("", None)}
        images = Image.objects.filter(case=OuterRef("pk"))
        if text := chosen.get("search"):
            in_file_name = Exists(images.filter(source_name__icontains=text))
            cases = cases.filter(Q(key__icontains=text) | Q(patient__icontains=text) | in_file_name)
        if "modality" in chosen:
            cases = cases.filter(Exists(images.filter(modality=chosen["modality"])))
        if "fit" in chosen:
            cases = (cases.filter if chosen["fit"] == "yes" else cases.exclude)(excluded_reason="")
        lookups = {"truth": "truth", "age_from": "metadata__age__gte", "age_to": "metadata__age__lte"}
        return cases.filter(
            **{lookup: chosen[field] for field, lookup in lookups.items() if field in chosen},
            **{f"metadata__{code}": of[chosen[code]] for code, of in self._values.items() if code in chosen},
        )


def gallery_page(cases: QuerySet[Case], *, dataset: Dataset, number: str | None) -> Page:
    """One page of cases, each ready for cases/card.html."""
    shown = Prefetch("images", Image.objects.filter(rank=0), to_attr="shown")
    page: Page = Paginator(cases.order_by("pk").prefetch_related(shown), PAGE_SIZE).get_page(number)
    order = list(dataset.modality_names)
    for case in page:
        case.dataset = dataset
        case.shown.sort(key=lambda image: order.index(image.modality))
    return page
