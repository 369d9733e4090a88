from typing import Any

from django import forms
from django.db.models import Count, Q

from annotation.models import Audit, PairSet
from annotation.models.audits import MAX_TERM
from annotation.pairs.layouts import MAX_TEXT
from annotation.services.audits import INSTRUCTIONS
from studyapp.cases.forms import ImportForm
from studyapp.cases.names import checked_name
from studyapp.common.errors import Refusal
from studyapp.studies.forms.amendments import ReasonForm


def counted_pair_sets(user: Any) -> Any:
    counts = {"attempted": Count("pairs"), "usable": Count("pairs", filter=Q(pairs__problem=""))}
    return PairSet.objects.visible_to(user).annotate(**counts).order_by("-id")


class PairSetsField(forms.ModelMultipleChoiceField):
    def label_from_instance(self, obj: Any) -> str:
        kind = "unchecked" if obj.threshold is None else "valid"
        return f"{obj}: {obj.usable:,} {kind} pairs, towards {obj.target_name}"


class AuditForm(forms.ModelForm):
    FIRST = ("name", "chosen", "only_shared", "pairs_per_set")
    chosen = PairSetsField(PairSet.objects.none(), label="Pairs to mix", widget=forms.CheckboxSelectMultiple)
    field_order = FIRST

    class Meta:
        model = Audit
        fields = [
            *("name", "only_shared", "pairs_per_set", "control_percent", "repeat_percent"),
            *("free_text_pairs", "public_title", "instructions", "seed"),
        ]

    def __init__(self, data: Any, *, user: Any, ticked: list[str]) -> None:
        offered = counted_pair_sets(user).filter(usable__gt=0)
        chosen = [each for each in offered if str(each.pk) in ticked]
        name = f"Audit of {chosen[0].model_name}"[:200] if chosen else ""
        initial = {"chosen": chosen, "name": name, "instructions": INSTRUCTIONS}
        super().__init__(data, initial=initial, label_suffix="")
        self.fields["chosen"].queryset = offered  # type: ignore[attr-defined]


class InviteForm(forms.Form):
    people = forms.CharField(
        label="People to invite",
        label_suffix="",
        max_length=100_000,
        widget=forms.Textarea({"rows": 3, "placeholder": "Name, e-mail address"}),
        help_text="One a line: a name, an e-mail address or both. Each labels every pair, in their own order.",
    )


class RemoveForm(ReasonForm):
    labels = forms.ChoiceField(
        label="Their labels",
        label_suffix="",
        widget=forms.RadioSelect,
        choices=[("keep", "Are kept, and left out of the report"), ("delete", "Are deleted for good")],
    )
    field_order = ["labels", "reason"]


class InstructionsForm(ReasonForm):
    instructions = forms.CharField(label_suffix="", max_length=20_000, widget=forms.Textarea)
    field_order = ["instructions", "reason"]


class MergeForm(forms.Form):
    into = forms.CharField(
        label="Attribute",
        max_length=MAX_TERM,
        widget=forms.TextInput({"list": "attributes", "placeholder": "Choose one, or type a new name"}),
    )
    is_opposite = forms.BooleanField(
        label="They mean its opposite, as “paler” is of “darker”", required=False
    )


def _text(label: str, help_text: str = "", **attrs: str) -> forms.CharField:
    widget = forms.TextInput(attrs)
    return forms.CharField(
        label=label, help_text=help_text, max_length=MAX_TEXT, required=False, widget=widget
    )


class PairsImportForm(ImportForm):
    """The upload of a folder or zip, with what is to be said of its pairs."""

    name = forms.CharField(label="Name of this set of pairs", max_length=200)
    model_name = _text("The model that they were made for", "Needed, unless the table names it.")
    dataset_name = _text(
        "The data set of their source images",
        "Needed, unless the table names it. Spell it alike for every model that you want to compare.",
        list="datasets",
    )
    target_class = _text("What the model calls the “malignant” images (optional)", placeholder="Malignant")
    threshold = forms.FloatField(
        label="The model’s threshold", help_text="Needed if the table has scores.", required=False
    )
    generator = _text("How they were made (optional)", placeholder="Made elsewhere")

    def clean_name(self) -> str:
        try:
            return checked_name(self.cleaned_data["name"], taken=PairSet.objects.all(), kind="a set of pairs")
        except Refusal as refusal:
            raise forms.ValidationError(str(refusal)) from None
