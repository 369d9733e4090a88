"""An arm as a reader sees it: the real page and screens, over a queue that is made up and stores nothing."""

from typing import Any

from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import get_object_or_404, render
from django.urls import reverse
from django.views.decorators.csrf import csrf_exempt

from studyapp.reading.images import blinded_image
from studyapp.reading.screens import image_file, page_context, screen_header, screen_of
from studyapp.reading.views.shared import previewed_position
from studyapp.studies.eligibility import unfit_cases
from studyapp.studies.models import Arm, Read, Study, StudyCase
from studyapp.studies.views.access import coordinator_view

PREVIEW_CASES = 10


def _reads(study: Study, arm_pk: int) -> list[Read]:
    arm = get_object_or_404(Arm, study=study, pk=arm_pk)
    chosen = study.dataset.cases.filter(uses__study=study) if study.cases.exists() else study.dataset.cases
    candidates = study.dataset.cases.filter(
        pk__in=list(chosen.order_by("key").values_list("pk", flat=True)[:200])
    )
    fit = candidates.exclude(pk__in=unfit_cases(study, candidates)).order_by("key")[:PREVIEW_CASES]
    common = {"arm": arm, "period": 1, "stage": 1, "kind": Read.Kind.MAIN, "out_of": len(fit)}
    return [
        Read(position=n, number=n, study_case=StudyCase(case=case), **common) for n, case in enumerate(fit, 1)
    ]


def _base_url(study: Study, arm_pk: int) -> str:
    return reverse("reading:preview", args=[study.pk, arm_pk])


@coordinator_view
def page(request: HttpRequest, study: Study, arm_pk: int) -> HttpResponse:
    arm = get_object_or_404(Arm, study=study, pk=arm_pk)
    study.classes = study.classes or list(study.dataset.class_names)
    context = page_context(study, _base_url(study, arm_pk))
    preview = {"arm": arm, "back": study.get_absolute_url(), "has_cases": bool(_reads(study, arm_pk))}
    return render(request, "reading/read.html", {**context, "preview": preview})


@csrf_exempt  # It writes nothing.
@coordinator_view
def api(request: HttpRequest, study: Study, arm_pk: int, action: str) -> HttpResponse:
    study.classes = study.classes or list(study.dataset.class_names)
    reads = _reads(study, arm_pk)
    position = previewed_position(request)

    def screen(read: Read) -> dict[str, Any]:
        return screen_of(study, read, _base_url(study, arm_pk))

    if action == "starts" and 0 < position <= len(reads):
        return JsonResponse(screen(reads[position - 1]) | {"seconds_left": reads[0].arm.time_limit})
    upcoming = [
        screen_header(study, r) if r.arm.time_limit else screen(r) for r in reads[position : position + 2]
    ]
    return JsonResponse(
        {"status": "reading" if upcoming else "finished", "answered": position, "reads": upcoming}
    )


@coordinator_view
def image(
    request: HttpRequest, study: Study, arm_pk: int, position: int, slot: int, rendition: str
) -> HttpResponse:
    read = next((read for read in _reads(study, arm_pk) if read.position == position), None)
    return blinded_image(image_file(read, slot, rendition) if read else None)
