"""The numbers on the wires, from a replay of the graph's own ops."""

import math
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from itertools import groupby, islice
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from linreg_tb.core.backend import tf
from linreg_tb.core.errors import InputError
from linreg_tb.graphs.diagram import Numbers
from linreg_tb.graphs.ops import RANDOM, Op, Tensor, ancestors, descendants
from linreg_tb.graphs.replay import Edit, Replay, ReplayError
from linreg_tb.graphs.samples import part_side, safe, stored
from linreg_tb.graphs.simplify import Legible
from linreg_tb.graphs.text import shape_text

Feeds = Mapping[Any, ArrayLike]  # by a leaf of `Legible.flow`, or by its name
Tensors = dict[tuple[str, str], Any]  # by section of `Numbers`, and symbol

NUMBERS_AT_ONCE = 200_000


class Evaluator:
    """Gives one step's `Numbers`. Whatever depends on something that was not fed is left out."""

    def __init__(self, legible: Legible) -> None:
        self._legible = legible
        self._shown = {each.box.symbol: each for each in legible.groups if each.tensor}
        self._symbols = {each.tensor.op: symbol for symbol, each in self._shown.items() if each.tensor}
        leaves = [op for op in legible.flow.ops if op.is_leaf]
        self._leaves = {op.title: op for op in leaves}
        if rate := next((op for op in leaves if op.title.endswith("learning_rate")), None):
            self._leaves.setdefault("lr", rate)
        self._leaves |= {self._symbols[op]: op for op in leaves if op in self._symbols}
        self._prepared: dict[object, tuple[Replay, Tensors]] = {}  # by what is fed, and how many rows
        self._redrawn = {
            symbol: True for symbol, each in self._shown.items() if any(op.type in RANDOM for op in each.ops)
        }

    def __call__(self, feeds: Feeds, after: Feeds | None = None) -> Numbers:
        """`feeds` holds inputs and variables before the step, and `after` the variables after it."""
        return next(self.numbers([self.arrays(feeds, after)]))

    def numbers(self, steps: Iterable[Tensors]) -> Iterator[Numbers]:
        """Steps that have the same tensors are worked out together, as many as there is room for."""
        for shapes, alike in groupby(steps, key=lambda arrays: {key: e.shape for key, e in arrays.items()}):
            at_once = NUMBERS_AT_ONCE // (1 + sum(map(math.prod, shapes.values()))) or 1
            while some := list(islice(alike, at_once)):
                yield from self._together(
                    {key: np.array([each[key] for each in some]) for key in shapes}, len(some)
                )

    @np.errstate(all="ignore")  # a run that diverges has numbers worth showing too
    def _together(self, stacked: Tensors, count: int) -> list[Numbers]:
        steps: list[Numbers] = [
            {"values": {}, "gradients": {}, "after": {}, "rates": {}} for _ in range(count)
        ]
        for (section, symbol), tensors in (_descended(stacked) | stacked).items():
            if section == "rates":
                kept: list[Any] = [safe(rate.item()) for rate in tensors]
            else:
                kept = stored(tensors, side=0 if section == "after" else part_side(len(self._shown)))
            for numbers, each in zip(steps, kept, strict=True):
                numbers[section][symbol] = each
        return [each | {"redrawn": self._redrawn} for each in steps] if self._redrawn else steps

    def arrays(self, feeds: Feeds, after: Feeds | None = None) -> Tensors:
        """The whole tensors, each in the shape that its box gives."""
        fed = self._by_leaf(feeds)
        resized = _other_sizes(fed)
        key = frozenset(fed), frozenset(resized.items())
        if key not in self._prepared:
            self._prepared[key] = self._prepare(set(fed), resized)
        replay, fetches = self._prepared[key]
        try:
            arrays = dict(zip(fetches, replay(list(fetches.values()), fed), strict=True))
        except ReplayError as error:
            raise InputError(f"The values do not fit the graph: {error}") from error
        for (section, symbol), value in arrays.items():
            term = self._shown[symbol].term
            if section != "rates" and term and term.shape is not None:
                arrays[section, symbol] = _as_written(value, term.shape)
        changed = self._by_leaf(after or {})
        return arrays | {("after", self._symbols[op]): e for op, e in changed.items() if op in self._symbols}

    def _by_leaf(self, feeds: Feeds) -> dict[Op, NDArray[Any]]:
        found = {self._leaves.get(key, key): value for key, value in feeds.items()}
        return {op: _shaped(value, op) for op, value in found.items() if isinstance(op, Op)}

    def _prepare(self, fed: set[Op], resized: dict[int, int]) -> tuple[Replay, Tensors]:
        """A replay, and what to fetch from it."""
        legible, descents = self._legible, self._legible.stages.descents
        ops, losses = legible.flow.ops, legible.stages.losses
        edits = _resized_constants(ops, resized)
        replay = Replay(legible.flow, legible.library, edits=edits)
        missing = [op for op in ops if op.is_leaf and op not in fed]
        doubtful = [op for op in ops if Tensor(op) not in edits and self._may_count_rows(op, set(resized))]
        unknown = descendants([*missing, *doubtful], ops)
        wanted = {("values", symbol): each.tensor for symbol, each in self._shown.items() if each.tensor}
        wanted |= {("rates", each.symbol): each.rate for each in legible.updates if each.rate}
        if len(descents) == 1 and not resized:  # the graph's own, which it really hands on
            wanted |= {("gradients", self._symbols[op]): each for op, each in descents[0].gradients.items()}
        fetches = {}
        for key, tensor in wanted.items():
            if tensor.op not in unknown and _holds_numbers(tensor):
                with suppress(ReplayError):
                    fetches[key] = replay.copy(tensor)
        if len(losses) == 1 and losses[0].op not in unknown:
            # The graph keeps the gradients of its variables only, so differentiate again for the rest.
            between = ancestors([losses[0].op]) & descendants((op for op in ops if op.trainable), ops)
            rest = {
                ("gradients", symbol): tensor
                for (section, symbol), tensor in wanted.items()
                if section == "values" and tensor.is_float and tensor.op in between
                if ("gradients", symbol) not in fetches
            }
            with suppress(ReplayError):
                fetches |= zip(rest, replay.gradients(losses[0], list(rest.values())), strict=True)
        return replay, fetches

    def _may_count_rows(self, op: Op, traced_rows: set[int]) -> bool:
        """A bare 32 may be the batch's size, which would be wrong for a shorter one, or just 32."""
        if not traced_rows or op.type != "Const" or len(Tensor(op).shape or ()) > 1:
            return False
        values = set(op.value.flat[:8].tolist())
        return op in self._legible.row_counts or bool(values & traced_rows - {1})


def _other_sizes(fed: Mapping[Op, NDArray[Any]]) -> dict[int, int]:
    """For a batch that is not of the size that the graph was traced with: from that size, to its own."""
    captured = {op: Tensor(op).shape or (None,) for op in fed}
    return {shape[0]: len(fed[op]) for op, shape in captured.items() if shape[0] and shape[0] != len(fed[op])}


def _resized_constants(ops: list[Op], resized: dict[int, int]) -> dict[Tensor, Edit]:
    """Tracing makes constants of a tensor's shape, and of zeros like it. Give those the batch's rows."""
    if not resized:
        return {}
    inputs = [op for op in ops if op.type == "Placeholder"]
    shapes = {
        shape for op in descendants(inputs, ops) for shape in op.shapes if shape and shape[0] in resized
    }
    edits = {}
    for op in (each for each in ops if each.type == "Const"):
        value = op.value
        if value.dtype.kind == "i" and value.ndim == 1 and tuple(value) in shapes:
            edits[Tensor(op)] = _constant([resized[value[0]], *value[1:]], op)
        elif value.shape in shapes and (value == value.flat[0]).all():
            edits[Tensor(op)] = _constant(value[[0] * resized[len(value)]], op)
    return edits


def _constant(value: Any, in_place_of: Op) -> Edit:
    return lambda _: tf.constant(value, in_place_of.dtypes[0])


def _holds_numbers(tensor: Tensor) -> bool:
    dtype = tensor.op.dtypes[tensor.port]
    return bool(dtype.is_floating or dtype.is_integer or dtype.is_bool)


def _as_written(value: NDArray[Any], shape: tuple[int, ...]) -> NDArray[Any]:
    """A formula may have a vector where the op has a column. Only the rows can differ in number."""
    rest = math.prod(shape[1:])
    if (value.ndim == len(shape) and value.shape[1:] == shape[1:]) or not rest or value.size % rest:
        return value
    return value.reshape((-1, *shape[1:]) if shape or value.size > 1 else ())


def _descended(stacked: Tensors) -> Tensors:
    """The variables after each step of plain descent, which needs no state to work out."""
    after = {}
    for (section, symbol), rates in stacked.items():
        if section == "rates" and ("gradients", symbol) in stacked and ("values", symbol) in stacked:
            moves = (stacked["gradients", symbol].T * rates.ravel()).T
            after["after", symbol] = stacked["values", symbol] - moves
    return after


def _shaped(value: ArrayLike, op: Op) -> NDArray[Any]:
    array, shape = np.asarray(value, op.dtypes[0].as_numpy_dtype), Tensor(op).shape
    if shape is None or (op.type == "Placeholder" and len(shape) == array.ndim):
        return array
    sizes = [-1 if size is None else size for size in shape]
    try:
        return array.reshape([-1, *sizes[1:]] if op.type == "Placeholder" and sizes else sizes)
    except ValueError:
        raise InputError(
            f"{op.title} has shape {array.shape}, but the graph takes {shape_text(shape)}."
        ) from None
