from typing import cast

from django.conf import settings
from django.contrib.auth import login
from django.contrib.auth.forms import SetPasswordForm
from django.core.exceptions import PermissionDenied
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.cache import never_cache

from studyapp.accounts.access import LINK_COOKIE
from studyapp.accounts.models import Invitation, User
from studyapp.accounts.services import links_revoke
from studyapp.common.pages import admin_page


def current_user(request: HttpRequest) -> User:
    """For views behind `staff_member_required`."""
    return cast(User, request.user)


def current_creator(request: HttpRequest) -> User:
    """For the pages that start new work."""
    if not current_user(request).is_creator:
        raise PermissionDenied
    return current_user(request)


def full_url(request: HttpRequest, path: str) -> str:
    return settings.SITE_URL + path if settings.SITE_URL else request.build_absolute_uri(path)


def link_needed(request: HttpRequest) -> HttpResponse:
    return render(request, "accounts/link_needed.html", status=403)


@never_cache
def open_link(request: HttpRequest, token: str) -> HttpResponse:
    """Opening a link stores nothing, so a mail scanner's visit uses nothing up."""
    invitation = Invitation.objects.opened_by(token).exclude(user__is_active=False).first()
    if invitation is None:
        return link_needed(request)
    if invitation.user:
        return _sign_in(request, invitation.user, invitation.destination)
    response = redirect(invitation.destination)
    # Checked on every request, so revoking works at once. The path keeps readers who share a computer apart.
    response.set_cookie(
        LINK_COOKIE,
        token,
        path=invitation.destination,
        httponly=True,
        samesite="Lax",
        secure=request.is_secure(),
    )
    return response


def _sign_in(request: HttpRequest, user: User, destination: str) -> HttpResponse:
    form = None
    if not user.has_usable_password():
        form = SetPasswordForm(user, request.POST if request.method == "POST" else None, label_suffix="")
    if request.method != "POST" or (form and not form.is_valid()):
        return admin_page(request, "accounts/sign_in.html", "Welcome", form=form, person=user)
    if form:
        form.save()
        links_revoke(user)  # Whoever passed the link on must not keep a way in.
    login(request, user, backend="django.contrib.auth.backends.ModelBackend")
    return redirect(destination)
