"""A report is a list of sections, each built from the same material. Importing this loads no pandas."""

from importlib import import_module
from typing import TYPE_CHECKING

from analysis.stats.report.section import Section

if TYPE_CHECKING:
    from analysis.stats.audit.material import AuditMaterial
    from analysis.stats.report.material import Material

# Key: title, and the module whose function of that name fills the section.
SECTIONS = {
    "summary": ("Main results", "comparisons"),
    "regression": ("Regression", "comparisons"),
    "readers": ("Accuracy and time", "readers"),
    "roc": ("Sensitivity and AUC", "roc"),
    "agreement": ("Agreement", "readers"),
    "reliance": ("Reliance", "readers"),
    "models": ("Models", "cases"),
    "cases": ("Cases", "cases"),
    "methods": ("Methods and flow", "comparisons"),
    "relied_on": ("What the model relies on", "audit"),
    "examples": ("Example pairs", "audit"),
    "annotators": ("Annotators", "audit_annotators"),
    "parts": ("Automatic shares", "audit"),
    "audit_methods": ("Methods and flow", "audit"),
}


def build_section(material: "Material | AuditMaterial", key: str) -> Section:
    title, module = SECTIONS[key]
    section = Section(key, title)
    with section.attempt():
        getattr(import_module(f"{__name__}.{module}"), key)(section, material)
    section.declare(material.declarations)
    return section
