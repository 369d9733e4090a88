import re

import pytest
from django.test import Client

from studyapp.accounts.models import User
from studyapp.accounts.services import first_administrator_link

PEOPLE = "/admin/accounts/user/"
PASSWORD = "a long password"


@pytest.fixture
def administrator(db, client):
    user = User.objects.create_superuser("admin", password=PASSWORD)
    client.force_login(user, backend="django.contrib.auth.backends.ModelBackend")
    return user


def choose_password(page):
    link = re.search(r"/link/[\w-]+/", page.text)[0]
    Client().post(link, {"new_password1": PASSWORD, "new_password2": PASSWORD})


def signs_in(username):
    return Client().post("/admin/login/", {"username": username, "password": PASSWORD}).status_code == 302


def test_a_person_is_added_by_address_and_signs_in_with_it_in_any_letter_case(client, administrator):
    choose_password(client.post(f"{PEOPLE}add/", {"email": "New@example.org", "is_active": "on"}))
    assert signs_in("NEW@Example.org")
    again = client.post(f"{PEOPLE}add/", {"email": "new@EXAMPLE.org", "is_active": "on"})
    assert "already signs in" in again.text and User.objects.count() == 2


def test_a_forgotten_password_is_replaced_through_a_link(client, administrator, coordinator):
    page = client.post(f"{PEOPLE}{coordinator.pk}/change/", {"is_active": "on", "link": ""})
    assert not signs_in("coordinator")
    choose_password(page)
    assert signs_in("coordinator")


@pytest.mark.parametrize("kept", ["is_active", "is_superuser"])
def test_the_only_administrator_stays_one(client, administrator, kept):
    assert "only administrator" in client.post(f"{PEOPLE}{administrator.pk}/change/", {kept: "on"}).text
    assert User.objects.get().is_superuser and User.objects.get().is_active


@pytest.mark.parametrize("lost", ["is_active", "is_superuser"])
def test_a_server_left_without_an_administrator_starts_and_offers_a_link(administrator, lost):
    User.objects.update(**{lost: False})
    client = Client()
    link = first_administrator_link()
    assert not User.objects.get().check_password(PASSWORD)
    client.post(link, {"new_password1": PASSWORD, "new_password2": PASSWORD})
    assert client.get(PEOPLE).status_code == 200
