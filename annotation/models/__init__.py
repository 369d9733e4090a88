from annotation.models.audits import Audit, AuditMembership, Item, Screening, Term
from annotation.models.labels import Annotator, Label, Mark, Turn
from annotation.models.pairs import Pair, PairSet

__all__ = [
    "Annotator",
    "Audit",
    "AuditMembership",
    "Item",
    "Label",
    "Mark",
    "Pair",
    "PairSet",
    "Screening",
    "Term",
    "Turn",
]
