"""A table's squared error, with the settings to train on it."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from linreg_tb.core.dataset import Array, Dataset
from linreg_tb.core.training import named_line
from linreg_tb.models.table_problem import TableProblem, TableRows, split
from linreg_tb.quadratic import outlook
from linreg_tb.quadratic.scaling import Scaling
from linreg_tb.quadratic.table_bowl import TableBowl
from linreg_tb.quadratic.tuning import tune
from linreg_tb.quadratic.uncertainty import Uncertainty

ARRIVED = 1e-9  # the relative error of every coefficient


@dataclass(frozen=True, eq=False)
class SquaredProblem(TableProblem):
    bowl: TableBowl

    @classmethod
    def of(
        cls, data: Dataset, given: dict[str, Any], parts: tuple[TableRows, TableRows | None] | None = None
    ) -> Self:
        train, test = parts or split(data, given.get("test_fraction", 0), given.get("seed", 0))
        return cls(data, train, test, *tune(given, train.moments, train.X), given=given)

    @property
    def landscape(self) -> TableBowl:
        return self.bowl

    @property
    def scaling(self) -> Scaling:
        return self.bowl.scaling

    @cached_property
    def uncertainty(self) -> Uncertainty | None:
        return None if self.settings.l2 else Uncertainty.of_least_squares(self.bowl.exact)

    def error(self, path: Array, rows: TableRows) -> Array:
        return self.bowl.weight * rows.moments.mse(self.in_units(path))

    def arrived(self, path: Array) -> NDArray[np.bool_]:
        return outlook.gap(self.bowl, path) <= ARRIVED

    @property
    def least_loss(self) -> float:
        return self.bowl.least_loss

    @property
    def steepest(self) -> float:
        return self.bowl.steepest

    def coefficients(self, theta: Array) -> tuple[Array, Array, Array]:
        return outlook.coefficients(self.bowl, theta)

    def arrays(self) -> dict[str, Array]:
        moments, scaling = self.train.moments, self.scaling
        return dict(mean=moments.mean, factor=moments.factor, centre=scaling.centre, matrix=scaling.matrix)

    def exact(self, theta: Array, verdict: str) -> dict[str, Any]:
        bowl = self.bowl
        line = bowl.exact.optimum if verdict == "diverged" else bowl.exact.nearest(self.in_units(theta))
        scores = {"mse": float(self.train.moments.mse(line)), "loss": bowl.least_loss}
        return dict(
            exact=named_line(self.data.encoding.names, line) | scores, condition_number=bowl.condition_number
        )
