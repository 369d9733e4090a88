from django import forms
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.views.decorators.http import require_POST

from studyapp.accounts.views import current_user, full_url
from studyapp.common.pages import admin_page, refusals_as_messages, refusals_on_form
from studyapp.studies.models import Membership, Study
from studyapp.studies.services.team import member_add, member_remove
from studyapp.studies.views.access import coordinator_view


class MemberForm(forms.Form):
    email = forms.EmailField(label="E-mail address", max_length=150)
    role = forms.ChoiceField(
        widget=forms.RadioSelect,
        initial=Membership.Role.STATISTICIAN,
        choices=[
            (Membership.Role.STATISTICIAN, "Statistician: sees the design and the results, under pseudonyms"),
            (
                Membership.Role.COORDINATOR,
                "Coordinator: runs the study, and sees its readers and its data set",
            ),
        ],
    )


@coordinator_view
def team(request: HttpRequest, study: Study) -> HttpResponse:
    form, link = MemberForm(request.POST or None, label_suffix=""), None
    if form.is_valid():
        with refusals_on_form(form):
            path = member_add(study, user=current_user(request), **form.cleaned_data)
            if path is None:
                return redirect(request.path)
            link = (form.cleaned_data["email"], full_url(request, path))
            form = MemberForm(label_suffix="")
    members = study.memberships.select_related("user").order_by("role", "id")
    return admin_page(
        request, "studies/team.html", "Team", study=study, form=form, link=link, members=members
    )


@require_POST
@coordinator_view
def remove(request: HttpRequest, study: Study, member_pk: int) -> HttpResponse:
    membership = get_object_or_404(study.memberships, pk=member_pk)
    with refusals_as_messages(request):
        member_remove(membership, user=current_user(request))
        if membership.user == request.user:
            return redirect("admin:index")
    return redirect("studies:team", study.pk)
