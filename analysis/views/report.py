"""The results page of any source."""

from datetime import datetime
from typing import Any

from django.contrib.admin.views.decorators import staff_member_required
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_POST

from analysis.audits.files import DATA_FILES
from analysis.downloads import READ_FILES
from analysis.editions import COMPLETE, Edition
from analysis.forms import options_form
from analysis.sources import AuditSource, Source, StudySource, source_for
from analysis.stats.errors import AnalysisError
from analysis.stats.report import SECTIONS
from analysis.stats.report.options import Options
from analysis.views.shared import options_query, results_view, start_job
from studyapp.accounts.views import current_user
from studyapp.common.errors import Refusal
from studyapp.common.pages import admin_page, refusals_as_messages
from studyapp.jobs.models import Job
from studyapp.jobs.views import job_page
from studyapp.studies.services.lifecycle import results_uncover

TITLES = {
    "study": "Results",
    "audit": "Report",
    "dataset": "Cases and plots",
    "predictions": "Models compared",
    "table": "Results",
}


@results_view
def page(request: HttpRequest, source: Source) -> HttpResponse:
    form = options_form(source, request.GET)
    context: dict[str, Any] = {"source": source, "form": form, "query": options_query(request)}
    if form.is_valid():
        edition = Edition(source, form.options())
        if not source.is_quick and (request.method == "POST" or not edition.use_newest(COMPLETE)):
            return start_job(request, "analyse", edition, request.get_full_path())
        try:
            context |= _contents(edition, request.GET.get("section", ""))
        except (AnalysisError, Refusal) as error:
            context["problem"] = str(error)
    form.focus(context["section"].key if "section" in context else "")
    context["changed"] = form.errors or form.options() != Options()
    if isinstance(source, StudySource) and source.answer_count:
        rated = context.get("outline", {}).get("rated")
        context["read_files"] = {
            name: text for name, text in READ_FILES.items() if rated or "imrmc" not in name
        }
    if isinstance(source, AuditSource) and source.answer_count:
        context["audit_files"] = DATA_FILES
    return admin_page(request, "analysis/report.html", TITLES[source.kind], **context)


@never_cache
@staff_member_required
def wait(request: HttpRequest, pk: int) -> HttpResponse:
    """The job's own page, which goes on to the result by itself."""
    job = get_object_or_404(Job.objects.visible_to(request.user), pk=pk, kind__in=["analyse", "archive"])
    if job.result_url and job.kind == "analyse":
        return redirect(job.result_url)
    response = job_page(request, pk)
    if job.result_url:
        response["Refresh"] = f"0; url={job.result_url}"
    return response


@require_POST
@staff_member_required
def uncover(request: HttpRequest, pk: int) -> HttpResponse:
    source = source_for(request.user, StudySource.kind, pk)
    assert isinstance(source, StudySource)
    with refusals_as_messages(request):
        results_uncover(source.study, user=current_user(request))
    return redirect(source.url)


def _contents(edition: Edition, wanted: str) -> dict[str, Any]:
    outline = edition.outline()
    keys = outline["sections"]
    if not keys:
        raise AnalysisError("There is nothing to analyse in these reads.")
    return {
        "outline": outline,
        "tabs": {key: SECTIONS[key][0] for key in keys},
        "section": edition.section(wanted if wanted in keys else keys[0]),
        "behind_since": datetime.fromisoformat(outline["made"]) if edition.is_behind else None,
    }
