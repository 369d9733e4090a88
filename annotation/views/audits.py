"""The coordinator's pages about a whole audit."""

from django.conf import settings
from django.contrib import messages
from django.contrib.admin.views.decorators import staff_member_required
from django.core.paginator import Paginator
from django.db.models import Count, Q
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.views.decorators.http import require_POST

from annotation.access import coordinator_view, member_view
from annotation.forms import AuditForm, InstructionsForm, InviteForm, counted_pair_sets
from annotation.models import Annotator, Audit, PairSet
from annotation.services.annotators import annotators_enrol
from annotation.services.audits import audit_delete, audit_start, audit_state_change, instructions_amend
from annotation.services.labels import remaining_turns
from annotation.views.annotators import send_emails, show_links
from studyapp.accounts.services import audit_trail
from studyapp.accounts.views import current_creator, current_user
from studyapp.common.pages import admin_page, refusals_as_messages, refusals_on_form
from studyapp.reading.invitees import invitees_from
from studyapp.reading.views.shared import goes_by_email

QUICK_MILLISECONDS = 1000


@staff_member_required
def audits(request: HttpRequest) -> HttpResponse:
    found = Audit.objects.visible_to(request.user)
    page = Paginator(counted_pair_sets(request.user), 50).get_page(request.GET.get("page"))
    return admin_page(request, "annotation/audits.html", "Audits", audits=found, page=page)


@staff_member_required
def new(request: HttpRequest) -> HttpResponse:
    user = current_creator(request)
    form = AuditForm(request.POST or None, user=user, ticked=request.GET.getlist("pairs"))
    if form.is_valid():
        with refusals_on_form(form):
            return redirect(
                audit_start(pair_sets=form.cleaned_data.pop("chosen"), user=user, **form.cleaned_data)
            )
    more = [field for field in form if field.name not in form.FIRST]
    context = {
        "first": [form[name] for name in form.FIRST],
        "more": more,
        "has_more_errors": any(f.errors for f in more),
    }
    return admin_page(request, "annotation/new.html", "New audit", form=form, **context)


@member_view
def overview(request: HttpRequest, audit: Audit) -> HttpResponse:
    is_coordinator = Audit.objects.coordinated_by(request.user).filter(pk=audit.pk).exists()
    if request.method == "POST" and not is_coordinator:
        raise Http404
    form = InviteForm(request.POST or None)
    if form.is_valid():
        with refusals_on_form(form):
            return _invite(request, audit, form.cleaned_data["people"])
    kinds = dict(audit.items.values_list("kind").annotate(Count("pk")).order_by())
    quick = Count("labels", filter=Q(labels__milliseconds__lt=QUICK_MILLISECONDS))
    annotators = audit.annotators.select_related("participant").annotate(done=Count("labels"), quick=quick)
    rows = [(annotator, _status(annotator)) for annotator in annotators.order_by("pk")]
    return admin_page(
        request,
        "annotation/audit.html",
        audit.name,
        audit=audit,
        form=form,
        is_coordinator=is_coordinator,
        annotators=rows,
        has_labels=any(annotator.done for annotator, _ in rows),
        to_remind=len(_due(audit)) if settings.CAN_SEND_EMAIL else 0,
        screenings=audit.screenings.select_related("pair_set"),
        open_sets=PairSet.objects.visible_to(request.user).filter(audits=audit),
        kinds=kinds,
        total=sum(kinds.values()),
        unmerged=audit.terms.filter(group="", merged_into=None).exclude(marks=None).count(),
        can_email=settings.CAN_SEND_EMAIL,
    )


@require_POST
@coordinator_view
def act(request: HttpRequest, audit: Audit, action: str) -> HttpResponse:
    with refusals_as_messages(request):
        if action in Audit.State.values:
            audit_state_change(audit, state=action, user=current_user(request))
        elif action == "delete":
            audit_delete(audit, user=current_user(request))
            return redirect("annotation:audits")
        elif action == "remind" and settings.CAN_SEND_EMAIL:
            return send_emails(request, audit, _due(audit))
        else:
            raise Http404
    return redirect(audit)


@coordinator_view
def instructions(request: HttpRequest, audit: Audit) -> HttpResponse:
    form = InstructionsForm(request.POST or None, initial={"instructions": audit.instructions})
    if form.is_valid():
        instructions_amend(audit, user=current_user(request), **form.cleaned_data)
        messages.success(request, "Annotators see the new instructions when they next open their page.")
        return redirect(audit)
    return admin_page(
        request, "annotation/instructions.html", "Amend the instructions", audit=audit, form=form
    )


@coordinator_view
def trail(request: HttpRequest, audit: Audit) -> HttpResponse:
    page = Paginator(audit_trail(audit), 200).get_page(request.GET.get("page"))
    return admin_page(request, "annotation/trail.html", "Audit trail", audit=audit, page=page)


def _invite(request: HttpRequest, audit: Audit, text: str) -> HttpResponse:
    invitees = invitees_from(text, [])
    by_email = goes_by_email(request, invitees)
    annotators = annotators_enrol(audit, invitees, user=current_user(request))
    return (send_emails if by_email else show_links)(request, audit, annotators)


def _status(annotator: Annotator) -> str:
    if annotator.has_left:
        return "left"
    if not annotator.position:
        return "invited"
    return "labelling" if remaining_turns(annotator).exists() else "finished"


def _due(audit: Audit) -> list[Annotator]:
    reachable = audit.annotators.exclude(participant__email="") if audit.state == Audit.State.OPEN else []
    return [annotator for annotator in reachable if _status(annotator) in ("invited", "labelling")]
