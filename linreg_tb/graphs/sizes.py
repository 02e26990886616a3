"""Every tensor's shape, and the values of those that only hold sizes and settings.

A graph forgets which of its open sizes are the same. So each is given a large prime, and TensorFlow
works out the shapes again: wherever that prime turns up, it is that size.
"""

import functools
import math
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from linreg_tb.core.backend import tf
from linreg_tb.graphs.ops import (
    MEASURING,
    RESHAPING,
    Descent,
    Dims,
    Op,
    Shape,
    Tensor,
    definition_of,
    descendants,
)

# isort: split
from tensorflow.python.framework.tensor_util import try_evaluate_constant  # after the quiet import above

_LETTERS = "nmkpq"
_PICKING = {"ConcatV2", "GatherV2", "Pack", "Prod", "Slice", "StridedSlice", "Unpack"} | RESHAPING
_ANY_ROWS = {"GatherV2", "MatMul"}  # their inputs need not have the same number of rows


class Sizes:
    def __init__(self, ops: list[Op]) -> None:
        self._graph = tf.Graph()
        self._copies: dict[Op, list[Any]] = {}  # the outputs of each op, in that graph
        self._fixed = {size for op in ops for shape in op.shapes for size in shape or () if size}
        self._primes = _primes(self._fixed)
        self._open: dict[int, str] = {}  # the letter for each size that is not fixed
        starts = [op for op in ops if op.is_leaf or op.inside or _is_stateful(op.type)]
        self.live = descendants(starts, ops, values_only=True)  # made of more than constants and sizes
        self.measured = descendants((op for op in ops if op.type in MEASURING), ops) - self.live
        self._counts: set[Op] = set()  # sizes, and products of sizes
        for op in ops:
            picks = op.type in _PICKING and op in self.measured
            if op.type in MEASURING or (picks and self._counts.issuperset(self.measured & set(op.sources))):
                self._counts.add(op)
        for op, shape in self._input_shapes(ops).items():
            self._stand_in(op, [shape])
        self._rows = min(self._open) if len(self._open) == 1 else 0

    def take_as_given(self, gradients: Iterable[Tensor], descents: Iterable[Descent]) -> None:
        """Look no further back than these. A variable's gradient has its shape."""
        known = {each: Tensor(op).shape for descent in descents for op, each in descent.gradients.items()}
        for op in dict.fromkeys(each.op for each in gradients):
            ports = [Tensor(op, port) for port in range(len(op.dtypes))]
            self._stand_in(op, [known[e] if e in known else self._filled(e) for e in ports])

    def shape(self, tensor: Tensor) -> Dims | None:
        self._reach(tensor.op)
        outputs = self._copies[tensor.op]
        if tensor.port >= len(outputs) or outputs[tensor.port].shape.rank is None:
            return None
        dims = tuple(outputs[tensor.port].shape.as_list())
        return None if None in dims else dims

    def value(self, tensor: Tensor) -> Any:
        """None unless it follows from constants and shapes alone."""
        if tensor.op in self.live:
            return None
        if tensor.op.type == "Const":
            return tensor.op.value
        self._reach(tensor.op)
        value = try_evaluate_constant(self._copies[tensor.op][tensor.port])
        return None if value is None else np.asarray(value)

    def count(self, tensor: Tensor) -> int | None:
        """The value of one number that was read off a shape."""
        if tensor.op not in self._counts or self.shape(tensor) not in ((), (1,)):
            return None
        value = self.value(tensor)
        return None if value is None else int(value.item())

    def is_fixed(self, size: int) -> bool:
        return size == 0 or all(size % prime for prime in self._open)

    def is_unexplained(self, size: int) -> bool:
        """Whether a size may have come from an open one in some other way than by multiplying."""
        return bool(self._open) and size > 200 and size not in self._fixed and self.is_fixed(size)

    def size_text(self, size: int) -> str:
        """Such as "12", "n" or "12·n". It has a "?" if no input has that size."""
        letters = []
        for prime, letter in self._open.items():
            while size and size % prime == 0:
                size //= prime
                letters.append(letter)
        return "·".join(letters if letters and size == 1 else [str(size), *letters])

    def text(self, shape: Dims | None) -> str:
        return "" if shape is None else "×".join(map(self.size_text, shape)) or "scalar"

    @property
    def letters(self) -> set[str]:
        return set(self._open.values())

    def _reach(self, end: Op) -> None:
        """Copy an op, after all that it needs."""
        waiting = [end]
        while waiting:
            op = waiting[-1]
            if op in self._copies:
                waiting.pop()
            elif missing := [each for each in op.sources if each not in self._copies]:
                waiting += missing
            elif not self._copy(op) or (self._has_gaps(op) and not self._copy_with_sizes(op)):
                self._stand_in(op, [self._filled(Tensor(op, port)) for port in range(len(op.dtypes))])

    def _copy(self, op: Op) -> bool:
        """False if the op needs more than its inputs, or if they do not fit it."""
        if op.written:
            self._copies[op] = self._copies[op.written]
            return True
        if op.is_leaf or op.inside or any(each.port >= len(self._copies[each.op]) for each in op.inputs):
            return False
        inputs = [self._copies[each.op][each.port] for each in op.inputs]
        try:
            with self._graph.as_default():
                if op.type == "ResourceGather":
                    made = tf.gather(*inputs).op
                else:
                    made = self._graph.create_op(op.type, inputs, attrs=op.public_attrs)
        except (TypeError, ValueError, tf.errors.OpError):
            return False
        self._copies[op] = list(made.outputs)
        return True

    def _stand_in(self, op: Op, shapes: list[Shape]) -> None:
        with self._graph.as_default():
            pairs = zip(op.dtypes, shapes, strict=False)
            self._copies[op] = [tf.compat.v1.placeholder(dtype.base_dtype, shape) for dtype, shape in pairs]

    def _copy_with_sizes(self, op: Op) -> bool:
        """TensorFlow does not always work out a shape that the graph computes, unless it is told to."""
        for each in op.inputs:
            if each.op in self.measured and (value := self.value(each)) is not None:
                with self._graph.as_default():
                    self._copies[each.op][each.port] = tf.constant(value)
        return self._copy(op) and not self._has_gaps(op)

    def _input_shapes(self, ops: list[Op]) -> dict[Op, Dims]:
        """Inputs that meet row by row have the same open sizes."""
        inputs = [op for op in ops if op.type == "Placeholder" and None in (Tensor(op).shape or ())]
        first = {op: op for op in inputs}
        rows_of = dict(first)
        for op in ops:
            met = [rows_of[each] for each in op.sources if each in rows_of]
            if met and op.type not in MEASURING and (None in (Tensor(op).shape or ()) or _loops(op)):
                rows_of[op] = met[0]
                stacks_rows = op.type == "ConcatV2" and self.value(op.inputs[-1]) == 0
                if op.type not in _ANY_ROWS and not stacks_rows:
                    joined = {first[each] for each in met}
                    first |= {each: first[met[0]] for each in inputs if first[each] in joined}
        sizes: dict[tuple[Op, int], int] = {}

        def open_size(key: tuple[Op, int]) -> int:
            if key not in sizes:
                sizes[key] = self._fresh(_LETTERS[len(sizes)] if len(sizes) < len(_LETTERS) else "?")
            return sizes[key]

        return {
            op: tuple(
                open_size((first[op], axis)) if size is None else size
                for axis, size in enumerate(Tensor(op).shape or ())
            )
            for op in inputs
        }

    def _has_gaps(self, op: Op) -> bool:
        """Whether a size depends on the data, as after a mask, or is n − 1 or the like."""
        if op not in self.live or len(op.dtypes) != 1 or Tensor(op).shape is None:
            return False
        found = self.shape(Tensor(op))
        pairs = zip(Tensor(op).shape or (), found or (), strict=False)
        return found is None or any(old is None and self.is_unexplained(new) for old, new in pairs)

    def _filled(self, tensor: Tensor) -> Dims | None:
        if tensor.shape is None:
            return None
        if _loops(tensor.op) and tensor.shape.count(None) == 1 and self._rows:  # a loop keeps its batch
            return tuple(self._rows if size is None else size for size in tensor.shape)
        copies = self._copies.get(tensor.op)  # it may have found some of the sizes
        found = copies[tensor.port].shape.with_rank(len(tensor.shape)).as_list() if copies else tensor.shape
        pairs = zip(tensor.shape, found, strict=True)
        return tuple(self._explained(new) if old is None else old for old, new in pairs)

    def _explained(self, size: int | None) -> int:
        return self._fresh("?") if size is None or self.is_unexplained(size) else size

    def _fresh(self, letter: str) -> int:
        prime = next(self._primes)
        self._open[prime] = letter
        return prime


@functools.cache
def _is_stateful(op_type: str) -> bool:
    """As is a random draw, or the next batch of a dataset."""
    try:
        return bool(definition_of(op_type).is_stateful)
    except tf.errors.NotFoundError:  # the call of a function, by its name
        return True


def _loops(op: Op) -> bool:
    return bool(op.inside) or op.type.startswith("TensorList")


def _primes(fixed: set[int]) -> Iterator[int]:
    candidate = 1_000
    while True:
        candidate += 1
        is_prime = all(candidate % each for each in range(2, math.isqrt(candidate) + 1))
        if is_prime and all(size % candidate for size in fixed):
            yield candidate
