from collections.abc import Iterable
from random import Random

from inference.engine.saliency.methods import METHODS
from inference.models import Model
from studyapp.cases.models import Dataset, Image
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


def cases_in_order(model: Model, dataset: Dataset, modalities: Iterable[str]) -> list[int]:
    """The usable cases in a fixed random order, with those that the model learned from last."""
    hashes, patients = set(model.trained_on_images), set(model.trained_on_patients)
    images = Image.objects.filter(case__dataset=dataset, case__excluded_reason="")
    rows = images.values_list("case", "sha256", "case__patient")
    learned = {case for case, sha256, patient in rows if sha256 in hashes or patient in patients}
    cases = sorted(set(images.filter(modality__in=modalities, rank=0).values_list("case", flat=True)))
    Random(0).shuffle(cases)
    return sorted(cases, key=learned.__contains__)
