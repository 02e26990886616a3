"""The bowl of a table's squared error, made from its moments with no digit lost."""

from functools import cached_property

import numpy as np

from linreg_tb.core.dataset import Array
from linreg_tb.core.landscape import Layout
from linreg_tb.core.model import on_line
from linreg_tb.core.settings import Settings
from linreg_tb.quadratic.bowl import Bowl
from linreg_tb.quadratic.least_squares import LeastSquares
from linreg_tb.quadratic.moments import Moments
from linreg_tb.quadratic.scaling import Scaling


class TableBowl(Bowl):
    """θ = (w…, b) are the parameters for the scaled features."""

    def __init__(self, moments: Moments, settings: Settings, scaling: Scaling | None = None) -> None:
        self.moments, self.gain, self.scale = moments, settings.gain, settings.scale
        self.weight = moments.rows if settings.loss == "sse" else 1  # a sum is n times a mean
        self.exact = LeastSquares(moments, settings.intercept, settings.l2 / self.weight)
        self.scaling = scaling or self.exact.scaling(settings.scale)

        spread = np.pad(moments.factor[:, :-1] @ self.scaling.matrix, ((0, 0), (0, 1)))
        level = np.append(self.scaling.apply(moments.mean[:-1]), settings.intercept)
        design = np.sqrt(self.weight) * np.vstack([spread, level])
        target = np.sqrt(self.weight) * np.append(moments.factor[:, -1], moments.mean[-1])
        if settings.l2:
            penalty = np.sqrt(settings.l2) * np.pad(self.scaling.matrix, ((0, 0), (0, 1)))
            design, target = np.vstack([design, penalty]), np.append(target, np.zeros(len(penalty)))
        super().__init__(Layout({"w": (len(level) - 1,), "b": ()}), design, target)
        self.rank = max(1, self.exact.rank + self.exact.intercept)

    def predict(self, theta: Array, X: Array) -> Array:
        line = self.scaling.to_units(theta)
        return on_line(X, line)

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
        return self.scaling.to_scaled(self.exact.optimum)
