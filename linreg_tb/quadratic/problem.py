"""A data set, split and measured, with the settings to train on it."""

import math
from dataclasses import asdict, dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np

from linreg_tb.core.dataset import Array, Dataset
from linreg_tb.core.errors import InputError
from linreg_tb.core.settings import Settings
from linreg_tb.core.trace import Trace
from linreg_tb.core.training import Rows, Training, fingerprint, line_tags, named_line, small_values
from linreg_tb.quadratic.moments import Moments
from linreg_tb.quadratic.table_bowl import TableBowl
from linreg_tb.quadratic.tuning import tune

GRADIENT_CELLS = 20_000


class Part(Rows):
    @cached_property
    def moments(self) -> Moments:
        return Moments.of(self.X, self.y)


def split(data: Dataset, test_fraction: float, seed: int) -> tuple[Part, Part | None]:
    rows = len(data.y)
    if rows < 2:
        raise InputError("There is only one usable row, and a line needs at least two.")
    if not test_fraction:
        return Part(data.X, data.y), None
    held_out = round(rows * test_fraction)
    if not 1 <= held_out <= rows - 2:
        raise InputError(
            f"--test-fraction {test_fraction:g} of {rows} rows leaves {held_out} to test and "
            f"{rows - held_out} to train. There must be at least 1 and 2."
        )
    is_test = np.random.default_rng([seed, 1]).permutation(rows) < held_out
    return Part(data.X[~is_test], data.y[~is_test]), Part(data.X[is_test], data.y[is_test])


@dataclass(frozen=True, eq=False)
class Problem(Training):
    data: Dataset
    train: Part
    test: Part | None
    settings: Settings
    bowl: TableBowl

    @classmethod
    def of(cls, data: Dataset, given: dict[str, Any], parts: tuple[Part, Part | None] | None = None) -> Self:
        train, test = parts or split(data, given.get("test_fraction", 0), given.get("seed", 0))
        return cls(data, train, test, *tune(given, train.moments, train.X))

    @property
    def rows(self) -> int:
        return len(self.train.y)

    @property
    def batches_per_epoch(self) -> int:
        return self.settings.batches_per_epoch(self.rows)

    @cached_property
    def start(self) -> Array:
        """The first (w…, b) for the scaled features. Drawn here, so that every variant starts alike."""
        random, size = np.random.default_rng(self.settings.seed), self.train.X.shape[1] + 1
        start = np.zeros(size)
        if self.settings.start == "uniform":
            start = random.uniform(0, 1, size)
        elif self.settings.start == "normal":  # truncated at two standard deviations
            draws = random.normal(size=4 * size + 50)
            start = draws[np.abs(draws) < 2][:size]
        elif self.settings.start == "glorot":  # as Keras starts a Dense layer
            start[:-1] = random.uniform(-1, 1, size - 1) * np.sqrt(6 / size)
        start[-1] *= self.settings.intercept
        return start

    @property
    def landscape(self) -> TableBowl:
        return self.bowl

    def line(self, path: Array) -> Array:
        return self.bowl.scaling.to_units(path)

    def scalars(self, path: Array) -> dict[str, Array]:
        return dict(zip(line_tags(self.data.encoding.names), self.line(path).T, strict=True))

    def curves(self, trace: Trace) -> dict[str, Array]:
        """The test loss is of the same kind as in training, with no penalty."""
        if not self.test:
            return {}
        weight = len(self.test.y) if self.settings.loss == "sse" else 1
        return {"loss_test": weight * self.test.moments.mse(self.line(trace.parameters))}

    def distributions(self, theta: Array) -> dict[str, Array]:
        Z, trained = self._scaled_sample, slice(None if self.settings.intercept else -1)
        residuals, some = Z @ theta - self.train.sample.y, slice(None, None, 1 + Z.size // GRADIENT_CELLS)
        return {
            "residuals": residuals,
            "weights": self.line(theta)[trained],
            "gradients": 2 * residuals[some, None] * Z[some, trained],
        }

    def arrays(self) -> dict[str, Array]:
        moments, scaling = self.train.moments, self.bowl.scaling
        return dict(mean=moments.mean, factor=moments.factor, centre=scaling.centre, matrix=scaling.matrix)

    def results(self, theta: Array, verdict: str) -> dict[str, Any]:
        data, bowl, moments, reached = self.data, self.bowl, self.train.moments, self.line(theta)
        exact = bowl.exact.optimum if verdict == "diverged" else bowl.exact.nearest(reached)
        names = data.encoding.names
        return dict(
            data=data.name,
            target=data.encoding.target.name,
            rows=self.rows,
            test_rows=len(data.y) - self.rows,
            dropped_rows=data.dropped_rows,
            loss_name=self.settings.loss.upper() + (" + penalty" if self.settings.l2 else ""),
            parameters=small_values(bowl.layout.split(reached)),
            **named_line(names, reached),
            **_scores(moments, reached),
            test=_scores(self.test.moments, reached) if self.test else {},
            condition_number=bowl.condition_number,
            exact={**named_line(names, exact), "mse": float(moments.mse(exact)), "loss": bowl.least_loss},
            truth=named_line(names, data.truth) if data.truth else {},
            notes=list(data.notes),
            fingerprint=fingerprint(moments.mean, moments.factor),
            encoding=asdict(data.encoding),
        )

    @cached_property
    def _scaled_sample(self) -> Array:
        X = self.train.sample.X
        return np.column_stack([self.bowl.scaling.apply(X), np.ones(len(X))])


def _scores(moments: Moments, line: Array) -> dict[str, Any]:
    mse = float(moments.mse(line))
    return {"mse": mse, "rmse": math.sqrt(mse), "r2": moments.r2(line)}
