"""An op, written the way a blackboard would write it."""

import math
import re
from dataclasses import dataclass, replace

from linreg_tb.core.backend import tf
from linreg_tb.graphs.ops import MEASURING, RESHAPING, Op, Shape, Tensor
from linreg_tb.graphs.text import number_text

SUM, PRODUCT, POWER, ATOM = range(4)  # how tightly a term holds together
_INFIX = {
    **dict.fromkeys(["Add", "AddN", "AddV2", "BiasAdd"], (" + ", SUM)),
    **dict.fromkeys(["Div", "DivNoNan", "RealDiv"], ("/", PRODUCT)),
    **dict.fromkeys(["Mul", "MulNoNan"], ("·", PRODUCT)),
    "Sub": (" − ", SUM),
    "Pow": ("^", POWER),
    "Greater": (" > ", SUM),
    "GreaterEqual": (" ≥ ", SUM),
    "Less": (" < ", SUM),
    "LessEqual": (" ≤ ", SUM),
}
_FUNCTIONS = {
    **{name: name.lower() for name in ("Cos", "Exp", "Log", "Log1p", "Relu", "Sin", "Softmax", "Tanh")},
    **{"Sigmoid": "σ", "Maximum": "max", "Minimum": "min", "Conv2D": "conv", "ConcatV2": "concat"},
    **{"While": "while", "StatelessWhile": "while", "If": "if", "StatelessIf": "if"},
}
MATRIX_PRODUCTS = {"MatMul", "BatchMatMul", "BatchMatMulV2", "BatchMatMulV3"}
_LONGEST = 60  # a term used twice doubles the text each time, so past this it is only `f(what, it, uses)`
_ONE_LETTER = re.compile(r"\w[₀-₉]*[ᵀ′]?")


@dataclass(frozen=True)
class Term:
    text: str
    binding: int = ATOM
    uses: tuple[str, ...] = ()  # the first few symbols in it
    number: float | None = None
    operands: tuple["Term", ...] = ()  # of a product, a list or a reduction, which the next op may rewrite
    kind: str = ""
    summed: Shape = None  # what a sum over everything adds up

    def within(self, binding: int) -> str:
        return self.text if self.binding >= binding else f"({self.text})"


def symbol(text: str) -> Term:
    return Term(text, uses=(text,))


def summary(function: str, term: Term) -> Term:
    """Only what the term depends on, for one that is too long to write out."""
    listed = [*term.uses[:4], "…"] if len(term.uses) > 4 else term.uses
    return Term(f"{function}({', '.join(listed)})", uses=term.uses, kind="summary")


def write(op: Op, terms: list[Term]) -> Term:
    """The term for an op, given those of its inputs."""
    uses = tuple(dict.fromkeys(each for term in terms for each in term.uses))[:5]
    term = _write(op, terms)
    if op.type not in MEASURING:
        term = replace(term, uses=uses)
    if len(term.text) > _LONGEST or any(each.kind == "summary" for each in terms):
        return summary("f", term)
    return term


def changes_nothing(op: Op) -> bool:
    """True of casts and reshapes, and of a sum or mean over an axis of length 1."""
    if op.type in ("Mean", "Sum") and op.shapes:
        before, after = op.inputs[0].shape, op.shapes[0]
        return before == () or bool(before and after and _long_axes(before) == _long_axes(after))
    return op.type in RESHAPING


def _write(op: Op, terms: list[Term]) -> Term:
    if op.type == "Const":
        return _constant(op)
    if op.type in MEASURING or (
        op.type in ("Pack", "Prod", "StridedSlice") and any(t.text == "n" for t in terms)
    ):
        return Term("n", kind="axis" if op.type == "StridedSlice" else "size")
    if op.type in ("Mean", "Sum"):
        return _reduction(op, terms[0])
    if changes_nothing(op) or (
        op.type == "Prod" and terms[0].number is not None and _size(op.inputs[0].shape) == 1
    ):
        return terms[0]
    if op.type in _INFIX:
        return _infix(op, terms)
    if op.type in MATRIX_PRODUCTS:
        flags = ("transpose_a", "transpose_b") if op.type == "MatMul" else ("adj_x", "adj_y")
        flipped = [flag in op.attrs and op.attrs[flag].b for flag in flags]
        return _product(*(_transposed(t) if flip else t for t, flip in zip(terms, flipped, strict=True)))
    match op.type:
        case "Square":
            return Term(f"{terms[0].within(ATOM)}²", POWER)
        case "SquaredDifference":
            return Term(f"({terms[0].text} − {terms[1].within(PRODUCT)})²", POWER)
        case "Sqrt":
            return Term(f"√{terms[0].within(ATOM)}", POWER)
        case "Rsqrt":
            return Term(f"1/√{terms[0].within(ATOM)}", PRODUCT)
        case "Neg":
            return Term(f"−{terms[0].within(PRODUCT)}", SUM)
        case "Abs":
            return Term(f"|{terms[0].text}|")
        case "Transpose" if len(op.inputs[0].shape or ()) == 2:
            return _transposed(terms[0])
        case "Pack":
            return Term(f"[{', '.join(each.text for each in terms)}]", operands=tuple(terms), kind="list")
    # Axes, sizes and loop counters are settings, not operands.
    shown = [t.text for t, each in zip(terms, op.inputs, strict=True) if t.uses or each.is_float]
    return Term(f"{_FUNCTIONS.get(op.type, op.type)}({', '.join(dict.fromkeys(shown))})")


def _constant(op: Op) -> Term:
    name, shape = op.name.rpartition("/")[2], Tensor(op).shape
    if len(name) == 1 and name.isupper():  # TensorFlow's own names for operands are a, b, x and y
        return Term(name)
    if _size(shape) == 1 and (op.dtypes[0].is_floating or op.dtypes[0].is_integer):
        value = float(tf.make_ndarray(op.attrs["value"].tensor).item())
        return Term(number_text(value, 3), ATOM if value >= 0 else SUM, number=value)
    return Term("C" if len(shape or ()) > 1 else "c")


def _infix(op: Op, terms: list[Term]) -> Term:
    sign, binding = _INFIX[op.type]
    first, last = terms[0], terms[-1]
    if sign == "/" and first.kind == "sum" and _counts(last, first.summed):
        return _reduced("mean", first.operands[0])
    if sign == "^" and last.number == 2:
        return Term(f"{first.within(ATOM)}²", POWER)
    if sign in ("·", "/") and last.number == 1:
        return first
    if sign == "·":
        if first.number == 1:
            return last
        first, last = (last, first) if last.number is not None else (first, last)
        text = f"{first.within(PRODUCT)}·{last.within(PRODUCT)}"
        return Term(text, PRODUCT, operands=(first, last), kind="product")
    if sign == " + ":
        return _added(terms)
    return Term(first.within(ATOM if sign == "^" else binding) + sign + last.within(binding + 1), binding)


def _added(terms: list[Term]) -> Term:
    terms = [each for each in terms if each.number != 0] or terms[:1]
    if len(terms) == 1:
        return terms[0]
    return Term(" + ".join(each.text for each in terms).replace("+ −", "− "), SUM)


def _reduction(op: Op, term: Term) -> Term:
    before, after = op.inputs[0].shape, op.shapes[0] if op.shapes else None
    if op.type == "Sum" and term.kind == "product" and len(before or ()) == 2 and after:
        matrix, vector = op.inputs[0].origin.op.inputs if op.sources[0].type == "Mul" else (None, None)
        if matrix and vector and _is_row_product(op, matrix.shape, vector.shape):
            return _product(*term.operands)
    if op.type == "Sum" and term.kind == "list" and before == (len(term.operands),):
        return _added(list(term.operands))
    if changes_nothing(op):
        return term
    kind = op.type.lower()
    if term.kind == kind:  # one axis, then the other
        return _reduced(kind, term.operands[0])
    return replace(_reduced(kind, term), summed=before if after == () else None)


def _counts(divisor: Term, summed: Shape) -> bool:
    """Whether dividing a sum by this makes it a mean."""
    if summed is None or divisor.number is not None:
        return summed is not None and divisor.number == _size(summed)
    return divisor.kind == "size" or (divisor.kind == "axis" and len(_long_axes(summed)) == 1)


def _is_row_product(total: Op, matrix: Shape, vector: Shape) -> bool:
    """Whether sum(matrix * vector) runs along the rows, which makes it the matrix product."""
    axis = total.sources[1]
    along_rows = axis.type == "Const" and _constant(axis).number in (1, -1)
    return bool(along_rows and matrix and vector and vector in (matrix[1:], (1, *matrix[1:])))


def _reduced(kind: str, term: Term) -> Term:
    return Term(f"{kind}({term.text})", operands=(term,), kind=kind)


def _product(left: Term, right: Term) -> Term:
    side_by_side = _ONE_LETTER.fullmatch(left.text) and _ONE_LETTER.fullmatch(right.text)
    return Term(left.within(PRODUCT) + ("" if side_by_side else " @ ") + right.within(POWER), PRODUCT)


def _transposed(term: Term) -> Term:
    return Term(f"{term.within(ATOM)}ᵀ")


def _size(shape: Shape) -> int | None:
    return None if shape is None or None in shape else math.prod(size or 0 for size in shape)


def _long_axes(shape: tuple[int | None, ...]) -> list[int | None]:
    return [size for size in shape if size != 1]
