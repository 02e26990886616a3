"""A model whose steps Python drives. It hands each recorded step on, as a graph or as a batch."""

import math
from collections import Counter
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from linreg_tb.core.backend import tf
from linreg_tb.watching.followed import SMALL_STATE, FollowedModel
from linreg_tb.watching.hooks.owners import Owners
from linreg_tb.watching.hooks.rebuilding import EagerStep
from linreg_tb.watching.hooks.window import Slice, Window
from linreg_tb.watching.models import Models

MOST_SCORES = 200  # between two steps, that are looked at for a test loss
STEPS_TO_FIND_A_LOSS = 20  # in a loop that differentiates by hand, and so need not compute one


@dataclass
class Underway:
    """A step that has begun."""

    number: int
    losses: list[Any] = field(default_factory=list)
    gradients: dict[int, Any] = field(default_factory=dict)
    returned: list[Any] = field(default_factory=list)  # by a function that makes the step, or its gradients


@dataclass(eq=False)
class EagerModel:
    models: Models
    owners: Owners
    followed: FollowedModel
    handles: dict[int, Any]  # of the variables that its steps use, by their ids
    by_hand: bool  # nothing is differentiated
    wants_detail: bool = True
    _shown: tuple[Any, Any] | None = None  # the forward and whole outlines of the step whose graph is shown
    assigns: Counter[int] = field(default_factory=Counter)  # by the script, since the step began
    _usual_assigns: Counter[int] | None = None

    def is_overwritten(self, key: int) -> bool:
        """Called for each `assign`. One more than its steps make starts the model again, or restores it."""
        self.assigns[key] += 1
        return self._usual_assigns is not None and self.assigns[key] > self._usual_assigns[key]

    def end_step(self, step: Underway, window: Window | None) -> None:
        if self._usual_assigns is None:
            self._usual_assigns = self.assigns
        self.assigns = Counter()
        if not window:
            return
        followed, parameters = self.followed, set(self.followed.parameters)
        searching = self.by_hand and window.detailed and not step.returned
        scores = window.scores(parameters) if searching else []
        ops = window.slice(step.losses or step.returned, parameters, [*step.gradients.values(), *scores])
        self.handles |= {id(each): each for each in ops.handles if holds_a_variable(each)}
        # A script that sets its variables, again and again, to values of its own is not training them.
        reads = (id(call.inputs[0]) for call in ops.calls if call.type == "ReadVariableOp")
        descends = bool(ops.calls) and not (searching and parameters.isdisjoint(reads))
        if descends and window.detailed and self.wants_detail:
            self._consider_graph(step, window, ops, scores, searching)
        if self._shown and ops.forward == self._shown[0]:
            loss = float(np.sum(step.losses[0])) if step.losses else math.nan
            followed.take_batch(step.number, self._batch(ops, window), self._state(window), loss)
        elif self._shown:
            followed.step_differs(step.number)
        if followed.seeks_test_rows:
            groups: dict[tuple[int, ...], tuple[list[Any], list[float]]] = {}
            for score in window.scores(parameters, apart_from=ops)[:MOST_SCORES]:
                arrays = window.arrays_behind(score)
                groups.setdefault(tuple(sorted(map(id, arrays))), (arrays, []))[1].append(float(score))
            for arrays, values in groups.values():
                followed.take_scores(values, [each.numpy() for each in arrays])

    def read_small_state(self, window: Window) -> None:
        seen_already = window.variables_read() | set(self.followed.parameters)
        for key, handle in self.handles.items():
            if key not in seen_already and is_small(handle):
                window.before.setdefault(key, read(handle))

    def _consider_graph(
        self, step: Underway, window: Window, ops: Slice, scores: list[Any], searching: bool
    ) -> None:
        """A first step may also build the model, so the second is looked at too."""
        if not self._shown or ops.forward != self._shown[0] or scores:
            if self._shown and step.number > 1 and not scores:
                self.wants_detail = searching and step.number < STEPS_TO_FIND_A_LOSS
                return
            names = self.models.names_of(window.variables)
            loss = step.losses[0] if len(step.losses) == 1 else None
            recorded = EagerStep(ops, loss, step.gradients, scores, self.owners)
            self.followed.take_graph(recorded, list(self.handles), names)
            self._shown = ops.forward, ops.whole
        self.wants_detail = not scores and step.number < (STEPS_TO_FIND_A_LOSS if searching else 1)

    def _batch(self, ops: Slice, window: Window) -> dict[Any, Any]:
        assert self._shown
        known = ops.leaves if ops.whole == self._shown[1] else ops.leaves[: ops.forward.leaves]
        known = known if window.detailed else known[: ops.whole.leaves]
        return {place: leaf._numpy() for place, leaf in enumerate(known) if leaf.dtype.is_numpy_compatible}

    def _state(self, window: Window) -> dict[Any, Any]:
        others = (self.handles.keys() & window.before.keys()) - set(self.followed.parameters)
        return {
            key: window.before[key].numpy()
            for key in others
            if window.detailed or is_small(self.handles[key])
        }


def holds_a_variable(tensor: Any) -> bool:
    return tensor.dtype is tf.resource and bool(tensor._handle_data and tensor._handle_data.shape_and_type)


def is_small(handle: Any) -> bool:
    return bool(
        math.prod(each.size for each in handle._handle_data.shape_and_type[0].shape.dim) <= SMALL_STATE
    )


def read(handle: Any) -> Any:
    return tf.raw_ops.ReadVariableOp(resource=handle, dtype=handle._handle_data.shape_and_type[0].dtype)
