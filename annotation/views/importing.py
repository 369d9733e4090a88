from django.contrib.admin.views.decorators import staff_member_required
from django.http import HttpRequest, HttpResponse, JsonResponse

from annotation.forms import PairsImportForm
from studyapp.accounts.views import current_creator
from studyapp.cases.models import Dataset
from studyapp.cases.uploads import MAX_UPLOAD_BYTES, upload_import_start, within_upload_limit
from studyapp.common.pages import admin_page


@within_upload_limit
@staff_member_required
def import_page(request: HttpRequest) -> HttpResponse:
    """The page's script asks about the name before a long upload, and then posts the form."""
    user = current_creator(request)
    if request.method == "POST":
        form = PairsImportForm(request.POST, request.FILES)
        if not form.is_valid():
            return JsonResponse(
                {"problems": [text for texts in form.errors.values() for text in texts]}, status=400
            )
        job = upload_import_start(kind="import_pairs", user=user, **form.cleaned_data)
        return JsonResponse({"next": job.get_absolute_url()})
    if "name" in request.GET:
        return JsonResponse({"problems": list(PairsImportForm(request.GET).errors.get("name", []))})
    form, datasets = PairsImportForm(label_suffix=""), Dataset.objects.visible_to(user)
    context = {"form": form, "datasets": datasets, "limit": MAX_UPLOAD_BYTES}
    return admin_page(request, "annotation/import.html", "Import pairs", **context)
