"""What `record` knows of a loop: a line, its rows, and a loss that was named, given or recognised."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from linreg_tb.core.dataset import Array, Dataset
from linreg_tb.core.errors import InputError
from linreg_tb.core.landscape import Landscape, at_each, slopes_of
from linreg_tb.core.model import layout_of, on_line
from linreg_tb.core.settings import Settings
from linreg_tb.core.trace import Trace
from linreg_tb.core.training import Rows
from linreg_tb.diagnosis.loops.losses import huber_delta, recognised
from linreg_tb.models.problems import TrainAndTest, problem_of
from linreg_tb.models.table_problem import TableProblem, TableRows
from linreg_tb.quadratic.scaling import Scaling

LossFunction = Callable[[Array, Array], Any]  # (predictions, y) → a number, or one for each row
_SAY = 'Give record a loss=, such as "huber" or a function of (prediction, y).'
ASSUMED = f"The loop's own loss is not known, so the curve is the line's MSE. {_SAY}"
UNKNOWN = f"The loop does not descend squared error, and no loss is drawn, since its own is not known. {_SAY}"
NO_DELTA = "No loss is drawn, since the path does not show Huber's δ. Give record a delta=."


def training_of(
    data: Dataset,
    parts: TrainAndTest,
    given: dict[str, Any],
    function: LossFunction | None,
    path: Array,
    intercept: bool,
) -> tuple[TableProblem, bool]:
    """And whether its loss is sure to be the loop's. Nothing that was not told or seen gets a value."""
    train, test = parts
    unknown: dict[str, Any] = {
        "lr": math.nan,
        "optimizer": "unknown",
        "start": "unknown",
        "intercept": intercept,
    }
    settings = Settings(**unknown | given, variant="own-loop", epochs=1)
    if (settings.batch_size or 0) >= len(train.y):
        settings = replace(settings, batch_size=None)
    sure, note = True, ""
    if "loss" not in given and not function:
        guess = recognised(path, train, settings)
        if guess:
            settings, sure = replace(settings, **guess.options), guess.sure
            note = "" if sure else ASSUMED
        else:
            settings, sure, note = replace(settings, loss="unknown"), False, UNKNOWN
    elif settings.loss == "huber" and not settings.delta:
        delta = huber_delta(path, train)
        if delta:
            settings = replace(settings, delta=delta)
        else:
            settings, note = replace(settings, loss="unknown"), NO_DELTA
    if note:
        data = replace(data, notes=(*data.notes, note))
    if function or settings.loss == "unknown":
        return OwnLoss(data, train, test, replace(settings, loss="unknown"), function, given=given), sure
    known = {name: getattr(settings, name) for name in ("loss", "l2", "intercept", "scale", "epochs")}
    if settings.delta:
        known["delta"] = settings.delta
    problem = problem_of(data, known | {"lr": 1.0}, parts)  # with a rate given, none is searched for
    return replace(problem, settings=settings, given=given), sure


class FunctionLandscape(Landscape):
    """With no function, the loss is NaN everywhere."""

    def __init__(self, function: LossFunction | None, rows: Rows) -> None:
        self._function, self._rows = function, rows
        self.layout, self.rows = layout_of(rows.X.shape[1]), len(rows.y)
        self.cost = 2e5 + 20 * rows.X.size if function else math.inf

    def loss(self, theta: Array) -> Array:
        return at_each(self._at, theta)

    def gradient(self, theta: Array) -> Array:
        return at_each(lambda line: slopes_of(self.loss, line, 1e-6), theta)

    def predict(self, theta: Array, X: Array) -> Array:
        return on_line(X, theta)

    def _at(self, line: Array) -> float:
        if not self._function or not np.isfinite(line).all():
            return math.nan
        losses = np.asarray(self._function(self.predict(line, self._rows.X), self._rows.y.copy()), np.float64)
        if losses.size not in (1, self.rows):
            raise InputError(
                f"loss(prediction, y) must give one number, or one for each row. Its shape is {losses.shape}."
            )
        return float(losses.mean())


@dataclass(frozen=True, eq=False)
class OwnLoss(TableProblem):
    """A line under a loss that has no known optimum."""

    function: LossFunction | None

    @cached_property
    def landscape(self) -> Landscape:
        return FunctionLandscape(self.function, self.train)

    @cached_property
    def scaling(self) -> Scaling:
        return Scaling.none(self.train.X.shape[1])

    def error(self, path: Array, rows: TableRows) -> Array:
        return FunctionLandscape(self.function, rows).loss(path)

    def curves(self, trace: Trace) -> dict[str, Array]:
        return {"loss_test": self.error(trace.parameters, self.test)} if self.test and self.function else {}

    def distributions(self, theta: Array) -> dict[str, Array]:
        return {name: each for name, each in super().distributions(theta).items() if name != "gradients"}

    def results(self, theta: Array, verdict: str) -> dict[str, Any]:
        name = getattr(self.function, "__name__", "")
        return super().results(theta, verdict) | {"loss_name": name if name.isidentifier() else ""}
