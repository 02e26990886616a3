"""A watched training under examination: its parts, its numbers, and how well it did."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from linreg_tb.core.dataset import Array
from linreg_tb.core.model import sigmoid, softmax
from linreg_tb.core.wording import number, percent
from linreg_tb.diagnosis.scripts import yardstick
from linreg_tb.diagnosis.scripts.anatomy import Anatomy
from linreg_tb.diagnosis.scripts.evidence import Evidence
from linreg_tb.diagnosis.scripts.minimise import minimised
from linreg_tb.graphs.feeding import Arrays, at_most
from linreg_tb.graphs.landscape import GraphLandscape
from linreg_tb.graphs.ops import Op, Tensor
from linreg_tb.graphs.replay import ReplayError
from linreg_tb.graphs.roles import SQUASHING

GOOD = 0.04  # a miss this small needs no explanation
NO_PATTERN = 0.85  # a yardstick that misses this much has found nothing to learn


@dataclass(frozen=True)
class Result:
    loss: float
    miss: float
    words: str  # such as "a loss of 0.2 (R² 0.9)"


class Case:
    """Everything is worked out when it is first asked for, so a healthy run costs little."""

    def __init__(self, evidence: Evidence, verdict: str) -> None:
        self.evidence, self.graph, self.trace = evidence, evidence.graph, evidence.trace
        self.diverged, self.erratic = verdict == "diverged", verdict == "erratic"
        self.roles, self.parts = self.graph.roles, Anatomy(self.graph)
        self.start: Array = self.graph.theta_of(self.graph.state)
        finite = np.isfinite(self.trace.parameters).all(axis=1)
        self.end: Array = self.trace.parameters[finite][-1] if finite.any() else self.start
        self.steps = int(self.trace.steps[-1])

    def values(self, tensor: Tensor, theta: Array, graph: GraphLandscape | None = None) -> Array:
        """(rows, numbers), on a sample of the rows."""
        graph = graph or self.graph
        return graph.over_rows(tensor, theta, self.sample(graph)).astype(np.float64)

    def on_a_batch(self, *tensors: Tensor) -> list[NDArray[Any]]:
        """As they were in the first step."""
        return self.graph.values(tensors, self.start) if tensors else []

    def sample(self, graph: GraphLandscape) -> Arrays[Op]:
        affordable = int(2e8 * graph.rows / graph.cost) if graph.cost > 1e7 else yardstick.ROWS
        return at_most(graph.table, min(yardstick.ROWS, max(affordable, 64)))

    def variables_at(self, theta: Array) -> dict[Op, NDArray[Any]]:
        """The parameters, each in its own type."""
        graph = self.graph
        parts = graph.variables_at(theta).items()
        return {op: np.asarray(values, np.asarray(graph.state[op]).dtype) for op, values in parts}

    def name_of(self, variable: Op) -> str:
        return next((name for name, op in self.graph.parameters.items() if op is variable), variable.title)

    def near_the_start(self, seed: int, spread: float = 0.5) -> Array:
        """Off any zeros or symmetry that would hide what the model can do."""
        return self.start + spread * np.random.default_rng(seed).normal(size=len(self.start))

    @cached_property
    def labels(self) -> Array:
        """(rows, numbers)"""
        return self.parts.as_given(self.values(self.parts.target, self.start))

    @cached_property
    def classes(self) -> bool:
        if self.parts.family == "sparse":
            return True
        low = -1 if self.parts.family == "margin" else 0
        return bool(np.isin(self.labels, (low, 1)).all())

    @cached_property
    def comparable(self) -> bool:
        """Whether the prediction is meant to equal the target, so that a miss can be measured."""
        if not self.roles or self.parts.family == "other":
            return False
        try:
            predicted, y = self.predictions(self.graph, self.start)
        except (ReplayError, ValueError, IndexError):
            return False
        return predicted.shape == y.shape and len(y) > 1 and bool(np.isfinite(y).all())

    def predictions(self, graph: GraphLandscape, theta: Array) -> tuple[Array, Array]:
        """And the targets. For classes, both are probabilities."""
        assert self.roles
        predicted, family = self.values(self.roles.prediction, theta, graph), self.parts.family
        y = self.values(self.roles.target, theta, graph) if family == "difference" else self.labels
        if family == "margin":
            return (1 + np.tanh(predicted)) / 2, (1 + y) / 2
        if self.roles.scale == "logit":
            predicted = sigmoid(predicted)
        elif self.roles.scale == "logits":
            predicted = softmax(predicted)
        if family == "sparse" and y.shape[1] == 1:
            y = np.asarray(y == np.arange(predicted.shape[1]), np.float64)
        return predicted, y

    def result_of(self, graph: GraphLandscape, theta: Array) -> Result:
        loss = float(graph.rough().loss(theta))
        if not math.isfinite(loss):
            return Result(math.inf, math.inf, "a loss that is no number")
        if not self.comparable:
            return Result(loss, self._share_of_the_loss(loss), f"a loss of {number(loss)}")
        predicted, y = self.predictions(graph, theta)
        words = f"a loss of {number(loss)} ({self.score_in_words(predicted, y)})"
        return Result(loss, yardstick.miss(predicted, y, self.classes), words)

    def score_in_words(self, predicted: Array, y: Array) -> str:
        if self.classes:
            return f"{percent(yardstick.right_share(predicted, y))} right"
        return f"R² {number(round(1 - yardstick.unexplained(predicted, y), 3))}"

    @cached_property
    def result(self) -> Result:
        if self.diverged:
            return Result(math.inf, math.inf, "a loss that blew up")
        return self.result_of(self.graph, self.end)

    @cached_property
    def features(self) -> Array:
        assert self.roles
        rows = self.sample(self.graph)
        return np.hstack(
            [rows[op].reshape(len(rows[op]), -1) for op in self.roles.features], dtype=np.float64
        )

    @cached_property
    def yardstick(self) -> Result:
        """What the data allow, as far as a simple, flexible method can tell."""
        return self.attainable(curved=True)

    def attainable(self, curved: bool) -> Result:
        if not self.comparable or not np.isfinite(self.features).all():
            return Result(math.nan, 0.0, "")
        y = self.predictions(self.graph, self.start)[1]
        predicted = yardstick.attainable(self.features, y, self.classes, curved)
        return Result(math.nan, yardstick.miss(predicted, y, self.classes), self.score_in_words(predicted, y))

    @cached_property
    def is_flat(self) -> bool:
        """Whether the model is a line or a plane: halfway between two rows, it gives the halfway score."""
        if not self.comparable or self.parts.hidden_activations:
            return False
        assert self.roles
        rows, theta = self.sample(self.graph), self.near_the_start(0)
        halfway = rows | {op: rows[op] / 2 + np.roll(rows[op], 1, axis=0) / 2 for op in self.roles.features}
        at_rows, between = (self.graph.over_rows(self.parts.score, theta, each) for each in (rows, halfway))
        bend = between - (at_rows + np.roll(at_rows, 1, axis=0)) / 2
        return bool(np.abs(bend).max() <= 1e-3 * at_rows.std(axis=0).max() + 1e-5 * np.abs(at_rows).max())

    @cached_property
    def own_best(self) -> Result:
        """The best that this model does when a stronger method than the script's fits it."""
        bowl = self.evidence.bowl
        return self.result_of(self.graph, bowl.optimum if bowl else minimised(self.graph, self.start))

    @cached_property
    def aim(self) -> float:
        """The miss that good training of this model should reach."""
        if self.evidence.bowl:
            return self.own_best.miss
        if self.is_flat and not self.parts.hidden_layers and self.own_best.miss < NO_PATTERN:
            return max(self.own_best.miss, self.yardstick.miss)
        return self.yardstick.miss

    @property
    def behind(self) -> bool:
        """Whether anything is known to predict clearly better."""
        miss = self.result.miss  # the yardstick is costly, and never misses by much more than 1
        return miss > 2 or (miss > GOOD and miss > self.yardstick.miss + GOOD)

    @cached_property
    def shortfall(self) -> float:
        """The share of what could be learned that was not. More than 1 is worse than guessing."""
        if not self.behind:
            return 0.0
        if not (self.comparable or self.evidence.bowl or self.diverged):
            return float(abs(self.result.miss - 1) < 0.01)  # nothing is known but that the loss stood still
        if self.aim > NO_PATTERN:
            return 1.0 if self.result.miss > 3 * self.aim else 0.0
        return (self.result.miss - self.aim) / (1 - self.aim)

    @property
    def poor(self) -> bool:
        return self.shortfall > 0.1

    @property
    def failed(self) -> bool:
        return self.shortfall > 0.3

    def much_better(self, one: Result, other: Result) -> bool:
        """By more than one further parameter could gain by chance."""
        gain, rows = other.loss / max(one.loss, 1e-300) - 1, self.graph.rows
        clear = gain > 0.25 and gain * (rows - self.graph.layout.size - 1) > 12
        if self.parts.hidden_layers or not self.evidence.bowl:
            return one.miss < other.miss - 0.1 and gain > 0.1 and other.miss > self.yardstick.miss + 0.1
        return other.miss > 1e-4 and (clear or one.miss < other.miss - 0.25)

    @property
    def squashed(self) -> bool:
        return bool(self.parts.last_activation and self.parts.last_activation.type in SQUASHING)

    def _share_of_the_loss(self, loss: float) -> float:
        least = self.evidence.bowl.least_loss if self.evidence.bowl else 0.0
        first = float(self.graph.rough().loss(self.start))
        return 1 + (loss - first) / (abs(first - least) or 1.0)
