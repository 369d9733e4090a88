from typing import Any

from django import template

from studyapp.common.tabs import HEADING, heading_of
from studyapp.studies.models import Study

register = template.Library()


@register.inclusion_tag(HEADING, takes_context=True)
def study_heading(context: template.RequestContext, study: Study) -> dict[str, Any]:
    is_coordinator = Study.objects.coordinated_by(context.request.user).filter(pk=study.pk).exists()
    pages = [
        ("Overview", "studies:study", True),
        ("Cases", "studies:cases", is_coordinator),
        ("Schedule", "studies:schedule", True),
        ("Readers", "reading:readers", is_coordinator and not study.is_draft),
        ("Results", "analysis:study", not study.is_draft),
        ("Team", "studies:team", is_coordinator),
        ("Audit trail", "studies:trail", is_coordinator),
    ]
    return heading_of(context, study, pages)
