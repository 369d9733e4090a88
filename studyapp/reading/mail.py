"""Invitations and reminders by e-mail. Each link is made as it is sent, so none is ever stored."""

from collections.abc import Callable, Sequence
from smtplib import SMTPRecipientsRefused

from django.core.mail import EmailMessage, get_connection
from django.db.models import QuerySet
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
    title = Study.objects.get(pk=study).public_title
    report = email_links(
        context, readers, make_link=reader_link, site=site, title=title, letter="reading/email.txt"
    )
    return Outcome(report, reverse("reading:readers", args=[study]), "Back to the readers")


def email_links(
    context: JobContext,
    people: QuerySet,
    *,
    make_link: Callable[..., str],
    site: str,
    title: str,
    letter: str,
) -> str:
    """Write to readers or annotators, and say how it went. `letter` names a template."""
    # A job that is resumed does not write to anyone twice.
    waiting = list(people.exclude(participant__email="").exclude(emailed_at__gte=context.job.created_at))
    reply_to = [context.user.email] if context.user and context.user.email else []
    title = " ".join(title.split())
    refused = []
    try:
        with get_connection() as connection:
            for done, person in enumerate(waiting):
                context.progress(done / len(waiting), f"Writing to {person}")
                link = site + make_link(person, user=context.user, keep_earlier=True)
                is_reminder = bool(person.emailed_at or person.position)
                subject = f"{'Reminder' if is_reminder else 'Invitation'}: {title}"
                facts = {"name": person.participant.name, "title": title, "is_reminder": is_reminder}
                body = render_to_string(letter, facts | {"link": link})
                try:
                    to = [person.participant.email]
                    EmailMessage(subject, body, to=to, reply_to=reply_to, connection=connection).send()
                except SMTPRecipientsRefused:
                    refused.append(person.pseudonym)
                else:
                    people.filter(pk=person.pk).update(emailed_at=timezone.now())
    except OSError as error:
        raise Refusal(
            f"The mail server did not take the messages ({error}). You can copy links instead."
        ) from error
    note = f" The mail server refused the addresses of {', '.join(refused)}." if refused else ""
    return f"Sent {len(waiting) - len(refused)} message(s).{note}"
