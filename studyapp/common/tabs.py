"""The heading of a study or an audit: its name and state, over a tab for each of its pages."""

from collections.abc import Iterable
from typing import Any

from django.template import RequestContext
from django.urls import reverse

HEADING = "admin/work_heading.html"


def heading_of(context: RequestContext, work: Any, pages: Iterable[tuple[str, str, bool]]) -> dict[str, Any]:
    """For an inclusion tag. Each page is its label, its URL's name, and whether this person has it."""
    tabs = {reverse(page, args=[work.pk]): label for label, page, is_offered in pages if is_offered}
    current = max((url for url in tabs if context.request.path.startswith(url)), key=len, default="")
    title = context.get("title")
    subtitle = "" if title in (work.name, tabs.get(current)) else title
    return {"work": work, "tabs": tabs, "current": current, "subtitle": subtitle}
