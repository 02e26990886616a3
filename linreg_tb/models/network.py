"""A small network on a table. It trains on standardised features, and on a standardised target."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from linreg_tb.core.dataset import Array, Dataset
from linreg_tb.core.errors import InputError
from linreg_tb.core.landscape import Landscape, at_each
from linreg_tb.core.limits import MAX_PARAMETERS
from linreg_tb.core.model import CHUNK_CELLS, Model, layout_of
from linreg_tb.core.settings import USES_MOMENTUM, Settings
from linreg_tb.core.trace import Trace
from linreg_tb.core.training import Rows
from linreg_tb.models.convex import huber_delta
from linreg_tb.models.linear import ROUGH_ROWS
from linreg_tb.models.row_losses import row_loss
from linreg_tb.models.table_problem import TableProblem, TableRows, truncated_normal
from linreg_tb.quadratic.least_squares import LeastSquares
from linreg_tb.quadratic.scaling import NetworkScaling, Scaling
from linreg_tb.quadratic.tuning import as_given, rounded, with_epochs

STEPS = 3_000
FULL_BATCH_UP_TO = 1_000  # rows
BATCH = 128
FEW_UNITS = 8
HISTOGRAM_ROWS = 500
RATES = {"sgd": 0.1, "momentum": 0.03, "nesterov": 0.03, "adagrad": 0.2, "rmsprop": 0.01, "adam": 0.02}
# Each activation's slope, from its value.
_SLOPES: dict[str, Callable[[Array], Any]] = {
    "tanh": lambda value: 1 - value**2,
    "relu": lambda value: value > 0,
    "sigmoid": lambda value: value * (1 - value),
    "linear": lambda value: 1,
}


@dataclass(eq=False)
class NetworkLandscape(Landscape):
    """The loss is in the target's own units: `unit` times the one that descent sees."""

    train: Rows
    scaling: NetworkScaling
    settings: Settings
    summed_rows: int  # how many a summed loss adds up

    def __post_init__(self) -> None:
        settings, spread = self.settings, self.scaling.spread
        self.layout, self.rows = layout_of(self.train.X.shape[1], settings.hidden), len(self.train.y)
        self.cost = self.rows * (self.layout.size + 10 * sum(settings.hidden))
        self.unit = spread if settings.loss == "mae" else spread**2
        self.row_loss = row_loss(settings, self.summed_rows)
        is_weight = {name: np.full(shape, name[0] in "Ww") for name, shape in self.layout.shapes.items()}
        self._ridge = self.unit * settings.l2 * self.layout.join(is_weight)

    def rough(self, rows: int = ROUGH_ROWS) -> Self:
        return self if self.rows <= rows else replace(self, train=self.train.at_most(rows))

    def model(self, theta: Array) -> Model:
        parameters = self.layout.split(self.scaling.to_units(self.layout, theta))
        return Model(parameters, self.settings.activation, self.settings.loss == "logistic")

    def predict(self, theta: Array, X: Array) -> Array:
        return self.model(theta).predict(X)

    def predict_each(self, path: Sequence[Array], X: Array) -> Array:
        return np.concatenate([model.predict(X) for model in self._in_groups(np.array(path), len(X))])

    def loss(self, theta: Array) -> Array:
        return self.error(theta, self.train) + self.penalty(theta)

    def penalty(self, theta: Array) -> Array:
        return np.asarray(theta**2 @ self._ridge) if self.settings.l2 else np.zeros(theta.shape[:-1])

    def error(self, path: Array, rows: Rows) -> Array:
        models = self._in_groups(path.reshape(-1, self.layout.size), len(rows.y))
        errors = [self.row_loss.value(model.score(rows.X), rows.y).mean(axis=-1) for model in models]
        return np.concatenate([[], *errors]).reshape(path.shape[:-1])

    def gradient(self, theta: Array) -> Array:
        if theta.ndim > 1:
            return at_each(self.gradient, theta)
        scaling, model = self.scaling, Model(self.layout.split(theta), self.settings.activation)
        values, parameters = model.layers(scaling.features.apply(self.train.X)), model.parameters
        score = scaling.centre + scaling.spread * (values[-1] @ parameters["w"] + parameters["b"])
        slopes = scaling.spread * self.row_loss.slope(score, self.train.y) / self.rows
        gradient, back = {"w": slopes @ values[-1], "b": slopes.sum()}, np.outer(slopes, parameters["w"])
        for layer in range(model.depth, 0, -1):
            back = back * _SLOPES[model.activation](values[layer])
            gradient |= {f"W{layer}": values[layer - 1].T @ back, f"b{layer}": back.sum(axis=0)}
            back = back @ parameters[f"W{layer}"].T
        return self.layout.join(gradient) + 2 * self._ridge * theta

    def _in_groups(self, path: Array, rows: int) -> Iterator[Model]:
        """As many models in each as stay in the processor's cache with these rows."""
        size = max(1, CHUNK_CELLS // (rows * max(self.settings.hidden)))
        return (self.model(path[first : first + size]) for first in range(0, len(path), size))


@dataclass(frozen=True, eq=False)
class NetworkProblem(TableProblem):
    network_scaling: NetworkScaling

    @property
    def scaling(self) -> Scaling:
        return self.network_scaling.features

    @cached_property
    def landscape(self) -> NetworkLandscape:
        return NetworkLandscape(self.train, self.network_scaling, self.settings, self.rows)

    @cached_property
    def start(self) -> Array:
        random, layout = np.random.default_rng(self.settings.seed), self.landscape.layout
        if self.settings.start == "zeros":
            return np.zeros(layout.size)
        if self.settings.start == "uniform":
            return random.uniform(0, 1, layout.size)
        if self.settings.start == "normal":
            return truncated_normal(random, layout.size)
        start = np.zeros(layout.size)
        parameters = layout.split(start)
        for name, weights in parameters.items():
            if name[0] in "Ww":  # as Keras starts a Dense layer
                inputs_and_units = len(weights) + weights.size / len(weights)
                weights[...] = random.uniform(-1, 1, weights.shape) * math.sqrt(6 / inputs_and_units)
        if self.settings.start == "spread":
            self._spread_out(parameters)
        return start

    def _spread_out(self, parameters: dict[str, Array]) -> None:
        """Keras starts each first unit nearly straight, and bent at 0. Here they bend all over the rows."""
        first, activation = parameters["W1"], self.settings.activation
        (inputs, units), signs = first.shape, np.sign(first[0])
        # Sharp bends suit a curve of one or two inputs. With many, they would only learn the noise.
        sharpness = {"tanh": 1 + 2 / inputs**2, "sigmoid": 2 + 4 / inputs**2}.get(activation, 1.0)
        first *= sharpness / max(1, math.sqrt(inputs) / 2) / np.linalg.norm(first, axis=0)
        along = np.sort(self.scaling.apply(self.train.sample.X) @ first * signs, axis=0)
        places = ((np.arange(units) + 0.5) / units * len(along)).astype(int)
        parameters["b1"][...] = -signs * along[places, np.arange(units)]
        parameters["w"] *= 0.1

    def in_units(self, path: Array) -> Array:
        return self.network_scaling.to_units(self.landscape.layout, path)

    def error(self, path: Array, rows: TableRows) -> Array:
        return self.landscape.error(path, rows)

    def unpenalised(self, trace: Trace) -> Array:
        return trace.loss - self.landscape.penalty(trace.parameters)

    def penalty(self, theta: Array) -> float:
        return float(self.landscape.penalty(theta))

    @property
    def target_spread(self) -> float:
        return self.network_scaling.spread

    def scaled_rows(self, most: int | None = None) -> tuple[Array, Array]:
        X, y = super().scaled_rows(most)
        return X, (y - self.network_scaling.centre) / self.target_spread

    def arrays(self) -> dict[str, Array]:
        return self.network_scaling.arrays()

    def distributions(self, theta: Array) -> dict[str, Array]:
        """Weights and gradients as descent sees them: in the data's units, the layers would not compare."""
        some = self._few_rows
        residuals = some.predict(theta, some.train.X) - some.train.y
        return {"residuals": residuals, "weights": theta, "gradients": some.gradient(theta) / some.unit}

    @cached_property
    def _few_rows(self) -> NetworkLandscape:
        return self.landscape.rough(HISTOGRAM_ROWS)


def network_problem(
    data: Dataset, given: dict[str, Any], train: TableRows, test: TableRows | None
) -> NetworkProblem:
    rows, size = len(train.y), layout_of(train.X.shape[1], given["hidden"]).size
    if size > MAX_PARAMETERS:
        raise InputError(
            f"That network has {size:,} parameters, and the limit is {MAX_PARAMETERS:,}. Use fewer units."
        )
    usual: dict[str, Any] = {"activation": "tanh", "optimizer": "adam", "start": "spread"}
    usual["batch_size"] = BATCH if rows > FULL_BATCH_UP_TO else None
    usual["schedule"] = "constant" if "lr" in given else "cosine"
    settings = as_given(usual | given, rows)
    if settings.scale == "auto":
        settings = replace(settings, scale="standard")
    if "momentum" not in given and settings.optimizer in USES_MOMENTUM:
        settings = replace(settings, momentum=0.9)
    if settings.loss == "huber" and not settings.delta:
        settings = replace(settings, delta=huber_delta(train, intercept=True))
    if "lr" not in given:
        settings = replace(settings, lr=rounded(_good_rate(settings, rows)))
    settings = with_epochs(settings, rows, STEPS)

    moments = train.moments
    scaling = NetworkScaling(LeastSquares(moments).scaling(settings.scale))
    if settings.scale != "none" and settings.loss != "logistic":
        scaling = replace(scaling, centre=float(moments.mean[-1]), spread=float(moments.std[-1]) or 1.0)
    return NetworkProblem(data, train, test, settings, scaling, given=given)


def _good_rate(settings: Settings, rows: int) -> float:
    rate = RATES[settings.optimizer] * min(1, 32 / max(settings.hidden))
    rate *= min(1, math.sqrt((settings.batch_size or rows) / 32))
    if settings.optimizer == "adam" and not settings.batch_size and sum(settings.hidden) <= FEW_UNITS:
        rate *= 3  # with no unit to spare, some must travel far to where a bend is needed
    if settings.loss == "sse" and settings.optimizer in ("sgd", "momentum", "nesterov"):
        rate /= settings.batch_size or rows
    return rate
