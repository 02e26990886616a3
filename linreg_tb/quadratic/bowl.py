"""The loss as descent sees it: a bowl, whose curvatures decide how descent will go."""

from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from linreg_tb.core.dataset import Array
from linreg_tb.core.settings import Settings
from linreg_tb.quadratic.least_squares import LeastSquares
from linreg_tb.quadratic.moments import Moments
from linreg_tb.quadratic.scaling import Scaling


class Bowl:
    """loss(θ) = ‖design·θ − target‖², where θ = (w…, b) are the parameters for the scaled features."""

    def __init__(self, moments: Moments, settings: Settings, scaling: Scaling | None = None) -> None:
        self.moments, self._gain = moments, settings.gain
        self.weight = moments.rows if settings.loss == "sse" else 1  # a sum is n times a mean
        self.exact = LeastSquares(moments, settings.intercept, settings.l2 / self.weight)
        self.scaling = scaling or self.exact.scaling(settings.scale)

        spread = np.pad(moments.factor[:, :-1] @ self.scaling.matrix, ((0, 0), (0, 1)))
        level = np.append(self.scaling.apply(moments.mean[:-1]), settings.intercept)
        self.design = np.sqrt(self.weight) * np.vstack([spread, level])
        self.target = np.sqrt(self.weight) * np.append(moments.factor[:, -1], moments.mean[-1])
        if settings.l2:
            penalty = np.sqrt(settings.l2) * np.pad(self.scaling.matrix, ((0, 0), (0, 1)))
            self.design = np.vstack([self.design, penalty])
            self.target = np.append(self.target, np.zeros(len(penalty)))

    def loss(self, seen: Array) -> Array:
        return np.asarray(np.sum((seen @ self.design.T - self.target) ** 2, axis=-1))

    def gradient(self, seen: Array) -> Array:
        return np.asarray(2 * (seen @ self.design.T - self.target) @ self.design)

    def gap(self, seen: Array, floor: float = 0.01) -> Array:
        """The largest relative error among the coefficients, in the data's units."""
        return np.asarray(self.exact.errors(self.scaling.to_units(seen), floor).max(axis=-1))

    def stand_in(self) -> tuple[Array, Array]:
        """features + 2 rows of (Z, y) with the table's means and covariance, so with its loss everywhere."""
        mean, factor = self.moments.mean, self.moments.factor
        rows = len(factor) + 1
        # Orthonormal columns that each sum to zero spread the factor about the mean.
        about = np.sqrt(rows) * np.linalg.qr(np.ones((rows, 1)), mode="complete")[0][:, 1:]
        Z = self.scaling.apply(mean[:-1]) + about @ (factor[:, :-1] @ self.scaling.matrix)
        return Z, mean[-1] + about @ factor[:, -1]

    @cached_property
    def optimum(self) -> Array:
        return self.scaling.to_seen(self.exact.optimum)

    @cached_property
    def least_loss(self) -> float:
        return float(self.loss(self.optimum))

    @cached_property
    def spectrum(self) -> tuple[Array, Array]:
        """The Hessian's eigenvalues, largest first, and eigenvectors as rows, without the flat ones."""
        _, sigma, axes = np.linalg.svd(self.design, full_matrices=False)
        curved = max(1, self.exact.rank + self.exact.intercept)
        return np.maximum(2 * self._gain * sigma[:curved] ** 2, 1e-100), axes[:curved]

    @property
    def steepest(self) -> float:
        return float(self.spectrum[0][0])

    @property
    def flattest(self) -> float:
        return float(self.spectrum[0][-1])

    @property
    def condition_number(self) -> float:
        return self.steepest / self.flattest

    def lr_limit(self, momentum: float = 0.0) -> float:
        """Above this rate, full-batch descent overshoots the steepest direction by more with every step."""
        return 2 * (1 + momentum) / self.steepest

    def offset(self, seen: Array) -> Array:
        """How far from the optimum, along each eigenvector."""
        return (seen - self.optimum) @ self.spectrum[1].T

    def excess(self, seen: Array) -> Array:
        """The loss above the least possible, without the rounding of a subtraction."""
        return np.asarray(self.offset(seen) ** 2 @ self.spectrum[0] / (2 * self._gain))

    def forecast(self, start: Array, lr: float, momentum: float, steps: ArrayLike) -> Array:
        """Where full-batch descent from rest will be after each of these numbers of steps.

        Along an eigenvector of curvature λ, a step multiplies (offset, velocity) by one fixed 2×2
        matrix. Repeated squaring raises it to any power, so a billion steps cost thirty.
        """
        curvatures, axes = self.spectrum
        left = np.array(steps, dtype=np.int64)[:, None]
        beta = np.full_like(curvatures, momentum)
        a, b, c, d = 1 - lr * curvatures, -lr * beta, curvatures, beta
        offset = np.tile(self.offset(start), (len(left), 1))
        velocity = np.zeros_like(offset)
        with np.errstate(all="ignore"):
            while left.any():
                odd = left % 2 == 1
                offset, velocity = (
                    np.where(odd, a * offset + b * velocity, offset),
                    np.where(odd, c * offset + d * velocity, velocity),
                )
                a, b, c, d = a * a + b * c, b * (a + d), c * (a + d), d * d + b * c
                left //= 2
            return np.asarray(start + (offset - self.offset(start)) @ axes)
