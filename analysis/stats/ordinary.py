"""Ordinary logit and linear fits, and their two-way clustered covariance, by statsmodels."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from statsmodels.genmod.families import Binomial
from statsmodels.genmod.generalized_linear_model import GLM
from statsmodels.regression.linear_model import OLS
from statsmodels.stats.sandwich_covariance import cov_cluster_2groups

from analysis.stats.errors import AnalysisError
from analysis.stats.mixed.logit import pseudo_reads


@dataclass(frozen=True)
class OrdinaryFit:
    coefficients: np.ndarray
    covariance: np.ndarray
    log_likelihood: float
    # Each read's contribution to the score, and the inverse information: the sandwich's two parts.
    scores: np.ndarray
    bread: np.ndarray

    def clustered_covariance(self, reads: pd.DataFrame, repair: bool = False) -> np.ndarray:
        """By reader and by case. It can have negative eigenvalues, which `repair` sets to zero."""
        readers, cases = (pd.factorize(reads[name])[0] for name in ("reader", "case"))
        if not (readers.max() and cases.max()):
            raise AnalysisError("Clustered standard errors need at least two readers and two cases.")
        covariance = cov_cluster_2groups((self.scores, self.bread), readers, cases)[0]
        if not repair:
            return covariance
        values, vectors = np.linalg.eigh(covariance)
        return vectors * values.clip(0) @ vectors.T


def fit_logit(correct: np.ndarray, design: np.ndarray, penalised: bool) -> OrdinaryFit:
    extra, weight = pseudo_reads(design) if penalised else (design[:0], 0.0)
    result = GLM(
        np.append(correct, np.full(len(extra), 0.5)),
        np.vstack([design, extra]),
        family=Binomial(),
        var_weights=np.append(np.ones(len(correct)), np.full(len(extra), weight)),
    ).fit(tol=1e-12)
    fitted = result.fittedvalues[: len(correct)]
    log_likelihood = float(np.log(np.where(correct, fitted, 1 - fitted)).sum())
    covariance = result.cov_params()
    return OrdinaryFit(
        result.params, covariance, log_likelihood, design * (correct - fitted)[:, None], covariance
    )


def fit_linear(seconds: np.ndarray, design: np.ndarray) -> OrdinaryFit:
    result = OLS(seconds, design).fit()
    if result.ssr < 1e-12:
        raise AnalysisError("The times do not vary within an arm, so there is no model to fit.")
    scores = design * result.resid[:, None]
    return OrdinaryFit(
        result.params, result.cov_params(), float(result.llf), scores, result.normalized_cov_params
    )
