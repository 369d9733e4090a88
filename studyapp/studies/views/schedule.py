"""The schedule's balance, planned for a draft and stored for a launched study."""

from typing import Any

from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse

from studyapp.common.pages import admin_page
from studyapp.studies.balance import PICTURE_SEATS, balance_counts, balance_picture
from studyapp.studies.checklist import schedule_problems
from studyapp.studies.models import Study
from studyapp.studies.schedule import planned_queues, stored_queues
from studyapp.studies.views.access import member_view


@member_view
def schedule(request: HttpRequest, study: Study) -> HttpResponse:
    context: dict[str, Any] = {"problems": schedule_problems(study) if study.is_draft else []}
    if not context["problems"]:
        seats = study.seats.select_related("group")
        # About as many reads on each page, however long the queues are.
        per_page = max(2, min(PICTURE_SEATS, 10_000 // study.cases.count()))
        page = Paginator(seats, per_page).get_page(request.GET.get("page"))
        if study.is_draft:
            # Planning every seat of a large draft would take seconds. Launch counts them all.
            context["is_partial"] = page.paginator.num_pages > 2
            counts = balance_counts(study, planned_queues(study, page if context["is_partial"] else seats))
        else:
            counts = study.freezes.values_list("balance", flat=True).last() or []
        picture = balance_picture(
            study, planned_queues(study, page) if study.is_draft else stored_queues(page)
        )
        context |= {
            "counts": counts,
            "total": sum(row["reads"] for row in counts),
            "picture": picture,
            "page": page,
        }
    return admin_page(request, "studies/schedule.html", "Schedule", study=study, **context)
