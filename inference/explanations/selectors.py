from collections.abc import Iterable
from random import Random

from inference.engine.saliency.methods import METHODS
from inference.models import Model
from inference.selectors import cases_learned_from, frozen_by
from studyapp.cases.models import Dataset, PredictionSet
from studyapp.cases.tables import key
from studyapp.common.errors import Refusal

METHOD_SPELLINGS = {key(name): code for code, method in METHODS.items() for name in (code, method.label)}
METHOD_SPELLINGS |= {"shap": "kernel-shap", "ig": "integrated-gradients", "eg": "expected-gradients"}


def methods_named(names: Iterable[str]) -> list[str]:
    """Their codes in the usual order; all six if none is named."""
    found = {name: METHOD_SPELLINGS.get(key(name)) for name in names}
    if unknown := [name for name, code in found.items() if code is None]:
        raise Refusal(f'There is no method "{unknown[0]}". There are: {", ".join(METHODS)}.')
    return [code for code in METHODS if code in found.values() or not found]


def frozen_vote(model: Model, dataset: Dataset, modalities: Iterable[str]) -> PredictionSet:
    seen = list(modalities)
    if len(seen) < 2:
        raise Refusal("Only one kind of image is used here, so there is no soft vote to explain.")
    if aid := frozen_by(model, dataset, seen):
        return aid
    raise Refusal(f'To explain its soft vote, first freeze the predictions of "{model}" on {dataset}.')


def cases_in_order(model: Model, dataset: Dataset, modalities: Iterable[str]) -> list[int]:
    """The usable cases in a fixed random order, with those that the model learned from last."""
    usable = dataset.cases.filter(excluded_reason="", images__modality__in=modalities, images__rank=0)
    cases = sorted(set(usable.values_list("pk", flat=True)))
    Random(0).shuffle(cases)
    return sorted(cases, key=cases_learned_from(model, dataset).__contains__)
