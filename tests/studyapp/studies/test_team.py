import pytest

from studyapp.accounts.models import User
from studyapp.common.errors import Refusal
from studyapp.studies.models import Study
from studyapp.studies.services.team import member_add, member_remove


def test_a_new_statistician_gets_a_link_and_sees_the_study_but_not_its_data(study):
    assert member_add(study, email="S@example.org", role="statistician", user=None).startswith("/link/")
    member = User.objects.get(username="s@example.org")
    assert Study.objects.visible_to(member).get() == study
    assert not Study.objects.coordinated_by(member).exists()
    assert not member.datasets.exists() and not member.is_creator


def test_adding_an_existing_account_gives_no_way_into_it(study):
    User.objects.create_superuser("root", "root@example.org", "a long password")
    assert member_add(study, email="ROOT@example.org", role="statistician", user=None) is None
    assert User.objects.get(username="root").check_password("a long password")


def test_the_last_coordinator_stays(study):
    with pytest.raises(Refusal, match="needs a coordinator"):
        member_remove(study, study.memberships.get(), user=None)
    with pytest.raises(Refusal, match="needs a coordinator"):
        member_add(study, email="coordinator", role="statistician", user=None)
    assert study.memberships.get().role == "coordinator"


def test_the_data_set_goes_with_the_role_that_gave_it(study, coordinator):
    for role, sees in [("coordinator", True), ("statistician", False), ("coordinator", True)]:
        member_add(study, email="c@example.org", role=role, user=None)
        assert study.dataset.people.filter(email="c@example.org").exists() == sees
    member_remove(study, study.memberships.get(user=coordinator), user=None)
    assert study.dataset.people.contains(coordinator)  # They imported it.
