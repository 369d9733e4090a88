"""A study's cases as a gallery, in which a draft's are picked by hand."""

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect

from studyapp.cases.gallery import CaseFilterForm, gallery_page
from studyapp.common.pages import admin_page, refusals_as_messages
from studyapp.studies.eligibility import unfit_cases
from studyapp.studies.models import Study
from studyapp.studies.services.design import cases_add, cases_remove
from studyapp.studies.views.access import coordinator_view


@coordinator_view
def cases(request: HttpRequest, study: Study, picking: bool) -> HttpResponse:
    if request.method == "POST":
        ids = [int(pk) for pk in request.POST.getlist("case") if pk.isdecimal() and len(pk) < 18]
        with refusals_as_messages(request):
            if picking:
                cases_add(study, ids, is_practice="practice" in request.POST)
            else:
                cases_remove(study, ids)
            messages.success(request, f"{'Added' if picking else 'Removed'} {len(ids)} case(s).")
        return redirect(request.get_full_path())
    dataset = study.dataset
    shown = dataset.cases.filter(uses__study=study)
    if picking:
        shown = dataset.cases.exclude(uses__study=study).exclude(
            pk__in=unfit_cases(study, dataset.cases.all())
        )
    filters = CaseFilterForm(request.GET, dataset=dataset)
    page = gallery_page(filters.narrow(shown), dataset=dataset, number=request.GET.get("page"))
    uses = study.cases.filter(case__in=[case.pk for case in page])
    return admin_page(
        request,
        "studies/cases.html",
        "Pick cases by hand" if picking else "The study’s cases",
        study=study,
        dataset=dataset,
        filters=filters,
        page=page,
        picking=picking,
        practice=[use.case_id for use in uses if use.is_practice],
        withdrawn=[use.case_id for use in uses if use.is_withdrawn],
        corrected={
            use.case_id: dataset.class_names[use.truth] for use in uses if use.truth != use.stratum
        }.items(),
    )
