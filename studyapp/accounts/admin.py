from typing import Any

from django.contrib import admin, messages
from django.contrib.auth.models import Group
from django.db.models import QuerySet
from django.http import HttpRequest

from studyapp.accounts.models import User
from studyapp.accounts.services import password_link_issue
from studyapp.accounts.views import current_user, full_url

admin.site.unregister(Group)  # Roles are per study.


@admin.register(User)
class UserAdmin(admin.ModelAdmin):
    """For administrators: no one else is given Django's model permissions."""

    list_display = ["username", "email", "can_create", "is_superuser", "is_active"]
    fields = ["username", "email", "can_create", "is_superuser", "is_active"]
    search_fields = ["username", "email"]
    actions = ["reset_password"]

    def save_model(self, request: HttpRequest, obj: User, form: Any, change: bool) -> None:
        obj.is_staff = True
        obj.save()
        if not change:
            self._show_link(request, obj)

    def has_delete_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False  # The audit trail names them. Switch off "active" instead.

    @admin.action(description="Make a link to choose a new password", permissions=["change"])
    def reset_password(self, request: HttpRequest, queryset: QuerySet[User]) -> None:
        for user in queryset.exclude(pk=current_user(request).pk):
            self._show_link(request, user)

    def _show_link(self, request: HttpRequest, user: User) -> None:
        link = full_url(request, password_link_issue(user))
        messages.success(request, f"Send {user} this link, on which they choose a password: {link}")
