import json
from typing import Any

from django import forms

from studyapp.cases.models import Dataset
from studyapp.cases.names import checked_name, split_list
from studyapp.cases.uploads import MAX_UPLOAD_BYTES
from studyapp.common.errors import Refusal


class NamedForm(forms.Form):
    name = forms.CharField(label="Name of the data set", max_length=200)

    def clean_name(self) -> str:
        try:
            return checked_name(self.cleaned_data["name"], taken=Dataset.objects.all(), kind="a data set")
        except Refusal as refusal:
            raise forms.ValidationError(str(refusal)) from None


class ImportForm(NamedForm):
    upload = forms.FileField(required=False)
    # A file, because the list of a large folder is longer than a form's fields may be.
    listing = forms.FileField(required=False)

    def clean_upload(self) -> Any:
        upload = self.cleaned_data["upload"]
        if not upload:
            raise forms.ValidationError("Choose a folder or a zip.")
        if upload.size > MAX_UPLOAD_BYTES:
            raise forms.ValidationError(
                f"An upload may hold {MAX_UPLOAD_BYTES // 10**9} GB. The command import_cases takes more."
            )
        return upload

    def clean_listing(self) -> list[tuple[str, int]]:
        if not self.cleaned_data["listing"] or "upload" not in self.cleaned_data:
            return []
        try:
            listing = [(str(path), int(size)) for path, size in json.load(self.cleaned_data["listing"])]
        except (ValueError, TypeError, OverflowError):
            listing = []
        is_sound = all(0 < len(path) < 4096 and size >= 0 for path, size in listing)
        if not is_sound or sum(size for _, size in listing) != self.cleaned_data["upload"].size:
            raise forms.ValidationError("The folder did not arrive whole. Choose it again.")
        return listing


class CheckForm(NamedForm):
    """The choices on the page that previews an import. The columns' roles are posted beside it."""

    look_alikes = forms.BooleanField(
        required=False, label="Only melanomas and their look-alikes, as in the audit"
    )
    skip_missing = forms.BooleanField(required=False, label="Leave out rows whose image is missing")
    diagnoses = forms.CharField(
        required=False,
        widget=forms.Textarea({"rows": 3}),
        help_text="One a line, in the order in which readers should see them. Any other is then refused.",
    )
    credit = forms.CharField(
        required=False,
        widget=forms.Textarea({"rows": 2}),
        help_text="Who collected and labelled the images, and their licence.",
    )

    def clean_diagnoses(self) -> list[str]:
        return split_list(self.cleaned_data["diagnoses"])


class ProbabilitiesForm(forms.Form):
    name = forms.CharField(
        label="Name of these predictions", max_length=300, help_text="Readers never see it."
    )
    table = forms.FileField(
        label="Table (CSV or XLSX)", widget=forms.FileInput({"accept": ".csv,.tsv,.xlsx"})
    )
