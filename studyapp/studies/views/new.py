from django.contrib.admin.views.decorators import staff_member_required
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect

from studyapp.accounts.views import current_creator
from studyapp.common.pages import admin_page, refusals_on_form
from studyapp.studies.forms.new import NewStudyForm
from studyapp.studies.protocol_checks import protocol_parse
from studyapp.studies.services import create


@staff_member_required
def new(request: HttpRequest) -> HttpResponse:
    user = current_creator(request)
    initial = {"dataset": request.GET.get("dataset")}
    form = NewStudyForm(request.POST or None, request.FILES or None, user=user, initial=initial)
    if form.is_valid():
        given = form.cleaned_data
        basics = {"name": given["name"], "dataset": given["dataset"], "user": user}
        with refusals_on_form(form):
            if given["template"] == "file":
                return redirect(create.study_from_protocol(protocol_parse(given["protocol"]), **basics))
            return redirect(create.study_create(template=given["template"], **basics))
    return admin_page(request, "studies/new.html", "New study", form=form)
