"""Read ops as terms. A cast or a reshape is left out only where the formula means the same without it."""

import functools
from collections import Counter
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from linreg_tb.graphs.formulas import idioms, layers
from linreg_tb.graphs.formulas.terms import (
    Term,
    apply,
    is_list,
    long_axes,
    number,
    reduced,
    size_of,
    transposed,
)
from linreg_tb.graphs.ops import Op, Tensor
from linreg_tb.graphs.sizes import Sizes

_PLAIN = "Abs Ceil Cos Elu Erf Erfc Exp Floor Log Relu Relu6 Selu Sign Sin Softplus Sqrt Square Tan Tanh"
_ELEMENTWISE = {
    **{name: name.lower() for name in _PLAIN.split()},
    **{"Add": "+", "AddV2": "+", "BiasAdd": "+", "Sub": "−", "Mul": "·", "RealDiv": "/", "Pow": "^"},
    **{"Greater": ">", "GreaterEqual": "≥", "Less": "<", "LessEqual": "≤", "Equal": "=", "NotEqual": "≠"},
    **{"Neg": "negative", "Sigmoid": "σ", "Maximum": "max", "Minimum": "min", "SelectV2": "where"},
    **{"ClipByValue": "clip", "StopGradient": "stop_gradient"},
}
_REDUCTIONS = {"Mean": "mean", "Sum": "sum", "Max": "greatest", "Min": "least", "Prod": "product"}
_MATRIX_PRODUCTS = {"MatMul", "BatchMatMul", "BatchMatMulV2", "BatchMatMulV3"}
_PICKING = {"Pack", "Prod", "StridedSlice"}  # of a constant shape, these give a number
_UNCHANGED = {"CheckNumerics", "EnsureShape", "PlaceholderWithDefault", "PreventGradient", "Snapshot"}


class Reading:
    def __init__(
        self, ops: Iterable[Op], sizes: Sizes, gradients: Iterable[Tensor], forward: set[Op]
    ) -> None:
        """`gradients` are taken as given. Idioms are looked for in `forward`."""
        self.sizes, self._forward = sizes, forward
        self.row_counts: set[Op] = set()  # the constants that turn a sum into a mean
        self._terms = {each: Term("gradient", (), sizes.shape(each), tensor=each) for each in gradients}
        read = {each for op in forward for each in op.inputs}
        self.in_parts = {op for op, ports in Counter(each.op for each in read).items() if ports > 1}
        self._reshaped: dict[Tensor, Term] = {}
        self._constants: dict[Any, Term] = {}
        for op in ops:  # in order, so that a long chain needs no deep recursion
            if op.dtypes and (op in sizes.live or Tensor(op).is_float):
                self.loose(Tensor(op))

    def loose(self, tensor: Tensor) -> Term:
        """A term with the tensor's numbers, in whatever shape."""
        if tensor not in self._terms:
            term = self._read(tensor)
            if term.tensor is None and term.args and tensor.op in self._forward:
                term = idioms.recognised(term)
            term.tensor = term.tensor or tensor
            self._terms[tensor] = term
        return self._terms[tensor]

    def exact(self, tensor: Tensor) -> Term:
        """A term with the tensor's numbers and its shape."""
        term, shape = self.loose(tensor), self.sizes.shape(tensor)
        if shape is None or term.shape in (shape, None):
            return term
        if tensor not in self._reshaped:
            self._reshaped[tensor] = Term("reshape", (term,), shape, self.sizes.text(shape), tensor=tensor)
        return self._reshaped[tensor]

    def natural(self, tensor: Tensor) -> Term:
        """A term with the tensor's shape, give or take axes of length 1."""
        term, shape = self.loose(tensor), self.sizes.shape(tensor)
        alike = shape is not None and term.shape is not None and long_axes(shape) == long_axes(term.shape)
        return term if alike else self.exact(tensor)

    def _read(self, tensor: Tensor) -> Term:
        op, shape = tensor.op, self.sizes.shape(tensor)
        if op.is_leaf or op.written:
            return Term("leaf" if op.is_leaf else "written", (), shape)
        if op.type == "Const":
            return self._constant(tensor, self.sizes.value(tensor))
        count = self.sizes.count(tensor)
        if count is not None and self.sizes.is_fixed(count):
            return number(count)
        if count is not None and "?" not in self.sizes.size_text(count):
            return Term("text", setting=self.sizes.size_text(count))
        is_fixed = op not in self.sizes.live and op not in self.sizes.measured
        is_setting = is_fixed and not tensor.is_float and (op.type in _PICKING or op.dtypes[0].is_bool)
        term = None if is_setting else self._view(tensor) or self._arithmetic(op) or layers.read(self, tensor)
        if term:
            return term
        value = self.sizes.value(tensor) if is_fixed else None
        return layers.as_traced(self, tensor) if value is None else self._constant(tensor, value)

    def _constant(self, tensor: Tensor, value: Any) -> Term:
        if value.dtype.kind not in "biuf":
            text = value.item().decode(errors="replace") if value.size == 1 and value.dtype == object else "…"
            return Term("text", setting=f'"{text}"' if text != "…" and len(text) < 30 else "…")
        if value.size == 1:
            return number(value.item())
        if value.size and not tensor.op.title and np.all(value == value.flat[0]):
            return Term("broadcast", (number(value.flat[0]),), value.shape, self.sizes.text(value.shape))
        key = value.shape, value.dtype, value.tobytes()
        return self._constants.setdefault(key, Term("leaf", (), value.shape))

    def _spread(self, term: Term, tensor: Tensor) -> Term | None:
        shape = self.sizes.shape(tensor)
        if shape is None:
            return None
        if term.size == size_of(shape):
            return term
        return Term("broadcast", (term,), shape, self.sizes.text(shape))

    def _view(self, tensor: Tensor) -> Term | None:
        op = tensor.op
        if op.type in _UNCHANGED:
            return self.loose(op.inputs[0])
        match op.type:
            case "Reshape" | "ExpandDims" | "Squeeze":
                term = self.loose(op.inputs[0])
                return term if term.shape is not None and self.sizes.shape(tensor) is not None else None
            case "Cast":
                old, new = op.inputs[0].op.dtypes[op.inputs[0].port], op.dtypes[0]
                if new.is_bool and not old.is_bool:
                    return apply("≠", self.natural(op.inputs[0]), 0)
                if new.is_integer and new.size >= 4 and old.is_floating:
                    return apply("trunc", self.natural(op.inputs[0]))
                keeps = not old.is_complex and (new.is_floating or new.size >= 4 or old.is_bool)
                return self.loose(op.inputs[0]) if keeps else None
            case "ZerosLike" | "OnesLike":
                return self._spread(number(op.type == "OnesLike"), tensor)
            case "Fill":
                return self._spread(self.loose(op.inputs[1]), tensor)
            case "BroadcastTo":
                return self._spread(self.exact(op.inputs[0]), tensor)
        return None

    def _arithmetic(self, op: Op) -> Term | None:
        if op.type in _REDUCTIONS:
            return self._reduction(op)
        if op.type in _MATRIX_PRODUCTS:
            return self._matrix_product(op)
        if op.type in ("RealDiv", "DivNoNan") and (mean := self._mean(*op.inputs)):
            return mean
        if op.type == "BiasAdd" and layers.option(op, "data_format") == b"NCHW":
            return None
        if kind := _ELEMENTWISE.get(op.type):
            args = self.operands(op)
            if kind == "max" and args[0].kind == "min":
                return apply("clip", args[0].args[0], args[1], args[0].args[1])
            return apply(kind, *args)
        return self._composite(op)

    def _composite(self, op: Op) -> Term | None:
        match op.type:
            case "AddN":
                return _added(self.operands(op))
            case "SquaredDifference":
                return apply("square", apply("−", *self.operands(op)))
            case "Rsqrt":
                return apply("/", 1, apply("sqrt", *self.operands(op)))
            case "Reciprocal":
                return apply("/", 1, *self.operands(op))
            case "Log1p":
                return apply("log", apply("+", 1, *self.operands(op)))
            case "LeakyRelu":
                return apply("leaky_relu", *self.operands(op), layers.option(op, "alpha"))
            case "L2Loss":
                return apply("/", reduced("sum", apply("square", self.loose(op.inputs[0]))), 2)
            case "DivNoNan" if (divisor := self.loose(op.inputs[1])).number or divisor.kind == "text":
                return apply("/", *self.operands(op))
            case "Select" if self.sizes.shape(op.inputs[0]) in (self.sizes.shape(Tensor(op)), ()):
                return apply("where", *self.operands(op))
        return None

    def operands(self, op: Op) -> list[Term]:
        """The inputs of an elementwise op, written so that the same numbers meet as in the op."""
        result = self.sizes.shape(Tensor(op))
        shapes = {each: self.sizes.shape(each) for each in op.inputs}
        if result is None or None in shapes.values():
            return [
                self.loose(each) if self.loose(each).size == 1 else self.exact(each) for each in op.inputs
            ]
        terms = {each: self.natural(each) for each in op.inputs}
        for tensor, term in terms.items():  # zeros_like(x) is 0, where another operand has its shape
            others = [shapes[each] for each in terms if terms[each].kind != "broadcast"]
            if term.kind == "broadcast" and term.args[0].size == 1 and result in others:
                terms[tensor] = term.args[0]
        many = {each: term for each, term in terms.items() if term.size != 1}
        written = {term.shape for term in many.values()}
        one_to_one = all(term.size == size_of(result) for term in many.values())
        if not (one_to_one and (len(written) <= 1 or all(map(is_list, written)))):
            terms |= self._broadcasting(many, shapes)
        return [terms[each] for each in op.inputs]

    def _broadcasting(self, terms: dict[Tensor, Term], shapes: Mapping[Tensor, Any]) -> dict[Tensor, Term]:
        if all(is_list(term.shape) and len(shapes[each]) <= 2 for each, term in terms.items()):
            is_row = {each: shapes[each][-1] != 1 for each in terms}  # a column meets a row
            return {
                each: transposed(term) if is_row[each] else self.exact(each) for each, term in terms.items()
            }
        exact = {each: self.exact(each) for each in terms}
        found = exact | {each: term for each, term in terms.items() if _ends_with(shapes[each], term.shape)}
        return exact if all(is_list(term.shape) for term in found.values()) else found

    def _reduction(self, op: Op) -> Term | None:
        kind, (operand, axes) = _REDUCTIONS[op.type], op.inputs
        before, after, term = self.sizes.shape(operand), self.sizes.shape(Tensor(op)), self.loose(operand)
        if before is None or after is None:
            every_axis = axes.op.type == "Range" and axes.op.sources[1].type == "Rank"
            every_axis = every_axis and axes.op.sources[1].inputs == [operand]
            if (every_axis and self.sizes.value(axes.op.inputs[0]) == 0) or after == ():
                return None if layers.option(op, "keep_dims") else reduced(kind, term)
            return None
        if size_of(before) == size_of(after):
            return term
        if size_of(after) == 1:
            if kind == "sum" and term.kind == "stack" and all(each.size == 1 for each in term.args):
                return _added(term.args)
            return reduced(kind, term)
        chosen = self.sizes.value(axes)
        if chosen is None:
            return None
        along, term = tuple(sorted({int(each) % len(before) for each in chosen.flat})), self.exact(operand)
        if kind == "sum" and term.kind == "·" and len(before) == 2 and along == (1,):
            for matrix, vector in (term.args, term.args[::-1]):
                if matrix.shape == before and vector.shape == before[1:]:
                    return Term("@", (matrix, vector), before[:1])
        return reduced(kind, term, along)

    def _mean(self, total: Tensor, divisor: Tensor) -> Term | None:
        """A sum divided by the number of its terms."""
        term, count = self.loose(total), self.sizes.count(divisor)
        if term.kind != "sum" or not term.size or not term.args[0].size:
            return None
        summed = term.args[0].size // term.size
        is_typed = count is None and self.sizes.is_fixed(summed)
        if (self.loose(divisor).number if is_typed else count) != summed or self.sizes.shape(total) is None:
            return None
        if divisor.op not in self.sizes.measured:
            self.row_counts.add(divisor.op)
        return reduced("mean", term.args[0], term.setting)

    def _matrix_product(self, op: Op) -> Term:
        flags = ("transpose_a", "transpose_b") if op.type == "MatMul" else ("adj_x", "adj_y")
        flipped = [layers.option(op, flag) for flag in flags]
        left, right = (
            transposed(self.exact(each)) if flip else self.exact(each)
            for each, flip in zip(op.inputs, flipped, strict=True)
        )
        shape = self.sizes.shape(Tensor(op))
        vector, rows = (each.args[0].shape if each.kind == "reshape" else None for each in (right, left))
        if shape and vector and right.shape == (vector[0], 1) and len(vector) == 1:
            right, shape = right.args[0], shape[:-1]
        elif shape and rows and len(rows) > len(shape) == 2 and left.shape == (shape[0], rows[-1]):
            left, shape = left.args[0], (*rows[:-1], shape[-1])  # a layer on each row of a sequence
        return Term("@", (left, right), shape)


def _added(terms: Iterable[Term]) -> Term:
    return functools.reduce(lambda total, term: apply("+", total, term), terms)


def _ends_with(shape: tuple[int, ...], end: tuple[int, ...] | None) -> bool:
    return end is not None and shape[len(shape) - len(end) :] == end
