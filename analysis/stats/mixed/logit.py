"""The mixed logit by the Laplace approximation, with an exact gradient."""

from functools import cached_property

import numpy as np
from scipy.special import expit

from analysis.stats.mixed.blocks import Factor
from analysis.stats.mixed.effects import RandomEffects
from analysis.stats.mixed.fit import MixedFit, Search, named_variances

LARGEST_VARIANCE = 100.0
STARTING_VARIANCE = 0.2


def pseudo_reads(design: np.ndarray) -> tuple[np.ndarray, float]:
    """The penalty that keeps a logit finite: rows to add as half right and half wrong, and their weight.

    There is one read's weight for each coefficient. With arms alone this adds half a right and half a
    wrong answer to each, which is Firth's estimate.
    """
    rows = np.unique(design, axis=0)
    return rows, design.shape[1] / len(rows)


class LogitModel:
    def __init__(
        self, correct: np.ndarray, design: np.ndarray, effects: RandomEffects, penalised: bool = False
    ) -> None:
        self.correct, self.design, self.effects = correct, design, effects
        self.pseudo_rows, self.pseudo_weight = pseudo_reads(design) if penalised else (design[:0], 0.0)
        self.modes = np.zeros(effects.matrix.shape[1])

        cell_means = design @ np.linalg.lstsq(design, correct)[0]
        smoothed = np.clip(cell_means, 0.02, 0.98)
        coefficients = np.linalg.lstsq(design, np.log(smoothed / (1 - smoothed)))[0]
        variances = np.full(len(effects.names), STARTING_VARIANCE)
        _, fitted, factor = self._find_modes(design @ coefficients, variances)
        weights = fitted * (1 - fitted)
        shared = effects.transposed @ (design * weights[:, None])
        self.search = Search(
            self._objective,
            noise=1 / (weights.mean() * effects.reads_per_effect),
            counts=effects.counts,
            largest_variance=LARGEST_VARIANCE,
            information=design.T * weights @ design - shared.T @ factor.solve(shared),
        )
        self.point, lowest = self.search.minimum(np.concatenate([coefficients, variances]))
        self.variances = named_variances(effects.names, self.point[design.shape[1] :])
        self.log_likelihood = -(lowest - self._penalty(self.point[: design.shape[1]])[0])

    @cached_property
    def fit(self) -> MixedFit:
        """Standard errors come from the Hessian over coefficients and variances together, as in glmer."""
        fixed = self.design.shape[1]
        return MixedFit(
            coefficients=self.point[:fixed],
            covariance=self.search.covariance(self.point)[:fixed, :fixed],
            variances=self.variances,
            log_likelihood=self.log_likelihood,
        )

    def _find_modes(self, offset: np.ndarray, variances: np.ndarray) -> tuple[float, np.ndarray, Factor]:
        """Newton's method for the most likely effects, from where the last search left them."""
        effects, precisions = self.effects, self.effects.precisions(variances)

        def loss_at(modes: np.ndarray) -> tuple[float, np.ndarray]:
            logits = offset + effects.matrix @ modes
            softplus = np.maximum(logits, 0) + np.log1p(np.exp(-np.abs(logits)))
            return softplus.sum() - self.correct @ logits + precisions @ modes**2 / 2, expit(logits)

        loss, fitted = loss_at(self.modes)
        for _ in range(100):
            factor = effects.factor(effects.products @ (fitted * (1 - fitted)), variances)
            step = factor.solve(effects.transposed @ (self.correct - fitted) - precisions * self.modes)
            previous = loss
            loss, fitted = loss_at(self.modes + step)
            while loss > previous + 1e-6:
                step /= 2
                loss, fitted = loss_at(self.modes + step)
            self.modes += step
            if np.abs(step).max() < 1e-8:
                break
        return loss, fitted, factor

    def _objective(self, point: np.ndarray) -> tuple[float, np.ndarray]:
        effects = self.effects
        coefficients, variances = point[: self.design.shape[1]], point[self.design.shape[1] :]
        loss, fitted, factor = self._find_modes(self.design @ coefficients, variances)
        weights = fitted * (1 - fitted)
        inverse = factor.inverse_for_traces()
        # The determinant depends on each read's logit through its weight, and the modes move the logits.
        by_logit = (inverse @ effects.products) * weights * (0.5 - fitted)
        by_mode = factor.solve(effects.transposed @ by_logit)
        by_read = fitted - self.correct + by_logit - weights * (effects.matrix @ by_mode)
        by_variance = effects.membership @ (self.modes * (by_mode - self.modes / 2)) / variances**2
        by_variance += effects.log_determinant_slopes(inverse, variances) / 2
        penalty, penalty_slope = self._penalty(coefficients)
        value = loss + effects.log_determinant(factor, variances) / 2 + penalty
        return value, np.concatenate([by_read @ self.design + penalty_slope, by_variance])

    def _penalty(self, coefficients: np.ndarray) -> tuple[float, np.ndarray]:
        logits = self.pseudo_rows @ coefficients
        value = float(np.sum(np.logaddexp(0, logits) - logits / 2))
        return self.pseudo_weight * value, self.pseudo_weight * (expit(logits) - 0.5) @ self.pseudo_rows
