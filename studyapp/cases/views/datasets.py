"""A data set's own page, and what is brought into it."""

from django.contrib import messages
from django.contrib.admin.views.decorators import staff_member_required
from django.db.models import Count, Q
from django.http import Http404, HttpRequest, HttpResponse, StreamingHttpResponse
from django.shortcuts import get_object_or_404, redirect

from studyapp.accounts.services import audit_trail
from studyapp.accounts.views import current_user
from studyapp.cases import services
from studyapp.cases.forms import ProbabilitiesForm
from studyapp.cases.gallery import gallery_page
from studyapp.cases.models import Dataset, Image
from studyapp.cases.tables import MAX_BYTES
from studyapp.cases.vendor_table import prediction_set_import
from studyapp.common.errors import Refusal
from studyapp.common.pages import admin_page, refusals_as_messages


def visible_dataset(request: HttpRequest, pk: int) -> Dataset:
    return get_object_or_404(Dataset.objects.visible_to(request.user), pk=pk)


@staff_member_required
def dataset_page(request: HttpRequest, pk: int) -> HttpResponse:
    dataset = visible_dataset(request, pk)
    if request.method == "POST":
        with refusals_as_messages(request):
            _change(request, dataset)
        return redirect(dataset)

    counts = {
        "count": Count("pk"),
        "patients": Count("patient", distinct=True),
        "excluded": Count("pk", filter=~Q(excluded_reason="")),
    }
    by_class = {row["truth"]: row for row in dataset.cases.values("truth").annotate(**counts)}
    images = dict(Image.objects.filter(case__dataset=dataset).values_list("modality").annotate(Count("pk")))
    withheld = dataset.cases.values_list("withheld", flat=True)[:500]
    return admin_page(
        request,
        "cases/dataset.html",
        dataset.name,
        dataset=dataset,
        classes=[{**item, **by_class.get(item["code"], {})} for item in dataset.classes],
        total=dataset.cases.aggregate(**counts),
        modalities=[(name, images.get(code, 0)) for code, name in dataset.modality_names.items()],
        withheld=list(dict.fromkeys(heading for fields in withheld for heading in fields)),
        sample=gallery_page(dataset.cases.all(), dataset=dataset, number="1")[:8],
        prediction_sets=dataset.predictionsets.annotate(count=Count("predictions")).order_by("pk"),
        overlay_sets=dataset.overlaysets.annotate(count=Count("overlays")).order_by("pk"),
        people=dataset.people.order_by("username"),
        history=audit_trail(dataset)[:100],
    )


def _change(request: HttpRequest, dataset: Dataset) -> None:
    user = current_user(request)

    def chosen(field: str) -> str:
        if not request.POST[field].isdecimal():
            raise Http404
        return request.POST[field]

    if "share" in request.POST:
        services.dataset_share(dataset=dataset, email=request.POST["share"], user=user)
    elif "unshare" in request.POST:
        person = get_object_or_404(dataset.people, pk=chosen("unshare"))
        services.dataset_unshare(dataset=dataset, person=person, user=user)
    elif "delete_aid" in request.POST:
        aid = get_object_or_404(dataset.predictionsets, pk=chosen("delete_aid"))
        services.prediction_set_delete(prediction_set=aid, user=user)
        messages.success(request, f'Deleted "{aid}".')


@staff_member_required
def delete_page(request: HttpRequest, pk: int) -> HttpResponse:
    dataset = visible_dataset(request, pk)
    if request.method != "POST":
        return admin_page(request, "cases/delete.html", f"Delete {dataset}?", dataset=dataset)
    with refusals_as_messages(request):
        services.dataset_delete(dataset=dataset, user=current_user(request))
        messages.success(request, f'Deleted "{dataset}".')
    return redirect("admin:cases_dataset_changelist")


@staff_member_required
def probabilities_page(request: HttpRequest, pk: int) -> HttpResponse:
    dataset = visible_dataset(request, pk)
    form = ProbabilitiesForm(request.POST or None, request.FILES or None, label_suffix="")
    refusal = None
    if form.is_valid():
        table = form.cleaned_data["table"]
        try:
            aid = prediction_set_import(
                dataset=dataset,
                name=form.cleaned_data["name"],
                source=table.read(MAX_BYTES + 1),
                file_name=table.name,
                user=current_user(request),
            )
        except Refusal as error:
            refusal = error
        else:
            covered = f"{aid.predictions.count():,} of the {dataset.cases.count():,} cases"
            messages.success(request, f'Froze "{aid}" on {covered}.')
            return redirect(dataset)
    title = "Import a model's probabilities"
    return admin_page(request, "cases/probabilities.html", title, dataset=dataset, form=form, refusal=refusal)


@staff_member_required
def probabilities_blank(request: HttpRequest, pk: int) -> StreamingHttpResponse:
    from analysis.stats.writers.delimited import csv_chunks

    dataset = visible_dataset(request, pk)
    blanks = [""] * len(dataset.classes)
    keys = dataset.cases.order_by("key").values_list("key", flat=True)
    rows = [["case", *dataset.class_names], *([key, *blanks] for key in keys)]
    headers = {"Content-Disposition": 'attachment; filename="probabilities.csv"'}
    return StreamingHttpResponse(csv_chunks(rows), content_type="text/csv; charset=utf-8", headers=headers)
