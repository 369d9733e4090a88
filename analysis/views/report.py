"""The results page of any source, and its downloads."""

import mimetypes
from collections.abc import Callable, Iterator
from dataclasses import asdict
from datetime import datetime
from functools import wraps
from typing import Any

from django.contrib import messages
from django.contrib.admin.views.decorators import staff_member_required
from django.http import Http404, HttpRequest, HttpResponse, StreamingHttpResponse
from django.http.response import HttpResponseBase
from django.shortcuts import get_object_or_404, redirect
from django.urls import reverse
from django.utils.http import content_disposition_header
from django.utils.text import slugify
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_POST

from analysis.audits.files import DATA_FILES, data_file
from analysis.downloads import READ_FILES, read_file
from analysis.editions import ARCHIVE, COMPLETE, Edition
from analysis.forms import options_form
from analysis.sources import AuditSource, Source, StudySource, source_for
from analysis.stats.errors import AnalysisError
from analysis.stats.figures.chart import FIGURE_FORMATS
from analysis.stats.report import SECTIONS
from analysis.stats.report.options import Options
from analysis.stats.writers import TABLE_FORMATS, write_tables
from studyapp.accounts.views import current_user
from studyapp.common.errors import Refusal
from studyapp.common.pages import admin_page, refusals_as_messages
from studyapp.jobs.models import Job
from studyapp.jobs.services import job_start
from studyapp.jobs.views import job_page
from studyapp.studies.services.lifecycle import results_uncover

View = Callable[..., HttpResponseBase]
TITLES = {
    "study": "Results",
    "audit": "Report",
    "dataset": "Cases and plots",
    "predictions": "Models compared",
    "table": "Results",
}
ALL_TABLES = "all"


def results_view(view: View) -> View:
    """The one gate to any result: the user may see the source, and a study's results are uncovered."""

    @never_cache
    @staff_member_required
    @wraps(view)
    def guarded(request: HttpRequest, kind: str, pk: int | str, **kwargs: Any) -> HttpResponseBase:
        source = source_for(request.user, kind, pk)
        if isinstance(source, StudySource) and source.study.results_covered:
            return _covered(request, source) if view.__name__ == "page" else redirect(source.url)
        return view(request, source, **kwargs)

    return guarded


@results_view
def page(request: HttpRequest, source: Source) -> HttpResponse:
    form = options_form(source, request.GET)
    context: dict[str, Any] = {"source": source, "form": form, "query": _query(request)}
    if form.is_valid():
        edition = Edition(source, form.options())
        if not source.is_quick and (request.method == "POST" or not edition.use_newest(COMPLETE)):
            return _start(request, "analyse", edition, request.get_full_path())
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


@results_view
def item_file(request: HttpRequest, source: Source, section: str, key: str, ending: str) -> HttpResponseBase:
    edition = Edition(source, _options(request, source))
    if not source.is_quick and not edition.use_newest(COMPLETE):
        return redirect(f"{source.url}?{_query(request)}")
    try:
        found = edition.section(section) if section in edition.outline()["sections"] else None
    except (AnalysisError, Refusal):
        found = None
    if found and ending in TABLE_FORMATS:
        if tables := [table for table in found.tables if key in (table.key, ALL_TABLES)]:
            name = f"{section}-tables" if key == ALL_TABLES else key
            return as_download(HttpResponse(write_tables(tables, ending)), source, f"{name}.{ending}")
    elif found and ending in FIGURE_FORMATS:
        for chart in (chart for chart in found.charts if chart.key == key):
            return as_download(HttpResponse(edition.figure(chart, ending)), source, f"{key}.{ending}")
    raise Http404


@results_view
def reads(request: HttpRequest, source: Source, name: str) -> HttpResponseBase:
    if not isinstance(source, StudySource) or name not in READ_FILES:
        raise Http404
    study, options = source.study, _options(request, source)
    if name == "reads-imrmc.csv" and (not study.positive_classes or study.arms.filter(code="truth").exists()):
        messages.error(request, "iMRMC needs a study with positive classes, and no arm named “truth”.")
        return redirect(source.url)

    def chunks() -> Iterator[bytes]:
        yield b""  # The download begins before the answers are read.
        from analysis.material.study import study_reads

        yield from read_file(name, study, study_reads(study, options))

    return as_download(StreamingHttpResponse(chunks()), source, name)


@results_view
def audit_data(request: HttpRequest, source: AuditSource, name: str) -> HttpResponseBase:
    if name not in DATA_FILES or not source.answer_count:
        raise Http404
    options = _options(request, source)

    def chunks() -> Iterator[bytes]:
        yield b""  # The download begins before the labels are read.
        yield from data_file(name, source.frames(options))

    return as_download(StreamingHttpResponse(chunks()), source, name)


@results_view
def archive(request: HttpRequest, source: Source) -> HttpResponseBase:
    """POST asks for the archive of the answers as they stand; GET fetches the newest one made."""
    edition = Edition(source, _options(request, source))
    if request.method == "POST" and not (edition.folder / ARCHIVE).exists():
        return _start(request, "archive", edition, request.get_full_path())
    if not edition.use_newest(ARCHIVE):
        messages.info(request, "Something has changed since that archive was made. Ask for a new one.")
        return redirect(f"{source.url}?{_query(request)}")
    return as_download(HttpResponse((edition.folder / ARCHIVE).read_bytes()), source, "results.zip")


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


def _covered(request: HttpRequest, source: StudySource) -> HttpResponse:
    study = source.study
    planned = sum(study.seats.values_list("read_count", flat=True))
    return admin_page(
        request, "analysis/covered.html", "Results", source=source, study=study, planned=planned
    )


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


def _options(request: HttpRequest, source: Source) -> Options:
    form = options_form(source, request.GET)
    if not form.is_valid():
        raise Http404
    return form.options()


def _query(request: HttpRequest) -> str:
    """The options in force, without the section."""
    query = request.GET.copy()
    for name in [name for name in query if name == "section" or not query[name]]:
        del query[name]
    return query.urlencode()


def _start(request: HttpRequest, kind: str, edition: Edition, url: str) -> HttpResponse:
    source = edition.source
    params = {"kind": source.kind, "pk": str(source.pk), "options": asdict(edition.options), "url": url}
    active = Job.objects.filter(kind=kind, started_by=current_user(request), state__in=["waiting", "running"])
    title = f"{'Analyse' if kind == 'analyse' else 'Make the archive of'} {source.title}"
    job = next((job for job in active if job.params == params), None)
    job = job or job_start(kind=kind, title=title, params=params, user=request.user)
    return redirect(reverse("analysis:wait", args=[job.pk]))


def as_download(response: HttpResponseBase, source: Source, name: str) -> HttpResponseBase:
    response["Content-Type"] = mimetypes.guess_type(name)[0] or "application/octet-stream"
    file_name = f"{slugify(source.title)[:60] or 'dermstudy'}-{name}"
    response["Content-Disposition"] = content_disposition_header(True, file_name) or ""
    return response
