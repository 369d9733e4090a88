"""The linear mixed model, by REML or maximum likelihood, with Satterthwaite's degrees of freedom."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from analysis.stats.errors import AnalysisError
from analysis.stats.mixed.effects import RandomEffects
from analysis.stats.mixed.fit import MixedFit, Search, named_variances

LARGEST_RATIO = 1e4
STARTING_RATIO = 0.1


@dataclass(frozen=True)
class _Profile:
    """The best coefficients and residual variance, given the other variances as ratios to it."""

    value: float
    slope: np.ndarray
    coefficients: np.ndarray
    residual_variance: float
    unscaled_covariance: np.ndarray
    # Slopes, by each ratio, of the generalised cross-products of the design and of the residuals.
    information_slopes: np.ndarray
    residual_slopes: np.ndarray


class LinearModel:
    def __init__(
        self, outcome: np.ndarray, design: np.ndarray, effects: RandomEffects, reml: bool = True
    ) -> None:
        self.effects, self.reml = effects, reml
        self.degrees = len(outcome) - design.shape[1] * reml
        # Fitting to least-squares residuals keeps the cross-products small, and so precise.
        self.least_squares = np.linalg.lstsq(design, outcome)[0]
        residuals = outcome - design @ self.least_squares
        if residuals.var() < 1e-12:
            raise AnalysisError("The times do not vary within an arm, so there is no model to fit.")
        columns = np.column_stack([design, residuals])
        self.squares, self.shared = columns.T @ columns, effects.transposed @ columns
        self.cross_products = effects.products @ np.ones(len(outcome))
        self.names = list(effects.names)
        counts, sizes = effects.counts, effects.reads_per_effect
        if effects.pairs is not None:
            # The reads of one reader and case share an effect. Its inverse covariance has a closed
            # form in their sums, so these many effects never enter the matrix.
            self.pair_sizes = effects.pairs.sum(axis=0)
            self.pair_columns = effects.pairs.T @ columns
            self.pair_effects = (effects.pairs.T @ effects.matrix).tocsr()
            self.pair_products = effects.layout.outer_products(self.pair_effects)
            self.names.append("reader:case")
            counts, sizes = np.append(counts, len(self.pair_sizes)), np.append(sizes, self.pair_sizes.mean())
        self.search = Search(self._objective, noise=1 / sizes, counts=counts, largest_variance=LARGEST_RATIO)
        self.point, lowest = self.search.minimum(np.full(len(counts), STARTING_RATIO))
        self.log_likelihood = -lowest
        self._best = self._profile(self.point)
        self.variances = named_variances(self.names, self.point, self._best.residual_variance)

    @cached_property
    def fit(self) -> MixedFit:
        best = self._best
        return MixedFit(
            coefficients=self.least_squares + best.coefficients,
            covariance=best.residual_variance * best.unscaled_covariance,
            variances=self.variances | {"residual": best.residual_variance},
            log_likelihood=self.log_likelihood,
        )

    def satterthwaite_df(self, contrast: np.ndarray) -> float:
        best = self._best
        solved = best.unscaled_covariance @ contrast
        # Slopes of the log of the contrast's variance. The residual variance adds an independent part.
        slopes = best.residual_slopes / (best.residual_variance * self.degrees)
        slopes = slopes - best.information_slopes @ solved @ solved / (contrast @ solved)
        return float(2 / (slopes @ self._ratio_covariance @ slopes + 2 / self.degrees))

    @cached_property
    def _ratio_covariance(self) -> np.ndarray:
        return self.search.covariance(self.point)

    def _objective(self, ratios: np.ndarray) -> tuple[float, np.ndarray]:
        profile = self._profile(ratios)
        return profile.value, profile.slope

    def _profile(self, ratios: np.ndarray) -> _Profile:
        squares, square_slopes, log_determinant, slope = self._generalised_squares(ratios)
        unscaled = np.linalg.inv(squares[:-1, :-1])
        coefficients = unscaled @ squares[:-1, -1]
        to_residual = np.append(-coefficients, 1)
        residual_variance = float(to_residual @ squares @ to_residual) / self.degrees
        residual_slopes = square_slopes @ to_residual @ to_residual
        information_slopes = square_slopes[:, :-1, :-1]
        deviance = log_determinant + self.degrees * (1 + np.log(2 * np.pi * residual_variance))
        slope = slope + residual_slopes / residual_variance
        if self.reml:
            deviance -= np.linalg.slogdet(unscaled)[1]
            slope += (information_slopes * unscaled).sum(axis=(1, 2))
        return _Profile(
            value=float(deviance) / 2,
            slope=slope / 2,
            coefficients=coefficients,
            residual_variance=residual_variance,
            unscaled_covariance=unscaled,
            information_slopes=information_slopes,
            residual_slopes=residual_slopes,
        )

    def _generalised_squares(self, ratios: np.ndarray) -> tuple[np.ndarray, np.ndarray, float, np.ndarray]:
        """[X y]' inverse(V) [X y] and log det(V), each followed by its slopes."""
        effects = self.effects
        own = ratios[: len(effects.names)]
        squares, shared, cross_products = self.squares, self.shared, self.cross_products
        if effects.pairs is not None:
            inflation = 1 + self.pair_sizes * ratios[-1]
            shrinkage = ratios[-1] / inflation
            shrunk = self.pair_columns * shrinkage[:, None]
            squares = squares - self.pair_columns.T @ shrunk
            shared = shared - self.pair_effects.T @ shrunk
            cross_products = cross_products - self.pair_products @ shrinkage
        factor = effects.factor(cross_products, own)
        modes, inverse = factor.solve(shared), factor.inverse_for_traces()
        log_determinant = effects.log_determinant(factor, own)
        slope = effects.log_determinant_slopes(inverse, own)
        square_slopes = -(modes.T * (effects.membership / own[:, None] ** 2)[:, None, :]) @ modes
        if effects.pairs is not None:
            left = (self.pair_columns - self.pair_effects @ modes) / inflation[:, None]
            square_slopes = np.concatenate([square_slopes, [-left.T @ left]])
            log_determinant += float(np.log(inflation).sum())
            leverage = inverse @ self.pair_products
            slope = np.append(slope, np.sum((self.pair_sizes - leverage / inflation) / inflation))
        return squares - shared.T @ modes, square_slopes, log_determinant, slope
