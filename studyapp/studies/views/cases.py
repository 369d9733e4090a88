"""A study's cases as a gallery, in which a draft's are picked by hand."""

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.template.defaultfilters import pluralize

from studyapp.cases.gallery import CaseFilterForm, gallery_page
from studyapp.common.errors import Refusal
from studyapp.common.pages import admin_page, refusals_as_messages
from studyapp.studies.eligibility import unfit_cases
from studyapp.studies.models import Study
from studyapp.studies.services.design import cases_add, cases_remove
from studyapp.studies.views.access import coordinator_view


@coordinator_view
def cases(request: HttpRequest, study: Study, picking: bool) -> HttpResponse:
    if request.method == "POST":
        with refusals_as_messages(request):
            _change(request, study, picking=picking)
        return redirect(request.get_full_path())
    dataset = study.dataset
    shown = dataset.cases.filter(uses__study=study)
    if picking:
        shown = dataset.cases.exclude(uses__study=study).exclude(
            pk__in=unfit_cases(study, dataset.cases.all())
        )
    filters = CaseFilterForm(request.GET, dataset=dataset)
    page = gallery_page(filters.narrow(shown), dataset=dataset, number=request.GET.get("page"))
    uses = {use.case_id: use for use in study.cases.filter(case__in=[case.pk for case in page])}
    for case in page:
        case.use = uses.get(case.pk)
        if case.use and case.use.truth != case.truth:
            case.corrected_to = dataset.class_names[case.use.truth]
    title = "Pick cases by hand" if picking else "Cases"
    context = {"study": study, "dataset": dataset, "filters": filters, "page": page, "picking": picking}
    return admin_page(request, "studies/cases.html", title, **context)


def _change(request: HttpRequest, study: Study, *, picking: bool) -> None:
    ids = [int(pk) for pk in request.POST.getlist("case") if pk.isdecimal() and len(pk) < 18]
    if not ids:
        raise Refusal("Tick some cases first.")
    if picking:
        cases_add(study, ids, is_practice="practice" in request.POST)
    else:
        cases_remove(study, ids)
    done = f"{'Added' if picking else 'Removed'} {len(ids)} case{pluralize(len(ids))}"
    messages.success(request, f"{done}. The study now has {study.cases.count():,}.")
