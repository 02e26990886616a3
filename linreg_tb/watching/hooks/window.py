"""The ops that run eagerly from the start of one step to the start of the next."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from functools import cache
from typing import Any, NamedTuple

from linreg_tb.core.backend import tf
from linreg_tb.graphs.ops import WRITING
from linreg_tb.graphs.roles import SQUASHING

MOST_CALLS = 50_000
MOST_NUMBERS_AFTER = 50_000_000  # held after an update: the script may have gone on to other work
_writes = cache(WRITING.match)


class Call(NamedTuple):
    type: str
    inputs: tuple[Any, ...]
    outputs: tuple[Any, ...]
    attrs: tuple[Any, ...] = ()  # names and values, in turn
    scope: str = ""
    lines: tuple[int, ...] = ()
    function: Any = None  # a `Function`, where the call is of one

    @property
    def written(self) -> list[Any]:
        """The handles of the variables that it changes."""
        if self.function:
            return [self.inputs[place] for place in self.function.written]
        return [each for each in self.inputs if each.dtype is tf.resource] if _writes(self.type) else []


class Outline(NamedTuple):
    """Enough to tell whether two steps ran the same ops."""

    types: tuple[str, ...]
    leaves: int


@dataclass(frozen=True)
class Slice:
    """The calls that make one step of one model, and the tensors that come into them from outside."""

    calls: list[Call]  # in the order in which they ran
    leaves: list[Any]  # in an order that is the same for every such step
    handles: list[Any]
    forward: Outline  # as far as the loss
    whole: Outline


@dataclass
class Window:
    detailed: bool  # with each op's scope and lines, which take time to find
    calls: list[Call] = field(default_factory=list)
    variables: dict[int, Any] = field(default_factory=dict)  # by their handles' ids
    before: dict[int, Any] = field(default_factory=dict)  # their values, where a read or a start shows them
    _since_write: int = -1
    _new: set[int] = field(default_factory=set)
    _causes: list[list[int | None]] = field(default_factory=list)
    _latest: dict[int, int] = field(default_factory=dict)  # the call that made a tensor or wrote a variable

    def add(self, call: Call) -> None:
        if call.type == "VarHandleOp":
            self._new.add(id(call.outputs[0]))
        elif call.type == "AssignVariableOp" and id(call.inputs[0]) in self._new:  # its first value
            self._new.remove(id(call.inputs[0]))
            self.before[id(call.inputs[0])] = call.inputs[1]
        elif call.function and call.written and self._new.issuperset(map(id, call.written)):  # the same
            self._new.difference_update(map(id, call.written))
        elif len(self.calls) < MOST_CALLS and self._since_write < MOST_NUMBERS_AFTER:
            self.calls.append(call)
            if call.function.written if call.function else call.type.startswith(("Assign", "Resource")):
                self._since_write = 0
            elif self._since_write >= 0 and call.outputs:
                self._since_write += call.outputs[0]._num_elements()

    def knows(self, handle: Any) -> bool:
        """Whether a variable's value before the step is known, or it had none yet."""
        return id(handle) in self.before or id(handle) in self._new

    def variables_read(self) -> set[int]:
        self._link()
        return set(self.before)

    def slice(self, losses: list[Any], parameters: Collection[int], extra: Iterable[Any] = ()) -> Slice:
        """All that leads to the losses, to a change of the parameters, and to the `extra` tensors."""
        self._link()
        updates = [
            at for at, call in enumerate(self.calls) if any(id(each) in parameters for each in call.written)
        ]
        seen: set[int] = set()
        types: list[str] = []
        outside: dict[int, Any] = {}

        def reach(ends: Iterable[int | None]) -> Outline:
            waiting = [at for at in ends if at is not None][::-1]
            while waiting:
                if (at := waiting.pop()) not in seen:
                    seen.add(at)
                    call = self.calls[at]
                    types.append(call.function.kind if call.function else call.type)
                    for tensor, cause in zip(call.inputs, self._causes[at], strict=True):
                        if cause is None or tensor.dtype is tf.resource:
                            outside.setdefault(id(tensor), tensor)
                    waiting += [cause for cause in self._causes[at][::-1] if cause is not None]
            return Outline(tuple(types), sum(each.dtype is not tf.resource for each in outside.values()))

        forward = reach([self._latest.get(id(each)) for each in losses] if losses else updates)
        whole = reach(updates)
        reach(self._latest.get(id(each)) for each in extra)
        if self.detailed:  # Keras's cross-entropies reach behind the last activation
            reach(
                [
                    at
                    for at, call in enumerate(self.calls)
                    if call.type in SQUASHING and self._causes[at][0] in seen
                ]
            )
        if self.detailed and updates:  # an optimiser counts its step after it has made it
            lines = self.calls[updates[-1]].lines
            reach(
                at
                for at, call in enumerate(self.calls)
                if at > updates[-1]
                and call.lines == lines
                and any(id(each) in outside for each in call.written)
            )
        leaves = [each for each in outside.values() if each.dtype is not tf.resource]
        handles = [each for each in outside.values() if each.dtype is tf.resource]
        return Slice([self.calls[at] for at in sorted(seen)], leaves, handles, forward, whole)

    def scores(self, parameters: Collection[int], apart_from: Slice | None = None) -> list[Any]:
        """The single numbers that were computed from the parameters, the last first."""
        self._link()
        own = {id(call) for call in apart_from.calls} if apart_from else set()
        learned, found = set(parameters), []
        for call in self.calls:
            if any(id(each) in learned for each in call.inputs):
                learned.update(map(id, call.outputs))
                if id(call) not in own and call.type not in ("ReadVariableOp", "Identity"):
                    found += [each for each in call.outputs if each.dtype.is_floating and not each.ndim]
        return found[::-1]

    def arrays_behind(self, tensor: Any) -> list[Any]:
        """The arrays from outside that it was computed from, by way of no update."""
        found, seen, waiting = {}, set(), [self._latest[id(tensor)]]
        while waiting:
            if (at := waiting.pop()) not in seen:
                seen.add(at)
                for each, cause in zip(self.calls[at].inputs, self._causes[at], strict=True):
                    if cause is not None and each.dtype is not tf.resource:
                        waiting.append(cause)
                    elif each.dtype.is_numpy_compatible and each.ndim:
                        found[id(each)] = each
        return list(found.values())

    def _link(self) -> None:
        for at in range(len(self._causes), len(self.calls)):
            call = self.calls[at]
            if call.type == "ReadVariableOp" and id(call.inputs[0]) not in self._latest:
                self.before.setdefault(id(call.inputs[0]), call.outputs[0])
            self._causes.append([self._latest.get(id(each)) for each in call.inputs])
            if not _draws_a_batch(call, self._causes[at]):
                self._latest |= dict.fromkeys(map(id, (*call.outputs, *call.written)), at)


def _draws_a_batch(call: Call, causes: list[int | None]) -> bool:
    """From `tf.data`, or as some rows of an array. The step begins with what comes out."""
    if call.type in ("StridedSlice", "Slice", "GatherV2") and causes[0] is None:
        return bool(call.outputs[0].shape[:1] != call.inputs[0].shape[:1])
    return call.type.startswith(("Iterator", "Optional"))
