"""What every training of a table has, whatever its loss and its model."""

from abc import abstractmethod
from collections.abc import Callable, Hashable, Mapping
from dataclasses import asdict, dataclass, field
from functools import cached_property
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from linreg_tb.core.dataset import Array, Dataset
from linreg_tb.core.errors import InputError
from linreg_tb.core.model import Model
from linreg_tb.core.schedules import rates_at
from linreg_tb.core.settings import Settings
from linreg_tb.core.trace import Trace
from linreg_tb.core.training import (
    Rows,
    Training,
    confusion_of,
    fingerprint,
    line_tags,
    named_line,
    number_scores,
    small_values,
)
from linreg_tb.quadratic.moments import Moments
from linreg_tb.quadratic.scaling import Scaling
from linreg_tb.quadratic.uncertainty import Uncertainty

GRADIENT_CELLS = 20_000
FINGERPRINT_ROWS = 10_000
Answer = TypeVar("Answer")


class TableRows(Rows):
    """Rows that remember what was worked out from them, so that the runs of a sweep share it."""

    @cached_property
    def moments(self) -> Moments:
        return Moments.of(self.X, self.y)

    def once(self, question: Hashable, work: Callable[[], Answer]) -> Answer:
        answers: dict[Hashable, Answer] = vars(self).setdefault("_answers", {})
        if question not in answers:
            answers[question] = work()
        return answers[question]


def split(data: Dataset, test_fraction: float, seed: int) -> tuple[TableRows, TableRows | None]:
    rows = len(data.y)
    if rows < 2:
        raise InputError("There is only one usable row, and a line needs at least two.")
    if not test_fraction:
        return TableRows(data.X, data.y), None
    held_out = round(rows * test_fraction)
    if not 1 <= held_out <= rows - 2:
        raise InputError(
            f"--test-fraction {test_fraction:g} of {rows} rows leaves {held_out} to test and "
            f"{rows - held_out} to train. There must be at least 1 and 2."
        )
    is_test = np.random.default_rng([seed, 1]).permutation(rows) < held_out
    return TableRows(data.X[~is_test], data.y[~is_test]), TableRows(data.X[is_test], data.y[is_test])


def first_line(settings: Settings, features: int) -> Array:
    """The first (w…, b) for the scaled features. Drawn here, so that every variant starts alike."""
    random, size = np.random.default_rng(settings.seed), features + 1
    start = np.zeros(size)
    if settings.start == "uniform":
        start = random.uniform(0, 1, size)
    elif settings.start == "normal":
        start = truncated_normal(random, size)
    elif settings.start == "glorot":  # as Keras starts a Dense layer
        start[:-1] = random.uniform(-1, 1, features) * np.sqrt(6 / size)
    start[-1] *= settings.intercept
    return start


def truncated_normal(random: np.random.Generator, size: int) -> Array:
    draws = random.normal(size=4 * size + 50)
    return draws[np.abs(draws) < 2][:size]


@dataclass(frozen=True, eq=False)
class TableProblem(Training):
    """θ is for the scaled features. All that is reported is in the data's units."""

    data: Dataset
    train: TableRows
    test: TableRows | None
    settings: Settings
    given: Mapping[str, Any] = field(default_factory=dict, kw_only=True)  # the options that were not chosen
    sweep: Mapping[str, Any] = field(default_factory=dict, kw_only=True)

    @property
    @abstractmethod
    def scaling(self) -> Scaling: ...

    @abstractmethod
    def error(self, path: Array, rows: TableRows) -> Array:
        """The loss on these rows, with no penalty. A sum is scaled to the number of training rows."""

    # Of the optimum. These are the answers where none is known.

    def arrived(self, path: Array) -> NDArray[np.bool_]:
        """Where descent is so near it that it may stop."""
        return np.zeros(len(path), bool)

    def exact(self, theta: Array, verdict: str) -> dict[str, Any]:
        """The fields of `run.json` that describe it."""
        return {}

    def coefficients(self, theta: Array) -> tuple[Array, Array, Array] | None:
        """In the data's units: those reached, those of the optimum, and the relative error of each."""
        return None

    @property
    def least_loss(self) -> float | None:
        return None

    @property
    def steepest(self) -> float | None:
        """The greatest curvature there."""
        return None

    @property
    def uncertainty(self) -> Uncertainty | None:
        return None

    # Of the training

    @property
    def rows(self) -> int:
        return len(self.train.y)

    @property
    def batches_per_epoch(self) -> int:
        return self.settings.batches_per_epoch(self.rows)

    @property
    def total_steps(self) -> int:
        return self.settings.epochs * self.batches_per_epoch

    @cached_property
    def start(self) -> Array:
        return first_line(self.settings, self.train.X.shape[1])

    @property
    def target_spread(self) -> float:
        """What y is divided by for descent."""
        return 1.0

    def scaled_rows(self, most: int | None = None) -> tuple[Array, Array]:
        """The training rows, or the first of them, as descent sees them."""
        X = self.train.X[:most] if most else self.train.X
        return np.asarray(X) if self.settings.scale == "none" else self.scaling.apply(X), self.train.y[:most]

    def in_units(self, path: Array) -> Array:
        return self.scaling.to_units(path)

    def model(self, theta: Array) -> Model:
        parameters = self.landscape.layout.split(self.in_units(theta))
        return Model(parameters, self.settings.activation, self.settings.loss == "logistic")

    def line(self, path: Array) -> Array | None:
        return None if self.settings.hidden else self.in_units(path)

    def scalars(self, path: Array) -> dict[str, Array]:
        if self.settings.hidden:
            return super().scalars(self.in_units(path))
        return dict(zip(line_tags(self.data.encoding.names), self.in_units(path).T, strict=True))

    def curves(self, trace: Trace) -> dict[str, Array]:
        curves = {}
        if self.test:
            curves["loss_test"] = self.error(trace.parameters, self.test)
        if self.settings.penalised:
            curves["loss_train"] = self.unpenalised(trace)
        if self.settings.schedule != "constant":
            curves["lr"] = rates_at(self.settings, trace.steps / self.total_steps)
        return curves

    def unpenalised(self, trace: Trace) -> Array:
        return self.error(trace.parameters, self.train)

    def distributions(self, theta: Array) -> dict[str, Array]:
        Z, y = self._scaled_sample, self.train.sample.y
        trained = slice(None if self.settings.intercept else -1)
        scores, some = Z @ theta, slice(None, None, 1 + Z.size // GRADIENT_CELLS)
        return {
            "residuals": self.residuals(scores, y),
            "weights": self.in_units(theta)[trained],
            "gradients": self.slopes(scores[some], y[some])[:, None] * Z[some, trained],
        }

    def residuals(self, scores: Array, y: Array) -> Array:
        return scores - y

    def slopes(self, scores: Array, y: Array) -> Array:
        """Of each row's loss, by its score."""
        return 2 * (scores - y)

    def results(self, theta: Array, verdict: str) -> dict[str, Any]:
        data, names, model = self.data, self.data.encoding.names, self.model(theta)
        test = {}
        if self.test:
            test = {"loss": float(self.error(theta, self.test)), **self.scores(theta, self.test)}
        return dict(
            data=data.name,
            target=data.encoding.target.name,
            rows=self.rows,
            test_rows=len(data.y) - self.rows,
            dropped_rows=data.dropped_rows,
            loss_name=self.settings.loss_name,
            penalty=self.penalty(theta),
            parameters=small_values(model.parameters),
            **({} if model.depth else named_line(names, self.in_units(theta))),
            **self.scores(theta, self.train),
            test=test,
            **self.exact(theta, verdict),
            **(self.uncertainty.results(names) if self.uncertainty else {}),
            truth=named_line(names, data.truth) if data.truth and self._can_learn_truth else {},
            notes=list(data.notes),
            fingerprint=self.train.once("fingerprint", self._fingerprint),
            encoding=asdict(data.encoding),
            sweep=dict(self.sweep),
        )

    def penalty(self, theta: Array) -> float:
        if not self.settings.penalised:
            return 0.0
        w = self.model(theta).parameters["w"]
        return float(self.settings.l1 * np.abs(w).sum() + self.settings.l2 * w @ w)

    def scores(self, theta: Array, rows: TableRows) -> dict[str, Any]:
        model = self.model(theta)
        if model.logistic:
            confusion = confusion_of(rows.y, model.score(rows.X) > 0, classes=2)
            return {"accuracy": float(np.trace(confusion) / len(rows.y)), "confusion": confusion.tolist()}
        misses = model.misses(rows.X, rows.y)
        # The moments lose no digit to rounding.
        mse = float(np.mean(misses**2) if model.depth else rows.moments.mse(self.in_units(theta)))
        return number_scores(mse, float(rows.moments.std[-1] ** 2)) | {"mae": float(misses.mean())}

    @property
    def _can_learn_truth(self) -> bool:
        """What made a set of classes is their log-odds."""
        is_logistic = self.settings.loss == "logistic"
        return not self.settings.hidden and bool(self.data.encoding.classes) == is_logistic

    @cached_property
    def _scaled_sample(self) -> Array:
        X = self.train.sample.X
        return np.column_stack([self.scaling.apply(X), np.ones(len(X))])

    def _fingerprint(self) -> str:
        """Powers are left out, so that runs of different degrees can be compared."""
        some = self.train.at_most(FINGERPRINT_ROWS)
        plain = [feature.power == 1 for feature in self.data.encoding.features]
        return fingerprint(some.X[:, plain], some.y, np.array([self.rows, self.train.y.sum()]))
