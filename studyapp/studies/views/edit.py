"""The pages that change a study: parts of a draft, and amendments after launch."""

from django.contrib import messages
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect

from studyapp.common.pages import admin_page, refusals_on_form
from studyapp.studies.forms import amendments
from studyapp.studies.forms.arms import ArmForm
from studyapp.studies.forms.base import StudyForm
from studyapp.studies.forms.questions import QuestionsForm
from studyapp.studies.forms.sample import SampleForm
from studyapp.studies.forms.seats import SeatsForm
from studyapp.studies.forms.settings import BriefingForm, DesignForm, PrimaryForm
from studyapp.studies.models import Arm, Study
from studyapp.studies.services.design import arm_delete
from studyapp.studies.views.access import coordinator_view

PARTS: dict[str, tuple[str, type[StudyForm]]] = {
    "design": ("Design", DesignForm),
    "cases": ("Draw a sample of cases", SampleForm),
    "questions": ("Questions", QuestionsForm),
    "seats": ("Seats for readers", SeatsForm),
    "briefing": ("Instructions and consent", BriefingForm),
    "primary": ("Primary comparison", PrimaryForm),
}
AMENDMENTS: dict[str, tuple[str, type[amendments.AmendmentForm]]] = {
    "add-seats": ("Add seats", amendments.AddSeatsForm),
    "instructions": ("Correct the instructions", amendments.InstructionsForm),
    "truth": ("Correct a case’s diagnosis", amendments.TruthForm),
    "withdraw-case": ("Withdraw a case", amendments.WithdrawCaseForm),
}


@coordinator_view
def part(request: HttpRequest, study: Study, name: str) -> HttpResponse:
    if name not in PARTS and name not in AMENDMENTS:
        raise Http404
    title, form_class = PARTS.get(name) or AMENDMENTS[name]
    form = form_class(request.POST if request.method == "POST" else None, study=study)
    form.initial["case"] = request.GET.get("case")
    if form.is_valid():
        with refusals_on_form(form):
            form.save(request.user)
            messages.success(request, "Saved." if name in PARTS else "The amendment is made and recorded.")
            return redirect(study)
    return admin_page(request, "studies/form.html", title, study=study, form=form, part=name)


@coordinator_view
def arm(request: HttpRequest, study: Study, arm_pk: int | None = None) -> HttpResponse:
    instance = get_object_or_404(study.arms, pk=arm_pk) if arm_pk else Arm(study=study)
    title = f"The arm “{instance.name}”" if arm_pk else "New arm"
    form = ArmForm(request.POST or None, instance=instance)
    with refusals_on_form(form):
        if arm_pk and "delete" in request.POST:
            arm_delete(instance)
            return redirect(study)
        if form.is_valid():
            form.store()
            return redirect(study)
    return admin_page(request, "studies/form.html", title, study=study, form=form, can_delete=bool(arm_pk))
