"""A formula as a tree. `notation` writes one out, and docs/graphs.md says how to read that."""

import itertools
import math
from collections.abc import Container, Iterable
from dataclasses import dataclass, field
from typing import Any

from linreg_tb.graphs.ops import Dims, Op, Tensor, reached

COMPARISONS = {">", "≥", "<", "≤", "=", "≠"}
_RECTIFIERS = {"elu", "gelu", "leaky_relu", "relu", "relu6", "selu", "softplus", "swish"}
ACTIVATIONS = {"softmax", "tanh", "σ", *_RECTIFIERS}
CONVOLUTIONS = {"conv", "depthwise", "upconv"}
NORMS = {"batchnorm", "layernorm"}
VIEWS = {"broadcast", "index", "reshape", "transpose"}  # the same numbers, or some of them


@dataclass(eq=False, repr=False)
class Term:
    """Its value is its tensor's numbers in the same order, though perhaps not in the same shape."""

    kind: str  # "leaf", "number", a sign, or a function's name
    args: tuple["Term", ...] = ()
    shape: Dims | None = ()  # as the formula is written; None if it is not known
    setting: Any = None  # a number's value, the axes of a sum, the text of an index…
    note: str = ""  # what a reader must be told to work it out, such as a convolution's stride
    tensor: Tensor | None = None
    order: int = field(default_factory=itertools.count().__next__)  # greater than that of its args

    @property
    def size(self) -> int | None:
        return size_of(self.shape)

    @property
    def op(self) -> Op:
        """Only for a term that has a tensor, as every leaf does."""
        assert self.tensor
        return self.tensor.op

    @property
    def is_input(self) -> bool:
        return self.kind == "leaf" and self.op.type == "Placeholder"

    @property
    def is_variable(self) -> bool:
        return self.kind == "leaf" and self.op.type == "Variable"

    @property
    def is_trainable(self) -> bool:
        return self.is_variable and self.op.trainable

    @property
    def number(self) -> float | None:
        return self.setting if self.kind == "number" else None


def size_of(shape: Dims | None) -> int | None:
    return None if shape is None else math.prod(shape)


def long_axes(shape: Dims) -> Dims:
    return tuple(size for size in shape if size != 1)


def is_list(shape: Dims | None) -> bool:
    """A vector or a column: on a blackboard they are the same."""
    return shape is not None and len(shape) in (1, 2) and shape[1:] in ((), (1,))


def number(value: float) -> Term:
    return Term("number", setting=float(value))


def apply(kind: str, *operands: Term | float, note: str = "") -> Term:
    """A function of each number, or of each pair of numbers."""
    args = tuple(each if isinstance(each, Term) else number(each) for each in operands)
    return _tidied(kind, args) or Term(kind, args, joint_shape([each.shape for each in args]), note=note)


def joint_shape(shapes: list[Dims | None]) -> Dims | None:
    known = [each for each in shapes if each is not None]
    if len(known) < len(shapes):
        return None
    known = [each for each in known if math.prod(each) != 1] or known
    if all(map(is_list, known)):
        return max(known, key=len)
    axes = itertools.zip_longest(*(reversed(each) for each in known), fillvalue=1)
    return tuple(reversed([max(sizes) for sizes in axes]))


def _tidied(kind: str, args: tuple[Term, ...]) -> Term | None:
    """A shorter way to write the same, if there is one."""
    first, last = args[0], args[-1]
    if (kind in ("+", "−") and last.number == 0) or (kind in ("·", "/", "^") and last.number == 1):
        return first
    if (kind == "+" and first.number == 0) or (kind == "·" and first.number == 1):
        return last
    if kind == "+" and last.kind == "negative":
        return apply("−", first, last.args[0])
    if kind == "+" and (last.number or 0) < 0:
        return apply("−", first, -last.setting)
    if kind == "negative" and first.kind == "negative":
        return first.args[0]
    if (kind == "^" and last.number == 2) or (kind == "·" and first is last):
        return apply("square", first)
    if kind == "·" and last.kind == "/" and last.args[0].number == 1:
        return apply("/", first, last.args[1])
    if kind == "·" and _place(last) < _place(first):
        return apply("·", last, first)
    return None


def _place(factor: Term) -> int:
    """In a product a number comes first, and a gradient last."""
    return {"number": 0, "gradient": 2}.get(factor.kind, 1)


def transposed(term: Term) -> Term:
    """The last two axes swapped. That makes a row of a vector."""
    if term.kind == "transpose" and len(term.args[0].shape or ()) > 1:
        return term.args[0]
    shape = term.shape
    if shape is not None:
        shape = (1, *shape) if len(shape) < 2 else (*shape[:-2], shape[-1], shape[-2])
    return Term("transpose", (term,), shape)


def reduced(kind: str, term: Term, axes: Dims | None = None) -> Term:
    """A sum, mean, max… along some axes, or else of all the numbers."""
    if term.kind == "negative" and kind in ("mean", "sum"):
        return apply("negative", reduced(kind, term.args[0], axes))
    if axes is None:
        return Term(kind, term.args if term.kind == kind else (term,))
    shape = term.shape and tuple(size for axis, size in enumerate(term.shape) if axis not in axes)
    return Term(kind, (term,), shape, axes)


def below(roots: Iterable[Term], stop: Container[Term] = ()) -> list[Term]:
    """These terms and all that they are made of, each after its args. It goes no further than `stop`."""
    found = reached(roots, lambda term: () if term in stop else term.args)
    return sorted(found, key=lambda each: each.order)


def above(starts: Iterable[Term], terms: list[Term]) -> set[Term]:
    """These terms, and those of `terms` that are made of them."""
    found = set(starts)
    for term in terms:
        if not found.isdisjoint(term.args):
            found.add(term)
    return found


def inside(step: Term, named: Container[Term]) -> list[Term]:
    """All that a step's formula mentions, with the step itself last."""
    return [*below(step.args, named), step]
