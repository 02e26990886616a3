"""The landscape of any loss, found by replaying the graph that computed it."""

import math
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import count
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from linreg_tb.core.backend import tf
from linreg_tb.core.dataset import Array
from linreg_tb.core.landscape import Landscape, Layout, at_each
from linreg_tb.core.model import sigmoid, softmax
from linreg_tb.graphs.averaging import Weighted, all_at_once, batch_by_batch
from linreg_tb.graphs.feeding import Arrays, RowLayout, at_most, length, picked
from linreg_tb.graphs.ops import Flow, Op, Tensor, ancestors, descendants
from linreg_tb.graphs.replay import Edit, Feeds, Replay, ReplayError
from linreg_tb.graphs.roles import SQUASHING, Roles, across_rows, dropouts

ROUGH_COST = 1e6  # multiply-adds for one loss
MOST_BATCHES = 32  # for one loss, where the graph cannot take all the rows at once


@dataclass(frozen=True, eq=False)
class GraphLandscape(Landscape):
    """The loss is what a batch of the usual size has on average. `dataclasses.replace` gives a variation."""

    flow: Flow
    library: Any
    objective: Tensor
    parameters: Mapping[str, Op]
    roles: Roles | None
    state: Feeds  # every other variable, as it was at the start
    batches: Sequence[Arrays[Op]]  # as the steps had them, with every input
    row_layout: RowLayout[Op]
    table: Arrays[Op]  # each training row once, for the inputs that have rows
    precise: bool = False  # in float64, whatever the script's own type
    dropout: bool = True  # with one fixed mask. Predictions never have it.
    edits: Mapping[Tensor, Edit] = field(default_factory=dict)  # with any, the gradients are derived anew

    @cached_property
    def layout(self) -> Layout:  # type: ignore[override]
        return Layout({name: np.shape(self.state[op]) for name, op in self.parameters.items()})

    @cached_property
    def replay(self) -> Replay:
        skips = (
            {}
            if self.dropout
            else {result: _passing(source) for result, source in dropouts(self.flow).items()}
        )
        edits = {**skips, **self.edits}
        for loss, gradients in self.flow.descents if edits else ():
            edits |= {each: _derived(loss, variable) for variable, each in gradients.items()}
        return Replay(self.flow, self.library, self.precise, edits)

    def feeds(self, theta: Array, batch: Feeds | None = None) -> dict[Op, Any]:
        """For `replay`. What `batch` leaves out is as in the first batch."""
        return {**self.state, **self.batches[0], **(batch or {}), **self.variables_at(theta)}

    def values(self, tensors: Sequence[Any], theta: Array, batch: Feeds | None = None) -> list[NDArray[Any]]:
        return self.replay(tensors, self.feeds(theta, batch))

    def loss(self, theta: Array) -> Array:
        def one(theta: Array) -> float:
            return sum(weight * np.sum(self._loss(theta, batch)) for batch, weight in self.parts)

        return at_each(one, theta)

    def gradient(self, theta: Array) -> Array:
        return at_each(lambda theta: self._over_parts(self._gradient, theta), theta)

    def descend(
        self, variables: Feeds, factor: float = 1.0, batches: Sequence[Feeds] = ()
    ) -> Iterator[tuple[dict[Op, Any], float]]:
        """The script's own update, again and again, with each move of the parameters times `factor`.

        Each step gives all the variables after it, and the loss of its batch before it.
        """
        usual = self.row_layout.count(self.batches[0])
        batches = batches or [each for each in self.batches if self.row_layout.count(each) == usual]
        written, now = self.replay.after_step(), {**self.state, **variables}
        fetches, trained = [self.objective, *written.values()], set(self.parameters.values())
        for step in count():
            loss, *new = self.replay(
                fetches, {**self.batches[0], **batches[step % len(batches)], **now}, step
            )
            now = now | {
                op: now[op] + factor * (value - now[op]) if factor != 1 and op in trained else value
                for op, value in zip(written, new, strict=True)
            }
            yield now, float(np.sum(loss))

    def variables_at(self, theta: Array) -> dict[Op, Any]:
        return dict(zip(self.parameters.values(), self.layout.split(theta).values(), strict=True))

    def theta_of(self, variables: Feeds) -> Array:
        return self.layout.join({name: variables[op] for name, op in self.parameters.items()})

    def inputs_for(self, X: Array) -> Arrays[Op]:
        """The columns of X, as the rows of each input that the prediction reads."""
        assert self.roles
        widths = np.cumsum([self.table[op][0].size for op in self.roles.features])
        parts = zip(self.roles.features, np.split(X, widths[:-1], axis=1), strict=True)
        return {op: part.reshape(len(X), *self.table[op].shape[1:]) for op, part in parts}

    def predict(self, theta: Array, X: Array) -> Array:
        """With dropout off, and with any statistics of a batch taken from the training rows."""
        assert self.roles
        rows = self.inputs_for(X)
        raw = self.over_rows(self.roles.prediction, theta, rows).astype(np.float64)
        if self.roles.prediction.origin.op.type in SQUASHING:
            pass  # the model's own output, even if the loss squashes it again
        elif self.roles.scale == "logits" and raw.shape[1] > 1:
            raw = softmax(raw)
        elif self.roles.scale in ("logit", "logits"):
            raw = sigmoid(raw)
        elif self.roles.scale == "margin":
            raw = (1 + np.sign(raw)) / 2
        of_two_classes = raw.shape[1] == 2 and self.roles.scale != "value"
        return raw[:, -1] if raw.shape[1] == 1 or of_two_classes else raw

    def over_rows(self, tensor: Tensor, theta: Array, rows: Arrays[Op]) -> NDArray[Any]:
        """(rows, numbers): a tensor that has a row for each row of the inputs. Dropout is off."""
        replay, held, layout = self._without_dropout, {}, self.row_layout
        if tensor not in self._statistics:
            self._statistics[tensor] = across_rows(tensor, self.flow, self.table)
        if statistics := self._statistics[tensor]:
            values = replay([Tensor(op) for op in statistics], self.feeds(theta, self.parts[0][0]))
            held = dict(zip(statistics, values, strict=True))

        def of(some: Arrays[Op], single: bool) -> NDArray[Any]:
            (value,) = replay([tensor], self.feeds(theta, layout.batch_of(some, single)) | held)
            if value.ndim > 1 and len(value) != length(some) and value.shape[-1] == length(some):
                value = np.moveaxis(value, -1, 0)
            return value.reshape(length(some), -1)

        if self._takes_any_rows:
            with suppress(ReplayError, ValueError):
                return of(rows, single=False)
        size, total = layout.count(self.batches[0]), length(rows)
        padded = np.arange(math.ceil(total / size) * size).reshape(-1, size) % total
        return np.concatenate([of(picked(rows, some), single=True) for some in padded])[:total]

    def on(self, table: Arrays[Op], batches: Sequence[Arrays[Op]] = ()) -> Self:
        """The same loss, over other rows."""
        other = replace(self, table=table, batches=batches or self.batches)
        vars(other).update(replay=self.replay, _without_dropout=self._without_dropout)
        return other

    def rough(self) -> Self:
        fewer = max(200, int(ROUGH_COST / self.cost_of_a_row))
        return self.on(at_most(self.table, fewer)) if self.rows > fewer else self

    @property
    def rows(self) -> int:  # type: ignore[override]
        """How many the loss is over."""
        if self._at_once:
            return length(self.table)
        most = 8 * MOST_BATCHES if self.precise else MOST_BATCHES
        return min(length(self.table), most * self.row_layout.count(self.batches[0]))

    @property
    def cost(self) -> float:  # type: ignore[override]
        return self.cost_of_a_row * self.rows + 2e5 * len(self.parts)  # a call costs that much by itself

    @property
    def grows_with_rows(self) -> bool:
        """Whether it adds the rows' losses up. An eager mean may only look so, with its divisor built in."""
        of_the_rows = descendants(self.table, self.flow.ops, values_only=True)
        types = {op.type for op in ancestors([self.objective.op]) & of_the_rows if not Tensor(op).shape}
        adds_up = bool(types & {"Sum", "L2Loss"}) and "DivNoNan" not in types
        return adds_up and bool(self._at_once) and self.parts[0][1] != 1

    @cached_property
    def parts(self) -> Weighted:
        """Batches, with the weights that make the loss a sum over them."""
        if self._at_once:
            return self._at_once
        if not self.table:
            some = self.batches[:MOST_BATCHES]
            return [(batch, 1 / len(some)) for batch in some]
        mixes_rows = bool(self.roles and across_rows(self.roles.prediction, self.flow, self.table))
        size = self.row_layout.count(self.batches[0])
        return batch_by_batch(self.row_layout, picked(self.table, slice(self.rows)), size, mixes_rows)

    @cached_property
    def _at_once(self) -> Weighted | None:
        if not self.table or self.row_layout.count(self.batches[0]) == length(self.table):
            return None

        def loss(batch: Feeds, shift: float) -> float:
            return float(np.sum(self._loss(self.somewhere + shift, batch, self._without_dropout)))

        with suppress(ReplayError):
            self._loss(self.somewhere, self.row_layout.batch_of(self.table))  # a dropout's mask may not fit
            return all_at_once(self.row_layout, self.table, self.batches, loss)
        return None

    @cached_property
    def _takes_any_rows(self) -> bool:
        """A graph that was made for one row with no axis may well run on many, and give something else."""
        return None not in self.row_layout.axes.values() or bool(self._at_once)

    @cached_property
    def somewhere(self) -> Array:
        """Near the start, but off any zeros or symmetry that would hide a difference."""
        start = self.theta_of(self.state)
        return start + 0.05 * np.random.default_rng(0).normal(size=len(start))

    @cached_property
    def cost_of_a_row(self) -> float:
        cost = float(self.layout.size)
        for op in ancestors([self.objective.op]):
            if "Conv2" in op.type and (shape := Tensor(op).shape) and (kernel := op.inputs[1].shape):
                cost += math.prod(each or 1 for each in (*shape[1:], *kernel[:-1]))
        return cost

    @cached_property
    def _without_dropout(self) -> Replay:
        return replace(self, dropout=False).replay if self.dropout and dropouts(self.flow) else self.replay

    @cached_property
    def _statistics(self) -> dict[Tensor, list[Op]]:
        return {}

    @cached_property
    def _gradient(self) -> Any:
        by = [Tensor(op) for op in self.parameters.values()]
        own = next((gradients for loss, gradients in self.flow.descents if loss == self.objective), {})
        looped = {each for op in ancestors([self.objective.op]) if op.inside for each in op.sources}
        found = self.replay.gradients(self.objective, by)
        # A loop reads its variables itself, so only the script's own backward pass reaches them.
        found = [
            self.replay.copy(own[each.op]) if each.op in looped and each.op in own else anew
            for each, anew in zip(by, found, strict=True)
        ]
        with self.replay.building():
            return tf.concat([tf.cast(tf.reshape(each, [-1]), tf.float64) for each in found], 0)

    def _loss(self, theta: Array, batch: Feeds, replay: Replay | None = None) -> NDArray[Any]:
        return (replay or self.replay)([self.objective], self.feeds(theta, batch))[0].astype(np.float64)

    def _over_parts(self, tensor: Any, theta: Array) -> Any:
        return sum(weight * self.values([tensor], theta, batch)[0] for batch, weight in self.parts)


def _derived(loss: Tensor, variable: Op) -> Edit:
    return lambda replay: replay.gradients(loss, [Tensor(variable)])[0]


def _passing(source: Tensor) -> Edit:
    return lambda replay: replay.copy(source)
