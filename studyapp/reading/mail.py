"""Invitations and reminders by e-mail. Each link is made as it is sent, so none is ever stored."""

from collections.abc import Sequence
from smtplib import SMTPRecipientsRefused

from django.core.mail import EmailMessage, get_connection
from django.template.loader import render_to_string
from django.urls import reverse
from django.utils import timezone

from studyapp.accounts.models import User
from studyapp.common.errors import Refusal
from studyapp.jobs.models import Job
from studyapp.jobs.registry import Outcome
from studyapp.jobs.runner import JobContext
from studyapp.jobs.services import job_start
from studyapp.reading.models import Enrolment
from studyapp.reading.services.enrolment import reader_link
from studyapp.studies.models import Study


def emails_start(study: Study, enrolments: Sequence[Enrolment], *, site: str, user: User) -> Job:
    params = {"study": study.pk, "enrolments": [enrolment.pk for enrolment in enrolments], "site": site}
    return job_start(kind="email_readers", title=f"E-mail readers of {study}", params=params, user=user)


def email_readers(context: JobContext, *, study: int, enrolments: list[int], site: str) -> Outcome:
    readers = Enrolment.objects.filter(pk__in=enrolments, status=Enrolment.Status.ACTIVE)
    # A job that is resumed does not write to anyone twice.
    waiting = list(readers.exclude(participant__email="").exclude(emailed_at__gte=context.job.created_at))
    reply_to = [context.user.email] if context.user and context.user.email else []
    refused = []
    try:
        with get_connection() as connection:
            for done, enrolment in enumerate(waiting):
                context.progress(done / len(waiting), f"Writing to {enrolment}")
                link = site + reader_link(enrolment, user=context.user, keep_earlier=True)
                subject, body = _letter(enrolment, link)
                try:
                    to = [enrolment.participant.email]
                    EmailMessage(subject, body, to=to, reply_to=reply_to, connection=connection).send()
                except SMTPRecipientsRefused:
                    refused.append(enrolment.pseudonym)
                else:
                    readers.filter(pk=enrolment.pk).update(emailed_at=timezone.now())
    except OSError as error:
        raise Refusal(
            f"The mail server did not take the messages ({error}). You can copy links instead."
        ) from error
    note = f" The mail server refused the addresses of {', '.join(refused)}." if refused else ""
    back = reverse("reading:readers", args=[study])
    return Outcome(f"Sent {len(waiting) - len(refused)} message(s).{note}", back, "Back to the readers")


def _letter(enrolment: Enrolment, link: str) -> tuple[str, str]:
    is_reminder = bool(enrolment.emailed_at or enrolment.position)
    title = " ".join(enrolment.study.public_title.split())
    context = {"name": enrolment.participant.name, "title": title, "link": link, "is_reminder": is_reminder}
    return f"{'Reminder' if is_reminder else 'Invitation'}: {title}", render_to_string(
        "reading/email.txt", context
    )
