"""How many readers and cases? Pre-filled from the study's design."""

from typing import Any

from django import forms
from django.http import HttpRequest, HttpResponse

from analysis.sources import Source, StudySource, TableSource
from analysis.stats.errors import AnalysisError
from analysis.stats.figures.chart import FIGURE_FORMATS
from analysis.stats.writers import TABLE_FORMATS, write_tables
from analysis.views.downloads import as_download
from studyapp.common.errors import Refusal
from studyapp.common.pages import admin_page
from studyapp.studies.models import Study
from studyapp.studies.views.access import member_view

MEASURES = {"correct": "Accuracy", "auc": "AUC", "sensitivity": "Sensitivity", "specificity": "Specificity"}


def _spread(label: str) -> forms.FloatField:
    return forms.FloatField(label=label, min_value=0, max_value=10)


class PowerForm(forms.Form):
    design = forms.ChoiceField(choices={value: value.capitalize() for value in Study.Design.values})
    measure = forms.ChoiceField(label="Outcome", choices=MEASURES)
    readers = forms.IntegerField(label="Readers in the group", min_value=2, max_value=1000)
    cases = forms.IntegerField(min_value=4, max_value=100_000)
    baseline = forms.FloatField(label="Without the aid, %", min_value=1, max_value=99)
    gain = forms.FloatField(label="Gain worth finding, points", min_value=-50, max_value=90)
    pilot = forms.ChoiceField(label="Take the variation from", required=False)
    margin = forms.FloatField(
        label="Non-inferiority margin, points", min_value=0.1, max_value=50, required=False
    )
    positive_share = forms.FloatField(label="Positive cases, %", min_value=1, max_value=99)
    reader_sd = _spread("SD of readers, logits")
    case_sd = _spread("SD of cases, logits")
    reader_by_arm_sd = _spread("SD of reader × arm, logits")
    case_by_arm_sd = _spread("SD of case × arm, logits")


@member_view
def power(request: HttpRequest, study: Study) -> Any:
    from analysis.material.power import designed, power_section

    pilots = _pilots(request, study)
    design = designed(study)
    form = PowerForm(design.initial | request.GET.dict(), label_suffix="")
    choices = [
        ("", "Stated assumptions"),
        *((key, f"Pilot: {source.title}") for key, source in pilots.items()),
    ]
    form.fields["pilot"].choices = choices  # type: ignore[attr-defined]
    context: dict[str, Any] = {"study": study, "form": form, "source": StudySource(study)}
    if form.is_valid():
        try:
            section = power_section(design, form.cleaned_data, pilots.get(form.cleaned_data["pilot"]))
        except (AnalysisError, Refusal) as error:
            context["problem"] = str(error)
        else:
            [table], [chart] = section.tables, section.charts
            if (ending := request.GET.get("format")) in (*TABLE_FORMATS, *FIGURE_FORMATS):
                data = (
                    chart.render(ending) if ending in FIGURE_FORMATS else write_tables([table], str(ending))
                )
                return as_download(HttpResponse(data), context["source"], f"power.{ending}")
            context |= {"section": section, "table": table, "chart": chart}
    names = list(form.fields)
    first, more = names[: names.index("margin")], names[names.index("margin") :]
    context |= {"first": [form[name] for name in first], "more": [form[name] for name in more]}
    return admin_page(request, "analysis/power.html", "How many readers and cases?", **context)


def _pilots(request: HttpRequest, study: Study) -> dict[str, Source]:
    """Studies whose results this user may see, and their own tables."""
    others = Study.objects.visible_to(request.user).exclude(pk=study.pk).exclude(state=Study.State.DRAFT)
    sources = [
        *(StudySource(other) for other in others if not other.results_covered),
        *TableSource.all_of(request.user),
    ]
    return {f"{source.kind}-{source.pk}": source for source in sources}
