from typing import Any

from django import template

from annotation.models import Audit
from studyapp.common.tabs import HEADING, heading_of

register = template.Library()


@register.inclusion_tag(HEADING, takes_context=True)
def audit_heading(context: template.RequestContext, audit: Audit) -> dict[str, Any]:
    is_coordinator = Audit.objects.coordinated_by(context.request.user).filter(pk=audit.pk).exists()
    pages = [
        ("Overview", "annotation:audit", True),
        ("Terms and attributes", "annotation:terms", is_coordinator),
        ("Report", "analysis:audit", True),
        ("Team", "annotation:team", is_coordinator),
        ("Audit trail", "annotation:trail", is_coordinator),
    ]
    return heading_of(context, audit, pages)
