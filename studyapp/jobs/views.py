from django.contrib.admin.views.decorators import staff_member_required
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import get_object_or_404, redirect

from studyapp.common.pages import admin_page, refusals_as_messages
from studyapp.jobs.models import Job
from studyapp.jobs.services import job_cancel, job_resume


@staff_member_required
def job_page(request: HttpRequest, pk: int) -> HttpResponse:
    job = get_object_or_404(Job.objects.visible_to(request.user), pk=pk)
    if request.method != "POST":
        return admin_page(request, "jobs/job.html", job.title, job=job)
    with refusals_as_messages(request):
        (job_resume if "resume" in request.POST else job_cancel)(job)
    return redirect(job)


@staff_member_required
def job_status(request: HttpRequest, pk: int) -> JsonResponse:
    job = get_object_or_404(Job.objects.visible_to(request.user), pk=pk)
    return JsonResponse({"state": job.state, "progress": job.progress, "message": job.message})
