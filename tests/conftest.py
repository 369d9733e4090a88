import os
from pathlib import Path

import pytest
from hypothesis import settings as hypothesis_settings

from studyapp.accounts.models import User
from tests.support.studies import launched, make_dataset, make_draft

pytest_plugins = ["tests.support.browser"]

hypothesis_settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
hypothesis_settings.load_profile("seeded")
# Playwright keeps an event loop in the test's thread, which Django would take for asynchronous code.
os.environ["DJANGO_ALLOW_ASYNC_UNSAFE"] = "true"


@pytest.fixture(autouse=True)
def own_media_folder(settings, tmp_path_factory):
    settings.MEDIA_ROOT = tmp_path_factory.mktemp("media")


@pytest.fixture(scope="session")
def shared():
    folder = Path(__file__).resolve().parents[2] / "shared"
    if not folder.is_dir():
        pytest.skip("needs the reference material in ../shared")
    return folder


@pytest.fixture
def coordinator(db):
    return User.objects.create_user("coordinator", password="a long password", is_staff=True, can_create=True)


@pytest.fixture
def coordinator_client(client, coordinator):
    client.force_login(coordinator, backend="django.contrib.auth.backends.ModelBackend")
    return client


@pytest.fixture
def dataset(tmp_path, coordinator):
    return make_dataset(tmp_path / "cases", user=coordinator)


@pytest.fixture
def draft(dataset, coordinator):
    """Unaided against aided, with ten cases, ready to launch."""
    return make_draft(dataset, user=coordinator)


@pytest.fixture
def study(draft):
    return launched(draft)


def pytest_addoption(parser):
    parser.addoption(
        "--pretrained", action="store_true", help="train the whole-study test's model as a user would"
    )
