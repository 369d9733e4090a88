"""What the logit and linear models share: the search over variances, and the result."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize

from analysis.stats.errors import AnalysisError

# The search stops here and not at 0, so that the precision stays finite and the slope informative.
SMALLEST_VARIANCE = 1e-8
SINGULAR_BELOW = 1e-6

Objective = Callable[[np.ndarray], tuple[float, np.ndarray]]


@dataclass(frozen=True)
class MixedFit:
    coefficients: np.ndarray
    covariance: np.ndarray
    variances: dict[str, float]
    log_likelihood: float

    @property
    def singular(self) -> bool:
        return 0 in self.variances.values()


class Search:
    """Coordinates in which the objective's curvature is near 1, so that few steps find its minimum.

    A point holds the coefficients, if any, then the variances. Each variance is searched as
    log(1 + variance / noise), where `noise` is the sampling variance of one of its `counts` effects.
    """

    def __init__(
        self,
        objective: Objective,
        *,
        noise: np.ndarray,
        counts: np.ndarray,
        largest_variance: float,
        information: np.ndarray | None = None,
    ) -> None:
        self.objective, self.noise, self.spread = objective, noise, np.sqrt(counts / 2)
        self.root = np.zeros((0, 0)) if information is None else np.linalg.cholesky(information).T
        self.root_inverse = np.linalg.inv(self.root)
        self.fixed = len(self.root)
        self.lowest, self.highest = (
            self._coordinates(np.r_[np.zeros(self.fixed), np.full(len(noise), limit)])
            for limit in (SMALLEST_VARIANCE, largest_variance)
        )
        self.lowest[: self.fixed], self.highest[: self.fixed] = -np.inf, np.inf

    def minimum(self, start: np.ndarray) -> tuple[np.ndarray, float]:
        if not len(start):
            return start, self.objective(start)[0]
        at = self._coordinates(start)
        # L-BFGS-B now and then stalls beside a limit, and goes on once its memory is cleared.
        for _ in range(4):
            found = minimize(
                self._rescaled,
                at,
                jac=True,
                method="L-BFGS-B",
                bounds=list(zip(self.lowest, self.highest, strict=True)),
                options={"gtol": 5e-5, "ftol": 1e-11, "maxiter": 200, "maxcor": 25},
            )
            at = found.x
            # A slope of 0.005 here is that share of a standard error from the minimum.
            if np.all(np.abs(np.clip(at - found.jac, self.lowest, self.highest) - at) < 0.005):
                return self._point(at), float(found.fun)
        raise AnalysisError("The mixed model did not converge. These reads may be too few for it.")

    def covariance(self, point: np.ndarray) -> np.ndarray:
        """The inverse Hessian at the minimum, with any variance that is at a limit held there."""
        at = self._coordinates(point)
        free = np.flatnonzero((at > self.lowest + 1e-6) & (at < self.highest - 1e-6))
        step = 1e-4
        slope = self._rescaled(at)[1]
        moved = [self._rescaled(at + step * unit)[1] for unit in np.eye(len(at))[free]]
        hessian = (np.reshape(moved, (len(free), len(at))) - slope)[:, free] / step
        # A direction with no curvature is a variance about which the data say nothing.
        values, vectors = np.linalg.eigh((hessian + hessian.T) / 2)
        curved = values > 1e-6
        directions = self._jacobian(point)[:, free] @ vectors[:, curved]
        return directions / values[curved] @ directions.T

    def _coordinates(self, point: np.ndarray) -> np.ndarray:
        coefficients, variances = point[: self.fixed], point[self.fixed :]
        return np.concatenate([self.root @ coefficients, self.spread * np.log1p(variances / self.noise)])

    def _point(self, at: np.ndarray) -> np.ndarray:
        variances = self.noise * np.expm1(at[self.fixed :] / self.spread)
        return np.concatenate([self.root_inverse @ at[: self.fixed], variances])

    def _jacobian(self, point: np.ndarray) -> np.ndarray:
        stretch = (point[self.fixed :] + self.noise) / self.spread
        jacobian = np.diag(np.concatenate([np.zeros(self.fixed), stretch]))
        jacobian[: self.fixed, : self.fixed] = self.root_inverse
        return jacobian

    def _rescaled(self, at: np.ndarray) -> tuple[float, np.ndarray]:
        point = self._point(at)
        value, slope = self.objective(point)
        return value, slope @ self._jacobian(point)


def named_variances(names: list[str], variances: np.ndarray, scale: float = 1.0) -> dict[str, float]:
    return {
        name: float(variance * scale) if variance > SINGULAR_BELOW else 0.0
        for name, variance in zip(names, variances, strict=True)
    }
