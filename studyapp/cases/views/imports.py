"""An import in two steps: upload, then check what was understood."""

import re
from collections import Counter
from dataclasses import asdict
from pathlib import Path
from typing import Any

from django.contrib.admin.views.decorators import staff_member_required
from django.http import Http404, HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import redirect
from django.urls import reverse

from studyapp.accounts.views import current_creator
from studyapp.cases.forms import CheckForm, ImportForm, NamedForm
from studyapp.cases.layouts.columns import ROLES
from studyapp.cases.layouts.draft import Draft, draft_of
from studyapp.cases.layouts.plan import Choices
from studyapp.cases.sources import open_source
from studyapp.cases.tables import key
from studyapp.cases.uploads import MAX_UPLOAD_BYTES, kept_import_start, upload_keep, within_upload_limit
from studyapp.common.errors import Refusal
from studyapp.common.pages import admin_page

ROLE_FIELD = "role:"
EXAMPLES = 3
FOR_THE_COMMAND = re.compile(r" \(on the command line, [^)]*\)")


@within_upload_limit
@staff_member_required
def import_page(request: HttpRequest) -> HttpResponse:
    """The page's script posts the form, so that it can send a folder and show how far it has come."""
    current_creator(request)
    if request.method != "POST":
        form = ImportForm(label_suffix="")
        return admin_page(request, "cases/import.html", "Import cases", form=form, limit=MAX_UPLOAD_BYTES)
    form = ImportForm(request.POST, request.FILES)
    if not form.is_valid():
        return JsonResponse(
            {"problems": [text for texts in form.errors.values() for text in texts]}, status=400
        )
    given = form.cleaned_data
    path = upload_keep(upload=given["upload"], listing=given["listing"])
    # In the session, so that only the uploader can go on with it.
    request.session[f"upload:{path.stem}"] = [str(path), given["name"], given["upload"].name]
    return JsonResponse({"next": reverse("cases:check", args=[path.stem])})


@staff_member_required
def name_check(request: HttpRequest) -> HttpResponse:
    """Asked before a long upload, so that a name that is taken is known at once."""
    current_creator(request)
    return JsonResponse({"problems": list(NamedForm(request.GET).errors.get("name", []))})


@staff_member_required
def check_page(request: HttpRequest, token: str) -> HttpResponse:
    user, kept = current_creator(request), f"upload:{token}"
    if kept not in request.session:
        raise Http404
    location, name, shown_as = request.session[kept]
    path = Path(location)
    if "discard" in request.POST or not path.exists():
        path.unlink(missing_ok=True)
        del request.session[kept]
        return redirect("cases:import")

    form = CheckForm(request.POST or {"name": name}, label_suffix="")
    form.full_clean()
    choices = Choices(
        roles={f.removeprefix(ROLE_FIELD): request.POST[f] for f in request.POST if f.startswith(ROLE_FIELD)},
        diagnoses=form.cleaned_data.get("diagnoses", []),
        look_alikes=form.cleaned_data["look_alikes"],
        skip_missing=form.cleaned_data["skip_missing"],
    )
    try:
        with open_source(path, scratch=path.parent, name=shown_as) as source:
            draft = draft_of(source, choices)
    except Refusal as refusal:
        shown: dict[str, Any] = {"problems": refusal.problems or [refusal.summary]}
    else:
        shown = _preview(draft)
    if "import" in request.POST and form.is_valid() and not shown["problems"]:
        del request.session[kept]
        named = {field: form.cleaned_data[field] for field in ("name", "credit")}
        return redirect(
            kept_import_start(path=path, user=user, shown_as=shown_as, choices=asdict(choices), **named)
        )
    return admin_page(request, "cases/check.html", f"Check {shown_as}", form=form, roles=ROLES, **shown)


def _preview(draft: Draft) -> dict[str, Any]:
    plan = draft.plan
    stated = {key(heading): role for heading, role in plan.roles.items()}
    columns: dict[str, dict[str, Any]] = {}
    for sheet in plan.sheets:
        for heading in sheet.table.columns:
            field = draft.fields.get(heading)
            usual = field.code if field and field.code in ROLES else "other"
            role = sheet.columns.roles.get(heading)
            columns.setdefault(
                key(heading),
                {
                    "heading": heading,
                    "examples": list(dict.fromkeys(filter(None, sheet.table.cells(heading))))[:EXAMPLES],
                    "role": role or stated.get(key(heading), usual),
                    "is_offered": field and field.is_offered,
                },
            )
    counts = Counter(case.truth for case in draft.cases)
    return {
        "problems": [FOR_THE_COMMAND.sub("", problem) for problem in plan.problems],
        "notes": plan.notes,
        "published": plan.published,
        "columns": list(columns.values()),
        "classes": [(item["name"], counts[item["code"]]) for item in draft.classes],
        "modalities": [item["name"] for item in draft.modalities if item["code"] != "image"],
        "cases": len(draft.cases),
        "images": len(plan.entries),
        "patients": len({case.patient for case in draft.cases}),
    }
