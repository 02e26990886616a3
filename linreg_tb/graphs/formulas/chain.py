"""The chain rule for one step: the gradient from above, times the step's local derivative."""

from collections.abc import Mapping

from linreg_tb.graphs.formulas import idioms
from linreg_tb.graphs.formulas.notation import mention
from linreg_tb.graphs.formulas.terms import (
    COMPARISONS,
    Term,
    above,
    apply,
    inside,
    is_list,
    number,
    reduced,
    transposed,
)
from linreg_tb.graphs.sizes import Sizes

_FLAT = {"argmax", "argmin", "ceil", "floor", "round", "sign", "stop_gradient", "trunc", *COMPARISONS}
_LONGEST = 60


class _NoShortRule(Exception):
    """The derivative would take more than a line."""


def chain_rule(step: Term, operand: Term, names: Mapping[Term, str], loss: str, sizes: Sizes) -> str:
    """What the step adds to ∂L/∂operand."""
    upstream = Term("gradient", (), step.shape)
    from_above = f"∂{loss}/∂{names[step]}"
    general = f"∂{names[step]}/∂{names[operand]} · {from_above}"
    terms = inside(step, names)
    on_the_way = above([operand], [each for each in terms if each is step or each not in names])
    try:
        found = _Backward(operand, on_the_way, sizes).through(step, upstream)
    except _NoShortRule:
        return general
    text = mention(found, {**names, upstream: from_above}) if found else "0"
    return general if len(text) > _LONGEST or text.startswith("f(") else text


class _Backward:
    def __init__(self, operand: Term, on_the_way: set[Term], sizes: Sizes) -> None:
        self.operand, self.on_the_way, self.sizes = operand, on_the_way, sizes

    def through(self, term: Term, gradient: Term) -> Term | None:
        """`gradient` is that of `term`. It may be one number, which then holds for each of the term's."""
        if term is self.operand:
            return gradient
        if term.kind in _FLAT:
            return None
        if term.shape is None or any(each.shape is None for each in term.args):
            raise _NoShortRule
        if term.kind == "cross-entropy" and term.args[1] not in self.on_the_way:
            return self._cross_entropy(term, gradient)
        total = None
        for place, arg in enumerate(term.args):
            part = self.through(arg, self._to_arg(term, place, gradient)) if arg in self.on_the_way else None
            if part:
                total = apply("+", total, part) if total else part
        return total

    def _to_arg(self, term: Term, place: int, gradient: Term) -> Term:
        arg = term.args[place]
        if term.kind in ("mean", "sum") and term.setting is None and arg.size:
            count = self.sizes.size_text(arg.size)
            if "?" in count:
                raise _NoShortRule
            share = apply("/", 1, Term("text", setting=count))
            return gradient if term.kind == "sum" else _times(share, gradient)
        if term.kind == "@":
            return _matrix_rule(term, place, gradient)
        if term.kind == "transpose" and gradient.shape == term.shape and len(arg.shape or ()) == 2:
            return transposed(gradient)
        return self._summed(_times(_slope(term, place), gradient), term, arg)

    def _summed(self, gradient: Term, term: Term, arg: Term) -> Term:
        """A number that was used many times gets the sum of all their gradients."""
        if arg.size == term.size and gradient.size in (1, term.size):
            return gradient
        if gradient.size == term.size and arg.size == 1:
            return reduced("sum", gradient)
        if gradient.shape == term.shape and term.shape and arg.shape == term.shape[-1:]:
            return reduced("sum", gradient, tuple(range(len(term.shape) - 1)))
        raise _NoShortRule

    def _cross_entropy(self, term: Term, gradient: Term) -> Term | None:
        chances, target = term.args
        if term.note == idioms.BINARY and chances.kind == "σ" and chances is not self.operand:
            return self.through(chances.args[0], _times(apply("−", chances, target), gradient))
        if term.note == idioms.BINARY:
            slope = apply("/", apply("−", chances, target), apply("·", chances, apply("−", 1, chances)))
            return self.through(chances, _times(slope, gradient))
        if chances.kind == "softmax" and chances.tensor is None and gradient.size == 1:
            if term.note == idioms.SPARSE:
                target = Term("onehot", (target, number((chances.shape or (0,))[-1])), chances.shape)
            return self.through(chances.args[0], _times(apply("−", chances, target), gradient))
        raise _NoShortRule


def _matrix_rule(term: Term, place: int, gradient: Term) -> Term:
    left, right = term.args
    if len(left.shape or ()) != 2 or len(right.shape or ()) > 2:
        raise _NoShortRule
    is_a_column = place == 1 and is_list(gradient.shape) and gradient.size == term.size
    if gradient.shape != term.shape and not is_a_column:
        raise _NoShortRule
    if place == 1:
        return Term("@", (transposed(left), gradient), (left.shape or ())[1:] + (gradient.shape or ())[1:])
    if len(right.shape or ()) == 1:
        raise _NoShortRule
    return Term("@", (gradient, transposed(right)), left.shape)


def _slope(term: Term, place: int) -> Term:
    """Of a function of each number, with respect to one of its arguments."""
    x, other = term.args[place], term.args[-1 - place]
    match term.kind, place:
        case ("+", _) | ("−", 0):
            return number(1)
        case ("−", 1) | ("negative", 0):
            return number(-1)
        case "·", _:
            return other
        case "/", 0:
            return apply("/", 1, other)
        case "/", 1:
            return apply("negative", apply("/", other, apply("square", x)))
        case "square", 0:
            return apply("·", 2, x)
        case "^", 0 if other.number is not None:
            return apply("·", other, apply("^", x, other.number - 1))
        case "sqrt", 0:
            return apply("/", 0.5, term)
        case "abs", 0:
            return apply("sign", x)
        case "relu", 0:
            return apply(">", term, 0)
        case "σ", 0:
            return apply("·", term, apply("−", 1, term))
        case "tanh", 0:
            return apply("−", 1, apply("square", term))
        case "exp", 0:
            return term
        case "log", 0:
            return apply("/", 1, x)
        case "huber", 0:
            return apply("clip", x, -other.setting, other)
    raise _NoShortRule


def _times(slope: Term, gradient: Term) -> Term:
    """The gradient from above stays last, and all that multiplies it comes together in front."""
    if gradient.kind == "·" and slope.number != 1:
        earlier, gradient = gradient.args
        is_share = earlier.kind == "/" and earlier.args[0].number == 1
        slope = apply("/", slope, earlier.args[1]) if is_share else apply("·", slope, earlier)
    if slope.number == 1:
        return gradient
    return Term("·", (slope, gradient), apply("+", slope, gradient).shape)
