from typing import Any

from django import forms
from django.utils.html import format_html

from studyapp.accounts.models import User
from studyapp.cases.models import Dataset
from studyapp.studies.presets import PRESETS


class NewStudyForm(forms.Form):
    name = forms.CharField(max_length=200, help_text="For the team and the reports. Readers never see it.")
    dataset = forms.ModelChoiceField(Dataset.objects.none(), label="Data set", empty_label=None)
    template = forms.ChoiceField(
        label="Start from",
        initial="two-arm",
        widget=forms.RadioSelect,
        choices=[
            *(
                (
                    code,
                    format_html('<strong>{}.</strong> <span class="muted">{}</span>', p.label, p.description),
                )
                for code, p in PRESETS.items()
            ),
            ("file", format_html("<strong>{}</strong>", "A protocol file.")),
        ],
    )
    protocol = forms.FileField(
        label="Protocol file", required=False, help_text="As exported from a study’s page."
    )

    def __init__(self, data: Any, files: Any, *, user: User, initial: dict[str, Any]) -> None:
        super().__init__(data, files, initial=initial, label_suffix="")
        self.fields["dataset"].queryset = Dataset.objects.visible_to(user).order_by("-id")  # type: ignore[attr-defined]

    def clean(self) -> None:
        if self.cleaned_data.get("template") == "file" and not self.files.get("protocol"):
            self.add_error("protocol", "Choose the file.")
