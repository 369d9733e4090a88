"""Pair sets, their contact sheets and their pictures."""

from django.contrib.admin.views.decorators import staff_member_required
from django.core.files.storage import default_storage
from django.core.paginator import Paginator
from django.db.models import Q, QuerySet
from django.http import FileResponse, Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.views.decorators.cache import cache_control

from annotation.models import Audit, Item, Pair, PairSet
from annotation.pairs.services import pair_set_delete
from annotation.pairs.summary import summary_of
from studyapp.accounts.views import current_user
from studyapp.common.pages import admin_page, refusals_as_messages

PAIRS_PER_PAGE = 60


def _pair_set(request: HttpRequest, pk: int) -> PairSet:
    return get_object_or_404(PairSet.objects.visible_to(request.user).select_related("dataset"), pk=pk)


def _chosen(request: HttpRequest, pair_set: PairSet) -> QuerySet[Pair]:
    return pair_set.pairs.exclude(problem="") if request.GET.get("show") == "failed" else pair_set.pairs.all()


@staff_member_required
def pair_set_page(request: HttpRequest, pk: int) -> HttpResponse:
    pair_set = _pair_set(request, pk)
    if request.method == "POST":
        with refusals_as_messages(request):
            pair_set_delete(pair_set, user=current_user(request))
            return redirect("annotation:audits")
    return admin_page(
        request,
        "annotation/pair_set.html",
        pair_set.name,
        pair_set=pair_set,
        summary=summary_of(pair_set),
        page=Paginator(_chosen(request, pair_set), PAIRS_PER_PAGE).get_page(request.GET.get("page")),
        is_used=pair_set.screenings.exists(),
        audits=pair_set.audits.filter(pk__in=Audit.objects.visible_to(request.user)),
    )


@staff_member_required
def sheet(request: HttpRequest, pk: int) -> HttpResponse:
    from annotation.pairs.sheet import contact_sheet

    pair_set = _pair_set(request, pk)
    page = Paginator(_chosen(request, pair_set), PAIRS_PER_PAGE).get_page(request.GET.get("page"))
    title = f"{pair_set}. In each pair, the right image is meant to score as {pair_set.target_name}."
    title += " Generated lesions." if pair_set.is_generated else ""
    headers = {"Content-Disposition": f'attachment; filename="contact-sheet-{page.number}.jpg"'}
    return HttpResponse(contact_sheet([p for p in page if p.benign], title), "image/jpeg", headers=headers)


@staff_member_required
def pair_page(request: HttpRequest, pk: int) -> HttpResponse:
    pair = get_object_or_404(Pair, pk=pk, pair_set__in=PairSet.objects.visible_to(request.user))
    siblings = pair.pair_set.pairs
    return admin_page(
        request,
        "annotation/pair.html",
        f"{pair}: {pair.source}",
        pair=pair,
        pair_set=pair.pair_set,
        steps=["benign", *(f"step{index + 1}" for index in range(pair.step_count)), "malignant"],
        has_original=bool(pair.file("original", "thumbnail")),
        shares=sorted(
            ((part, 100 * share) for part, share in pair.shares.items()), key=lambda part: -part[1]
        ),
        previous=siblings.filter(number__lt=pair.number).last(),
        next=siblings.filter(number__gt=pair.number).first(),
    )


@staff_member_required
@cache_control(private=True, max_age=3600)
def picture(request: HttpRequest, pk: int, name: str, size: str) -> FileResponse:
    """For those who see the pair's set, and for the team of an audit that shows it."""
    shown = Item.objects.filter(pair=pk, audit__in=Audit.objects.visible_to(request.user)).values("pair")
    allowed = Q(pair_set__in=PairSet.objects.visible_to(request.user)) | Q(pk__in=shown)
    stored = get_object_or_404(Pair, allowed, pk=pk).file(name, size)
    if not stored:
        raise Http404
    return FileResponse(default_storage.open(stored))
