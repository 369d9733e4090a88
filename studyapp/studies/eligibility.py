"""Which of a data set's cases a study can show, given its arms."""

from collections import defaultdict
from itertools import chain

from django.db.models import QuerySet

from studyapp.cases.models import Aid, Case, Image, Overlay, OverlaySet, Prediction, PredictionSet
from studyapp.studies.models import Study


def unfit_cases(study: Study, cases: QuerySet[Case]) -> dict[int, str]:
    """The first reason why each of these cases cannot be shown, by id. Fit cases are absent."""
    arms = list(study.arms.all())
    rows = list(cases.values_list("pk", "patient", "excluded_reason"))
    reasons = {pk: f"excluded as unfit ({reason})" for pk, _, reason in rows if reason}
    everyone = {pk for pk, *_ in rows}

    def rule_out(ids: set[int], reason: str) -> None:
        for pk in ids:
            reasons.setdefault(pk, reason)

    images = list(Image.objects.filter(case__in=cases).values_list("case", "modality", "rank", "sha256"))
    for code in dict.fromkeys(chain.from_iterable(arm.modalities for arm in arms)):
        have = {case for case, modality, rank, _ in images if modality == code and rank == 0}
        rule_out(everyone - have, f"no image of the kind “{study.dataset.modality_names[code]}”")

    prediction_sets = list(PredictionSet.objects.filter(shown_in__arm__study=study).distinct())
    overlay_sets = list(OverlaySet.objects.filter(arms__study=study).distinct())
    aids: list[Aid] = [*prediction_sets, *overlay_sets]
    for aid in aids:
        hashes, patients = set(aid.trained_on_images), set(map(str.casefold, aid.trained_on_patients))
        seen = {case for case, *_, sha256 in images if sha256 in hashes}
        seen |= {pk for pk, patient, _ in rows if patient.casefold() in patients}
        rule_out(seen, f"the model behind “{aid}” was trained on this image or patient")
    for aid in prediction_sets:
        predicted = Prediction.objects.filter(prediction_set=aid).values_list("case", flat=True)
        rule_out(everyone - set(predicted), f"no prediction in “{aid}”")
    for arm in arms:
        if arm.overlay_set:
            maps = Overlay.objects.filter(overlay_set=arm.overlay_set, image__modality__in=arm.modalities)
            blank = defaultdict(list)
            for case, is_blank in maps.filter(image__rank=0).values_list("image__case", "is_blank"):
                blank[case].append(is_blank)
            rule_out(everyone - set(blank), f"no heat map in “{arm.overlay_set}” for arm {arm.code}’s images")
            rule_out({pk for pk in everyone & set(blank) if any(blank[pk])}, "its heat map is blank")
    return reasons


def sample_pool(study: Study, order: list[int] | None = None) -> dict[str, list[int]]:
    """Fit cases by class: one for each patient, and no image twice. `order` decides which one stays."""
    cases = study.dataset.cases.all()
    unfit = unfit_cases(study, cases)
    facts = {pk: (truth, patient) for pk, truth, patient in cases.values_list("pk", "truth", "patient")}
    hashes = defaultdict(set)
    for case, sha256 in Image.objects.filter(case__in=cases).values_list("case", "sha256"):
        hashes[case].add(sha256)
    pool: dict[str, list[int]] = {code: [] for code in study.dataset.class_names}
    patients: set[str] = set()
    images: set[str] = set()
    for pk in facts if order is None else order:
        truth, patient = facts[pk]
        if pk not in unfit and truth in pool and patient not in patients and images.isdisjoint(hashes[pk]):
            pool[truth].append(pk)
            patients.add(patient)
            images.update(hashes[pk])
    return pool
