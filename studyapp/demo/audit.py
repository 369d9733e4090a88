"""The demo's audit, which finds the shortcut that is planted in the generated lesions."""

from django.db import transaction

from annotation.models import Annotator, Audit, PairSet
from annotation.services.annotators import annotator_withdraw, annotators_enrol
from annotation.services.audits import audit_start
from annotation.services.labels import remaining_turns
from annotation.services.terms import terms_merge
from inference.counterfactuals.services import counterfactuals_start
from inference.models import Model
from studyapp.accounts.models import User
from studyapp.cases.models import Dataset
from studyapp.demo.data import Sample
from studyapp.demo.studies import MALIGNANT_WORDS, SEED, STATISTICIAN, demo_user
from studyapp.reading.services.enrolment import Invitee
from studyapp.studies.models import Membership
from studyapp.studies.services.team import member_add

PAIRS = 16  # With its controls and repeats, one set of 20.
SIMULATED_ANNOTATORS = 2


def pair_set_for(model: Model, dataset: Dataset, sample: Sample, user: User) -> PairSet:
    """Towards the most malignant class, in dermoscopy where there is any."""
    made = dataset.pair_sets.filter(model_name=model.name).order_by("pk")
    if not made.exists():
        names = dataset.class_names
        malignant = (
            code for word in MALIGNANT_WORDS for code in sample.classes if word in names[code].lower()
        )
        modalities = list(dataset.modality_names)
        counterfactuals_start(
            model=model,
            dataset=dataset,
            positive_class=next(malignant, sample.classes[0]),
            modality="dermoscopic" if "dermoscopic" in modalities else modalities[0],
            limit=PAIRS,
            user=user,
            here=True,
        )
    return made[0]


@transaction.atomic
def open_audit(pair_set: PairSet, coordinator: User) -> Audit:
    """Labelled by simulated annotators, whose own words are merged as a coordinator would merge them."""
    from studyapp.demo.annotators import OWN_WORDS, simulated_annotator_label

    name = f"Audit with simulated annotators ({pair_set.dataset_name})"[:200]
    if found := pair_set.audits.filter(name=name, state=Audit.State.OPEN).first():
        return found
    audit = audit_start(
        name=name,
        pair_sets=[pair_set],
        user=coordinator,
        seed=SEED,
        public_title="DermStudy demo",
        control_percent=10,
        repeat_percent=10,
    )
    member_add(
        audit, email=demo_user(STATISTICIAN).username, role=Membership.Role.STATISTICIAN, user=coordinator
    )
    people = [Invitee(f"Simulated annotator {number + 1}") for number in range(SIMULATED_ANNOTATORS)]
    for annotator in annotators_enrol(audit, people, is_simulated=True, user=coordinator):
        simulated_annotator_label(annotator)
    for attribute, (words, is_opposite) in OWN_WORDS.items():
        if terms := list(audit.terms.filter(name=words)):
            terms_merge(audit, terms=terms, into=attribute, is_opposite=is_opposite, user=coordinator)
    return audit


@transaction.atomic
def visitor_annotator(audit: Audit, coordinator: User) -> Annotator:
    """Someone who has labelled to the end gets to start again."""
    if visitor := audit.annotators.filter(participant__name="Demo annotator", has_left=False).first():
        if remaining_turns(visitor).exists():
            return visitor
        annotator_withdraw(visitor, keep_labels=True, reason="The demo was started again.", user=coordinator)
    return annotators_enrol(audit, [Invitee("Demo annotator")], user=coordinator)[0]
