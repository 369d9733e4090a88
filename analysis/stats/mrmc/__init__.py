"""Multi-reader multi-case analysis of AUC, sensitivity and specificity."""

from analysis.stats.mrmc.analysis import Mrmc, analyse_mrmc
from analysis.stats.mrmc.roc import RocCurve, roc_curve, roc_curves

__all__ = ["Mrmc", "RocCurve", "analyse_mrmc", "roc_curve", "roc_curves"]
