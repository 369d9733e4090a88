"""Mixed models with crossed reader and case effects, giving the same answers as lme4."""

from analysis.stats.mixed.effects import RandomEffects
from analysis.stats.mixed.fit import MixedFit
from analysis.stats.mixed.linear import LinearModel
from analysis.stats.mixed.logit import LogitModel

__all__ = ["LinearModel", "LogitModel", "MixedFit", "RandomEffects"]
