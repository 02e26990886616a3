"""The ops of a graph as plain Python objects, and walks over them."""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from functools import cache
from typing import Any, NamedTuple, TypeVar

from numpy.typing import NDArray

from linreg_tb.core.backend import tf

Node = TypeVar("Node")
Dims = tuple[int, ...]
Shape = tuple[int | None, ...] | None  # None: not even the rank is known

# These change a tensor's type or layout, and none of its numbers: a blackboard leaves them out.
RESHAPING = {"BroadcastTo", "Cast", "CheckNumerics", "EnsureShape", "ExpandDims", "Reshape", "Squeeze"}
MEASURING = {"Rank", "Shape", "ShapeN", "Size"}
RANDOM = {"RandomStandardNormal", "RandomUniform", "RandomUniformInt", "TruncatedNormal"}
WRITING = re.compile(r"Assign|(Resource)?(Sparse)?Apply|(Resource)?Scatter|ResourceStridedSliceAssign")


@dataclass(eq=False, repr=False)
class Op:
    name: str
    type: str  # TensorFlow's, except that all variables are "Variable" and all inputs "Placeholder"
    inputs: list["Tensor"]
    attrs: Any
    shapes: list[Shape]
    dtypes: list[Any]
    backward: bool = False  # made by automatic differentiation
    title: str = ""  # of a variable or an input
    trainable: bool = False
    inside: list["Op"] = field(default_factory=list)  # a loop's body, or a condition's branches
    lines: tuple[int, ...] = ()  # of a watched script: those that made this op, the most telling first

    @property
    def is_leaf(self) -> bool:
        return self.type in ("Variable", "Placeholder")

    @property
    def written(self) -> "Op | None":
        """The variable that this op changes, if any."""
        if self.inputs and self.inputs[0].op.type == "Variable" and WRITING.match(self.type):
            return self.inputs[0].op
        return None

    @property
    def value(self) -> NDArray[Any]:
        """Of a constant."""
        return tf.make_ndarray(self.attrs["value"].tensor)

    @property
    def public_attrs(self) -> dict[str, Any]:
        """Those that a copy of the op needs."""
        return {key: value for key, value in self.attrs.items() if not key.startswith("_")}

    @property
    def normalises(self) -> bool:
        """Whether it is x / sum(x)."""
        return (
            self.type == "RealDiv"
            and self.sources[1].type == "Sum"
            and self.sources[1].inputs[0] == self.inputs[0]
        )

    @property
    def sources(self) -> list["Op"]:
        return [each.op for each in self.inputs]


class Tensor(NamedTuple):
    op: Op
    port: int = 0

    @property
    def shape(self) -> Shape:
        return self.op.shapes[self.port] if self.port < len(self.op.shapes) else None

    @property
    def is_float(self) -> bool:
        return self.port < len(self.op.dtypes) and bool(self.op.dtypes[self.port].is_floating)

    @property
    def origin(self) -> "Tensor":
        """The same numbers, before any cast or reshape."""
        tensor = self
        while tensor.op.type in RESHAPING:
            tensor = tensor.op.inputs[0]
        return tensor


class Descent(NamedTuple):
    """What one call of `tape.gradient` or `tf.gradients` differentiated."""

    loss: Tensor
    gradients: dict[Op, Tensor]  # by variable


@dataclass(frozen=True)
class Flow:
    """A graph with nothing but data flow in it. Every op comes after its inputs."""

    ops: list[Op]
    outputs: list[Tensor]
    loss: Tensor | None
    descents: list[Descent] = field(default_factory=list)

    @property
    def effects(self) -> list[Op]:
        """The ops that the graph is run for: what it returns, writes or prints."""
        returned = [each.op for each in self.outputs]
        return returned + [op for op in self.ops if op.written or op.inside or not op.dtypes]


@cache
def definition_of(op_type: str) -> Any:
    return tf.Graph().op_def_for_type(op_type)


def reached(starts: Iterable[Node], neighbours: Callable[[Node], Iterable[Node]]) -> set[Node]:
    """With no recursion, as a chain may be 100,000 ops long."""
    found = set(starts)
    waiting = list(found)
    while waiting:
        new = set(neighbours(waiting.pop())) - found
        found |= new
        waiting += new
    return found


def ancestors(ends: Iterable[Op]) -> set[Op]:
    """These ops, and all that they are computed from."""
    return reached(ends, lambda op: op.sources)


def descendants(starts: Iterable[Op], ops: list[Op], *, values_only: bool = False) -> set[Op]:
    """These ops, and all that are computed from them; with `values_only`, from more than their shapes."""
    found = set(starts)
    for op in ops:
        if not (values_only and op.type in MEASURING) and not found.isdisjoint(op.sources):
            found.add(op)
    return found


def consumers(ops: list[Op]) -> dict[Op, list[Op]]:
    readers: dict[Op, list[Op]] = {op: [] for op in ops}
    for op in ops:
        for source in op.sources:
            readers[source].append(op)
    return readers
