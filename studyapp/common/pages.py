"""What the pages in the admin's frame share."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from django.contrib import admin, messages
from django.core.exceptions import ValidationError
from django.db.models import QuerySet
from django.forms import BaseForm
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils.html import format_html

from studyapp.common.errors import Refusal


def admin_page(request: HttpRequest, template: str, title: str, **context: Any) -> HttpResponse:
    return render(request, template, {**admin.site.each_context(request), "title": title, **context})


@contextmanager
def refusals_as_messages(request: HttpRequest) -> Iterator[None]:
    try:
        yield
    except Refusal as refusal:
        messages.error(request, str(refusal))


@contextmanager
def refusals_on_form(form: BaseForm) -> Iterator[None]:
    """The form comes back as it was filled in, under the refusal."""
    try:
        yield
    except Refusal as refusal:
        form.add_error(None, ValidationError([refusal.summary, *refusal.problems]))


class ListAdmin(admin.ModelAdmin):
    """A list of what the model's `visible_to` filter allows. A row opens the object's own page."""

    actions = None

    def get_queryset(self, request: HttpRequest) -> QuerySet:
        return super().get_queryset(request).visible_to(request.user)  # type: ignore[attr-defined]

    def has_module_permission(self, request: HttpRequest) -> bool:
        return request.user.is_staff

    def has_view_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return request.user.is_staff

    def has_change_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False  # Services do the writing.

    has_add_permission = has_delete_permission = has_change_permission

    def change_view(self, request: HttpRequest, object_id: str, *args: Any, **kwargs: Any) -> HttpResponse:
        found = self.get_object(request, object_id)
        if found is None:
            raise Http404
        return redirect(found)


def pill(state: str, text: str) -> str:
    return format_html('<span class="pill {}">{}</span>', state, text)
