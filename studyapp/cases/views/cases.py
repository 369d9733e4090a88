"""The gallery, one case, and its images."""

from django.contrib.admin.views.decorators import staff_member_required
from django.http import FileResponse, Http404, HttpRequest, HttpResponse, HttpResponseBase
from django.shortcuts import get_object_or_404, redirect
from django.utils.cache import get_conditional_response
from django.views.decorators.cache import cache_control

from studyapp.accounts.views import current_user
from studyapp.cases.gallery import CaseFilterForm, gallery_page
from studyapp.cases.models import Case, Dataset, Image
from studyapp.cases.services import case_exclude, case_include
from studyapp.cases.views.datasets import visible_dataset
from studyapp.common.pages import admin_page, refusals_as_messages

SIZES = ("thumbnail", "screen", "full")


@staff_member_required
def gallery(request: HttpRequest, pk: int) -> HttpResponse:
    dataset = visible_dataset(request, pk)
    filters = CaseFilterForm(request.GET, dataset=dataset)
    page = gallery_page(filters.narrow(dataset.cases.all()), dataset=dataset, number=request.GET.get("page"))
    return admin_page(request, "cases/gallery.html", "Cases", dataset=dataset, filters=filters, page=page)


@staff_member_required
def case_page(request: HttpRequest, pk: int) -> HttpResponse:
    case = get_object_or_404(Case, pk=pk, dataset__in=Dataset.objects.visible_to(request.user))
    dataset = case.dataset
    if request.method == "POST":
        with refusals_as_messages(request):
            if "include" in request.POST:
                case_include(case=case, user=current_user(request))
            else:
                case_exclude(case=case, reason=request.POST.get("reason", ""), user=current_user(request))
        return redirect(request.get_full_path())

    # The gallery's filters come along, so that "next" walks through what was found there.
    found = CaseFilterForm(request.GET, dataset=dataset).narrow(dataset.cases.order_by("pk"))
    names = dataset.modality_names
    images = sorted(case.images.all(), key=lambda image: (image.rank, list(names).index(image.modality)))
    aids = []
    for prediction in case.predictions.select_related("prediction_set__dataset").order_by("prediction_set"):
        aid = prediction.prediction_set
        bars = zip(aid.class_names.values(), prediction.probabilities, strict=True)
        aids.append((aid, sorted(bars, key=lambda bar: -bar[1])[:5]))
    return admin_page(
        request,
        "cases/case.html",
        f"Case {case}",
        case=case,
        dataset=dataset,
        images=[(image, names[image.modality]) for image in images],
        metadata=[
            (name, case.metadata.get(code, "not known")) for code, name in dataset.metadata_names.items()
        ],
        aids=aids,
        same_patient=dataset.cases.filter(patient=case.patient).exclude(pk=case.pk)[:20],
        previous=found.filter(pk__lt=case.pk).last(),
        next=found.filter(pk__gt=case.pk).first(),
    )


@staff_member_required
@cache_control(private=True, no_cache=True)
def image_file(request: HttpRequest, pk: int, size: str) -> HttpResponseBase:
    image = get_object_or_404(Image, pk=pk, case__dataset__in=Dataset.objects.visible_to(request.user))
    if size not in SIZES:
        raise Http404
    tag = f'"{image.sha256}"'
    if unchanged := get_conditional_response(request, etag=tag):
        return unchanged
    try:
        return FileResponse(getattr(image, size).open(), headers={"ETag": tag})
    except (FileNotFoundError, ValueError):
        raise Http404 from None
