from collections.abc import Mapping
from typing import Any

from django import forms

from studyapp.studies.models import Study


class StudyForm(forms.Form):
    """A form about one study. `save` hands its values to a service."""

    def __init__(self, data: Any = None, *, study: Study, **kwargs: Any) -> None:
        super().__init__(data, label_suffix="", **kwargs)
        self.study = study

    def save(self, user: Any) -> None:
        raise NotImplementedError


def tick_boxes(label: str, names: Mapping[str, str], **options: Any) -> forms.MultipleChoiceField:
    widget = forms.CheckboxSelectMultiple({"class": "ticks"})
    return forms.MultipleChoiceField(label=label, choices=list(names.items()), widget=widget, **options)
