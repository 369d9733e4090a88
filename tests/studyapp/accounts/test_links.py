from datetime import timedelta

import pytest
from django.core.management import call_command
from django.test import Client
from django.utils import timezone

from studyapp.accounts.models import Invitation, User
from studyapp.accounts.services import first_administrator_link
from studyapp.reading.services.enrolment import reader_link, reader_links_revoke
from tests.support.studies import enrol

PASSWORD = {"new_password1": "a long password", "new_password2": "a long password"}


def test_a_link_is_stored_hashed_and_outlives_a_mail_scanners_visit(study, capsys):
    link = reader_link(enrol(study))
    assert [Client().get(link, follow=True).status_code for _ in range(3)] == [200] * 3
    call_command("dumpdata")
    assert link.split("/")[2] not in capsys.readouterr().out


@pytest.mark.parametrize("end", ["expired", "revoked", "replaced"])
def test_an_ended_link_also_ends_its_open_browser(study, client, end):
    enrolment = enrol(study)
    link = reader_link(enrolment)
    client.get(link)
    if end == "expired":
        Invitation.objects.update(expires_at=timezone.now() - timedelta(seconds=1))
    else:
        (reader_links_revoke if end == "revoked" else reader_link)(enrolment, user=None)
    home = enrolment.get_absolute_url()
    assert [client.get(path).status_code for path in (link, home, f"{home}api/state/")] == [403] * 3


def test_the_person_who_uploaded_the_truth_reads_from_the_start_like_anyone(study, coordinator_client):
    home = coordinator_client.get(reader_link(enrol(study))).url
    state = coordinator_client.get(f"{home}api/state/")
    assert state.json()["answered"] == 0
    assert "secret" not in state.text + coordinator_client.get(home).text


def test_the_first_account_is_made_through_a_link_that_works_once(db, client):
    link = first_administrator_link()
    client.get(link)
    assert client.get("/admin/").status_code == 302
    client.post(link, PASSWORD)
    assert client.get("/admin/").status_code == 200
    assert Client().post(link, PASSWORD).status_code == 403
    assert first_administrator_link() is None


def test_invite_prints_a_link_for_a_new_coordinator(db, client, capsys):
    call_command("invite", "New@example.org")
    client.post(capsys.readouterr().out.strip().removeprefix("http://127.0.0.1:8000"), PASSWORD)
    user = User.objects.get(username="new@example.org")
    assert user.check_password("a long password") and user.is_creator and not user.is_superuser


def test_guessing_passwords_is_throttled(client, coordinator):
    def sign_in(password):
        return client.post("/admin/login/", {"username": "coordinator", "password": password}).status_code

    assert [sign_in("wrong") for _ in range(10)][-2:] == [200, 429]
    assert sign_in("a long password") == 429
