"""A line under a convex loss that is no bowl: Huber, absolute or logistic, or any with an L1 penalty."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from linreg_tb.core.dataset import Array
from linreg_tb.core.model import on_line, sigmoid
from linreg_tb.core.settings import SQUARED, Settings
from linreg_tb.core.trace import Trace
from linreg_tb.core.training import Rows, named_line
from linreg_tb.models.linear import LinearLandscape, mean_loss
from linreg_tb.models.optimum import Separation, least_absolute, newton, robust_spread
from linreg_tb.models.row_losses import row_loss
from linreg_tb.models.table_problem import TableProblem, TableRows
from linreg_tb.quadratic.scaling import Scaling
from linreg_tb.quadratic.table_bowl import TableBowl
from linreg_tb.quadratic.uncertainty import Uncertainty

ARRIVED = 1e-7  # the relative error of every coefficient
ARRIVED_MAE = 1e-7  # the loss above the least, as a share of it
STANDARD_UP_TO = 30  # a condition number: each step here is a pass over all the rows, so whiten soon
HUBER_SPREADS = 1.345  # with normal noise, this δ is 95% as precise as least squares
WARM_UP_ROWS = 50_000


def bounding_bowl(train: TableRows, settings: Settings) -> TableBowl:
    """A bowl that is nowhere less curved than the loss. Its scaling is the one that descent uses."""
    if settings.scale == "auto":
        standard = bounding_bowl(train, replace(settings, scale="standard"))
        collinear = standard.exact.rank < standard.exact.varies.sum()
        if settings.l1 or (standard.condition_number <= STANDARD_UP_TO and not collinear):
            return standard
        return bounding_bowl(train, replace(settings, scale="whiten"))
    # The absolute loss has no curvature, and is given that of a bowl as wide as y.
    gains = {"huber": 1 / 2, "logistic": 1 / 8, "mae": 1 / (2 * train.moments.rms[-1] or 1.0)}
    gain = gains.get(settings.loss, 1.0)
    bound = replace(settings, gain=gain, l2=settings.l2 / gain)
    if settings.l1 and settings.l2 and settings.scale == "standard":  # whitening is no way out here
        return TableBowl(train.moments, bound, TableBowl(train.moments, bound).exact.scaling("diagonal"))
    return TableBowl(train.moments, bound)


def landscape_of(train: TableRows, settings: Settings, bowl: TableBowl) -> LinearLandscape:
    def scaled() -> Rows:
        if settings.loss in SQUARED:
            return Rows(*bowl.stand_in())
        return Rows(bowl.scaling.apply(train.X), train.y)

    scaling = bowl.scaling
    question = ("scaled", settings.loss in SQUARED, scaling.centre.tobytes(), scaling.matrix.tobytes())
    return LinearLandscape(train.once(question, scaled), row_loss(settings, len(train.y)), scaling, settings)


def huber_delta(train: TableRows, intercept: bool) -> float:
    """From the residuals of the least absolute error, which outliers do not drag about."""
    sample = train.sample
    optimum = Optimum.of(sample, Settings(loss="mae", intercept=intercept))
    residuals = on_line(sample.X, optimum.line) - sample.y
    spread = robust_spread(residuals, exact=optimum.bowl.rank)
    # Most rows may lie exactly on the line, or all of them.
    rounding = 1e-7 * np.median(np.abs(sample.y)) + 1e-10 * sample.moments.rms[-1]
    spreads = (HUBER_SPREADS * spread, np.abs(residuals).mean() / 100, sample.moments.std[-1])
    return float(f"{next((each for each in spreads if each > rounding), 1.0):.3g}")


@dataclass(frozen=True, eq=False)
class Optimum:
    """It is sought with well-scaled features, whatever descent is given."""

    landscape: LinearLandscape
    bowl: TableBowl
    found: Array | Separation

    @classmethod
    def of(cls, train: TableRows, settings: Settings) -> Self:
        names = ("loss", "delta", "l1", "l2", "intercept")
        loss = Settings(scale="auto", **{name: getattr(settings, name) for name in names})
        return train.once(("optimum", loss), lambda: cls._sought(train, loss))

    @classmethod
    def _sought(cls, train: TableRows, settings: Settings) -> Self:
        bowl = bounding_bowl(train, settings)
        landscape = landscape_of(train, settings, bowl)
        if settings.loss == "mae":
            return cls(landscape, bowl, least_absolute(landscape))
        start, unit = np.zeros(landscape.layout.size), _unit(train, settings)
        if settings.loss == "huber":  # far from the rows, its curvature is zero
            robust = cls.of(train.sample, Settings(loss="mae", intercept=settings.intercept))
            start = bowl.scaling.to_scaled(robust.line)
        if landscape.rows > 2 * WARM_UP_ROWS:
            rough = newton(landscape.rough(WARM_UP_ROWS), start, unit)
            if not isinstance(rough, Separation):
                both = np.array([start, rough])
                start = both[landscape.loss(both).argmin()]
        return cls(landscape, bowl, newton(landscape, start, unit))

    @property
    def exists(self) -> bool:
        return not isinstance(self.found, Separation)

    @cached_property
    def line(self) -> Array:
        assert not isinstance(self.found, Separation)
        return self.bowl.scaling.to_units(self.found)

    @cached_property
    def loss(self) -> float:
        assert not isinstance(self.found, Separation)
        return float(self.landscape.loss(self.found))

    @cached_property
    def curvature(self) -> Array:
        assert not isinstance(self.found, Separation)
        return self.landscape.curvature(self.found)


def _unit(train: TableRows, settings: Settings) -> float:
    """A typical change of the score."""
    if settings.loss == "logistic":
        return 1.0
    return min(train.moments.y_spread, settings.delta or math.inf)


@dataclass(frozen=True, eq=False)
class ConvexProblem(TableProblem):
    bowl: TableBowl  # as `bounding_bowl` gives it

    @property
    def scaling(self) -> Scaling:
        return self.bowl.scaling

    @cached_property
    def optimum(self) -> Optimum:
        return Optimum.of(self.train, self.settings)

    @cached_property
    def landscape(self) -> LinearLandscape:
        landscape = landscape_of(self.train, self.settings, self.bowl)
        if self.optimum.exists:
            landscape.lowest = self.scaling.to_scaled(self.optimum.line)
        return landscape

    @cached_property
    def curvatures(self) -> Array:
        """The Hessian's eigenvalues at the optimum, least first, but for flat ones and weights held at 0."""
        if self.landscape.optimum is None or self.settings.loss == "mae":
            return np.sort(self.bowl.spectrum[0])
        if np.array_equal(self.scaling.matrix, self.optimum.bowl.scaling.matrix):
            hessian = self.optimum.curvature
        else:
            hessian = self.landscape.curvature(self.landscape.optimum)
        free = (self.optimum.line != 0) | (self.landscape.l1_slopes == 0)
        values = np.linalg.eigvalsh(hessian[np.ix_(free, free)])
        values = values[values > 1e-14 * values.max(initial=0)]
        return values if len(values) else np.array([self.bowl.steepest])

    @cached_property
    def uncertainty(self) -> Uncertainty | None:
        if self.settings.loss != "logistic" or self.settings.penalised or not self.optimum.exists:
            return None
        bowl = self.optimum.bowl
        information, axes = np.linalg.eigh(self.rows * self.optimum.curvature)
        root = axes[:, -bowl.rank :] / np.sqrt(information[-bowl.rank :].clip(1e-100))
        root = bowl.scaling.extended(self.settings.intercept) @ root
        return Uncertainty(self.optimum.line, bowl.scaling.centre, root, bowl.exact.determined)

    def error(self, path: Array, rows: TableRows) -> Array:
        if self.settings.loss in SQUARED:
            return self.bowl.weight * rows.moments.mse(self.in_units(path))
        return mean_loss(self.landscape.row_loss, rows, self.in_units(path))

    def unpenalised(self, trace: Trace) -> Array:
        return trace.loss - self.landscape.penalty(trace.parameters)

    def curves(self, trace: Trace) -> dict[str, Array]:
        curves = super().curves(trace)
        if self.settings.loss in ("huber", "mae"):  # by which it compares with a run of another loss
            for tag, rows in (("mse", self.train), ("mse_test", self.test)):
                if rows:
                    curves[tag] = rows.moments.mse(self.in_units(trace.parameters))
        return curves

    def residuals(self, scores: Array, y: Array) -> Array:
        return (sigmoid(scores) if self.settings.loss == "logistic" else scores) - y

    def slopes(self, scores: Array, y: Array) -> Array:
        return self.landscape.row_loss.slope(scores, y) / self.bowl.weight

    @property
    def least_loss(self) -> float | None:
        return self.optimum.loss if self.optimum.exists else None

    @property
    def steepest(self) -> float | None:
        return float(self.curvatures[-1]) if self.optimum.exists and self.settings.loss != "mae" else None

    def coefficients(self, theta: Array) -> tuple[Array, Array, Array] | None:
        if not self.optimum.exists:
            return None
        exact = self.nearest(theta)
        return self.in_units(theta), exact, self._errors(theta, exact)

    def scaled_rows(self, most: int | None = None) -> tuple[Array, Array]:
        if self.settings.loss in SQUARED:
            return super().scaled_rows(most)
        return self.landscape.scaled.X[:most], self.train.y[:most]  # which are scaled already

    def _errors(self, path: Array, exact: Array) -> Array:
        """The relative error of each coefficient. One near 0 counts as a small share of a typical one."""
        typical = _unit(self.train, self.settings) / np.append(self.bowl.exact.spread, 1.0)
        errors: Array = np.abs(self.in_units(path) - exact) / (np.abs(exact) + 1e-4 * typical)
        held = (exact == 0) & (self.landscape.l1_slopes > 0)
        return np.where(held & (path != 0), np.maximum(errors, 0.01), errors)  # nearly zero is not zero

    def excess(self, loss: Array) -> Array:
        """Above the least, as a share of it."""
        return (loss - self.optimum.loss) / self.usual_loss

    def arrived(self, path: Array) -> NDArray[np.bool_]:
        if not self.optimum.exists:
            return np.zeros(len(path), bool)
        if self.settings.loss == "mae":
            return self.excess(self.landscape.loss(path)) <= ARRIVED_MAE
        return self._errors(path, self.optimum.line).max(axis=-1) <= ARRIVED

    def nearest(self, theta: Array) -> Array:
        """The optimum in the data's units. Where there are many, as of collinear features, one near θ."""
        line, optimum = self.optimum.line, self.optimum
        apart = self._errors(theta, line).max() > ARRIVED
        if self.settings.loss == "mae" or not (apart and self.excess(self.landscape.loss(theta)) < 1e-3):
            return line
        here = optimum.bowl.scaling.to_scaled(self.in_units(theta))
        near = newton(optimum.landscape, here, _unit(self.train, self.settings))
        if isinstance(near, Separation):
            return line
        if self.settings.l1:
            return optimum.bowl.scaling.to_units(near)
        # Whitening may drop a direction, along which θ must stay where it is.
        return self.in_units(theta) + optimum.bowl.scaling.to_units(near - here)

    def arrays(self) -> dict[str, Array]:
        arrays = {"centre": self.scaling.centre, "matrix": self.scaling.matrix}
        return arrays | (self.uncertainty.arrays() if self.uncertainty else {})

    def exact(self, theta: Array, verdict: str) -> dict[str, Any]:
        if not self.optimum.exists:
            return {}
        line = self.optimum.line if verdict in ("diverged", "running") else self.nearest(theta)
        exact = named_line(self.data.encoding.names, line) | {"loss": self.optimum.loss}
        if self.settings.loss != "logistic":
            exact["mse"] = float(self.train.moments.mse(line))
        if self.settings.loss == "mae":
            return {"exact": exact}
        return {"exact": exact, "condition_number": float(self.curvatures[-1] / self.curvatures[0])}

    @cached_property
    def usual_loss(self) -> float:
        """The least loss, but not blown up by a few outliers, nor 0 for a perfect fit."""
        sample, line, of_rows = self.train.sample, self.optimum.line, self.landscape.row_loss.value
        median = np.median(of_rows(on_line(sample.X, line), sample.y))
        usual = min(self.optimum.loss, 10 * median) if self.settings.loss == "mae" else self.optimum.loss
        return float(max(usual, 1e-6 * np.mean(of_rows(0 * sample.y, sample.y)))) or 1.0
