from collections import Counter
from itertools import pairwise

import pytest
from django.core import mail
from django.db import IntegrityError
from django.test import Client

from annotation.models import Audit, Label, PairSet, Term
from annotation.pairs.services import pair_set_delete
from annotation.services.annotators import annotator_withdraw
from annotation.services.audits import audit_delete
from annotation.services.terms import terms_merge
from studyapp.accounts.models import Participant, User
from studyapp.accounts.services import audit_trail
from studyapp.common.errors import Refusal
from studyapp.studies.services.team import member_add
from tests.support.audits import enrol, label_next, make_audit, make_pairs, signed_in

pytestmark = pytest.mark.django_db


def sources(audit, pair_set):
    return set(audit.items.filter(pair__pair_set=pair_set).values_list("pair__source", flat=True))


def order(annotator):
    turns = annotator.turns.order_by("position").select_related("item__pair")
    return [(turn.item.pair, turn.item.kind, turn.malignant_side) for turn in turns]


def test_screening_keeps_valid_pairs_and_accounts_for_the_rest():
    first, second = make_pairs("First", invalid=[0]), make_pairs("Second", invalid=[1, 2])
    elsewhere = make_pairs("Third", dataset_name="Clinic", invalid=[5])
    counts = ("attempted", "failed", "not_shared", "not_drawn", "kept")
    assert list(make_audit(first, second).screenings.values_list("kept", flat=True)) == [5, 4]
    audit = make_audit(first, second, elsewhere, only_shared=True, pairs_per_set=2)
    assert list(audit.screenings.values_list(*counts)) == [(6, 1, 2, 1, 2), (6, 2, 1, 1, 2), (6, 1, 0, 3, 2)]
    assert sources(audit, first) == sources(audit, second) < {"source003", "source004", "source005"}


def test_an_audit_that_would_lose_a_model_is_refused_whole():
    first, second = make_pairs("First", count=2, invalid=[0]), make_pairs("Second", count=2, invalid=[1])
    with pytest.raises(Refusal, match="First on Archive” has no image that is valid for every model"):
        make_audit(first, second, only_shared=True)
    assert not Audit.objects.exists()


def test_the_question_fits_the_class_that_the_pairs_run_towards():
    melanoma, carcinoma, naevus = (make_pairs(count=1, target_class=code) for code in ("mel", "BCC", "nv"))
    assert make_audit(melanoma, carcinoma).quality == "malignant"
    assert make_audit(naevus).quality == "like naevus"
    with pytest.raises(Refusal, match=r"different classes \(Melanoma, Naevus\)"):
        make_audit(melanoma, naevus)


def test_each_annotator_gets_every_item_in_their_own_order_with_even_sides():
    sets = [make_pairs(name, count=20, size=(8, 6)) for name in ("First", "Second")]
    audit = make_audit(*sets, control_percent=10, repeat_percent=20)
    orders = [order(enrol(audit)) for _ in range(4)]
    assert len({tuple(turns) for turns in orders}) == 4
    for turns in orders:
        assert Counter(kind for _, kind, _ in turns) == {"pair": 40, "control": 4, "repeat": 8}
        assert set(Counter((p.pair_set_id, side) for p, kind, side in turns if kind == "pair").values()) == {
            10
        }
        places = {(pair, kind): place for place, (pair, kind, _) in enumerate(turns)}
        assert all(
            places[pair, "repeat"] - places[pair, "pair"] > 3 for pair, kind in places if kind == "repeat"
        )
        assert all(one[0].source != two[0].source for one, two in pairwise(turns[:-2]))
    again = make_audit(*sets, control_percent=10, repeat_percent=20)
    assert (again.fingerprint, order(enrol(again))) == (audit.fingerprint, orders[0])
    assert make_audit(*sets, control_percent=10, repeat_percent=20, seed=8).fingerprint != audit.fingerprint


def test_what_has_been_used_cannot_be_deleted():
    audit = make_audit()
    annotator = enrol(audit)
    with pytest.raises(Refusal, match="part of an audit"):
        pair_set_delete(PairSet.objects.get(), user=None)
    label_next(annotator, 1)
    with pytest.raises(Refusal, match="has labels"):
        audit_delete(audit, user=None)
    Label.objects.all().delete()
    audit_delete(audit, user=None)
    assert not Participant.objects.exists()
    pair_set_delete(PairSet.objects.get(), user=None)


def test_deleting_a_leavers_labels_deletes_the_words_that_only_they_used():
    audit = make_audit()
    leaver = enrol(audit)
    label_next(leaver, 1, say=lambda turn: ("A", dict.fromkeys(["mine", "ours", "Hair"], "a_more")))
    label_next(enrol(audit), 1, say=lambda turn: ("A", {"ours": "a_more"}))
    client = signed_in(leaver)
    annotator_withdraw(leaver, keep_labels=False, reason="asked to", user=None)
    assert set(audit.terms.filter(name__in=["mine", "ours", "Hair"]).values_list("name", flat=True)) == {
        "ours",
        "Hair",
    }
    assert client.get(f"{leaver.get_absolute_url()}api/state/").status_code == 403


def test_merges_cannot_make_a_loop():
    audit = make_audit()
    hair, scale = audit.terms.get(name="Hair"), audit.terms.get(name="Scale")
    terms_merge(audit, terms=[hair], into="Scale", user=None)
    with pytest.raises(Refusal, match="itself merged"):
        terms_merge(audit, terms=[scale], into="Hair", user=None)
    with pytest.raises(IntegrityError):
        Term.objects.filter(pk=scale.pk).update(merged_into=scale)


def test_invitations_are_all_or_nothing_and_go_by_link_or_e_mail(
    coordinator, coordinator_client, settings, django_capture_on_commit_callbacks
):
    audit, settings.CAN_SEND_EMAIL = make_audit(user=coordinator), True
    url = audit.get_absolute_url()
    twice = coordinator_client.post(url, {"people": "Bo\na@example.org\nAnn <A@example.org>"})
    assert "listed twice" in twice.text and not audit.annotators.exists()
    assert coordinator_client.post(url, {"people": "Name\tEmail\nLee, Bo\n"}).text.count("/link/") == 1
    with django_capture_on_commit_callbacks(execute=True):
        coordinator_client.post(url, {"people": "Ann O'Hara <ann@example.org>", "email": ""})
    [letter] = mail.outbox
    assert "Dear Ann O'Hara" in letter.body and "compare pairs" in letter.body and "secret" not in letter.body
    link = next(word for word in letter.body.split() if "/link/" in word)
    assert "Which looks more malignant?" in Client().get(link, follow=True).text
    assert "Ann" not in str(list(audit_trail(audit)))
    assert "ann@example.org" in coordinator_client.post(f"{url}annotators/key/").text


def test_roles_hold_for_one_audit_and_outsiders_get_404():
    audit, other = make_audit(), make_audit(make_pairs("Other", count=1))
    annotator, pair = enrol(audit), audit.items.first().pair
    label_next(annotator, 1)
    people = [("c", audit, "coordinator"), ("s", audit, "statistician"), ("o", other, "coordinator")]
    clients = {}
    for name, where, role in people:
        member_add(where, email=name, role=role, user=None)
        clients[name] = Client()
        clients[name].force_login(
            User.objects.get(username=name), "django.contrib.auth.backends.ModelBackend"
        )
    home, report = audit.get_absolute_url(), f"/results/audit/{audit.pk}/"
    for_team = [home, report, f"{report}data/labels.csv", f"{pair.get_absolute_url()}benign/thumbnail"]
    tails = ["terms/", "trail/", "team/", "instructions/", f"annotators/{annotator.pk}/", "preview/"]
    for_coordinators = [home + tail for tail in [*tails, "preview/api/state/", "preview/images/1/A/screen"]]
    for url in for_team + for_coordinators:
        statuses = [clients[name].get(url).status_code for name in "cso"]
        assert statuses == [200, 200 if url in for_team else 404, 404], url
        assert signed_in(annotator).get(url).status_code == 302
    for url in [home, *(home + tail for tail in ["do/closed/", "terms/", "annotators/key/"])]:
        assert [clients[name].post(url, {"people": "X"}).status_code for name in "so"] == [404, 404]
    assert "Ann Example" not in clients["s"].get(home).text
    assert "secretaudit" in clients["s"].get("/audits/").text
    assert clients["s"].get("/audits/new/").status_code == 403
    theirs = {"name": "N", "chosen": pair.pair_set_id}
    assert "Select a valid choice" in str(clients["o"].post("/audits/new/", theirs).context["form"].errors)


def test_the_preview_stores_nothing(coordinator, coordinator_client):
    audit = make_audit(user=coordinator)
    url = f"{audit.get_absolute_url()}preview/api/answers/"
    state = coordinator_client.post(url, {"position": 1}, content_type="application/json").json()
    assert [read["position"] for read in state["reads"]] == [2, 3]
    assert not Label.objects.exists() and not audit.annotators.exists()
