"""Which of a model's classes is set against the rest."""

from inference.models import Model
from inference.options import OTHER
from inference.selectors import classes_in
from studyapp.cases.models import Dataset
from studyapp.cases.tables import key
from studyapp.cases.vocabulary import diagnosis_name
from studyapp.common.errors import Refusal


def class_of(model: Model, typed: str = "", dataset: Dataset | None = None) -> str:
    """The model's own name for the class typed; else its positive class, melanoma, or its first."""
    dataset = dataset or model.dataset
    codes = classes_in(model, dataset) if dataset else model.classes
    names = dataset.class_names if dataset else {}
    spellings = {
        own: {key(text) for text in (own, code, names.get(code, ""), diagnosis_name(own) or "") if text}
        for own, code in zip(model.classes, codes, strict=True)
    }
    wanted = typed or model.parts.all()[0].card.positive_class or "melanoma"
    if wanted in spellings:
        return wanted
    if found := [own for own in spellings if key(wanted) in spellings[own]]:
        return found[0]
    if typed:
        raise Refusal(f'"{model}" has no class "{typed}". It has: {", ".join(model.classes)}.')
    return next(own for own in spellings if own != OTHER)
