"""The rules of TensorFlow's one-op optimisers, and the usual name of a rule, told from its arithmetic."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from linreg_tb.graphs.formulas.arithmetic import agree, work_out
from linreg_tb.graphs.formulas.layers import option
from linreg_tb.graphs.formulas.terms import Term, apply, below
from linreg_tb.graphs.ops import Op


class Assignment(NamedTuple):
    variable: Term
    value: Term
    written: Term  # stands for the variable from then on


def assigned(variable: Term, value: Term) -> Assignment:
    return Assignment(variable, value, Term("written", (), variable.shape))


def fused(op: Op, terms: list[Term]) -> list[Assignment]:
    """Nothing for an op that is not known here."""
    name = op.type.removeprefix("Resource").removeprefix("Apply")
    if name in ("Adam", "KerasMomentum", "Momentum") and option(op, "use_nesterov"):
        return []
    match name, terms:
        case "GradientDescent", [w, rate, g]:
            return [assigned(w, apply("−", w, apply("·", rate, g)))]
        case "Momentum", [w, m, rate, g, beta]:
            mean = assigned(m, apply("+", apply("·", beta, m), g))
            return [mean, assigned(w, apply("−", w, apply("·", rate, mean.written)))]
        case "KerasMomentum", [w, m, rate, g, beta]:
            mean = assigned(m, apply("−", apply("·", beta, m), apply("·", rate, g)))
            return [mean, assigned(w, apply("+", w, mean.written))]
        case "Adagrad", [w, v, rate, g] if option(op, "update_slots"):
            squares = assigned(v, apply("+", v, apply("square", g)))
            step = apply("/", apply("·", rate, g), apply("sqrt", squares.written))
            return [squares, assigned(w, apply("−", w, step))]
        case "RMSProp", [w, v, m, rate, rho, beta, epsilon, g]:
            squares = assigned(v, averaged(v, rho, apply("square", g)))
            step = apply("/", apply("·", rate, g), apply("sqrt", apply("+", squares.written, epsilon)))
            mean = assigned(m, apply("+", apply("·", beta, m), step))
            return [squares, mean, assigned(w, apply("−", w, mean.written))]
        case "Adam", [w, m, v, power1, power2, rate, beta1, beta2, epsilon, g]:
            mean = assigned(m, averaged(m, beta1, g))
            squares = assigned(v, averaged(v, beta2, apply("square", g)))
            spread = apply("+", apply("sqrt", squares.written), epsilon)
            grown = apply("·", rate, apply("sqrt", apply("−", 1, power2)))
            step = apply("/", apply("·", apply("/", grown, apply("−", 1, power1)), mean.written), spread)
            return [mean, squares, assigned(w, apply("−", w, step))]
    return []


def averaged(old: Term, keep: Term, new: Term) -> Term:
    rest = apply("−", 1, keep) if keep.number is None else float(f"{1 - float(f'{keep.number:.7g}'):.7g}")
    return apply("+", apply("·", keep, old), apply("·", rest, new))


def memory_kind(line: Assignment, gradient: Term | None, lines: list[Assignment]) -> str:
    """The kind "m" remembers gradients, "v" averages their squares, "s" adds those up, and "t" counts."""
    old, g = np.array([1.0, 0, 2, 5]), np.array([0.0, 1, -3, 700])
    new = work_out(line.value, _settings(lines) | {line.variable: old} | ({gradient: g} if gradient else {}))
    if new.size != old.size:
        return ""
    keep, take = new.ravel()[:2]
    if agree(new, old + 1):
        return "t"
    if take and agree(new, keep * old + take * g):
        return "m"
    if take > 0 and agree(new, keep * old + take * g**2):
        return "s" if keep == 1 else "v"
    return ""


def rule_name(parameter: Term, gradient: Term, lines: list[Assignment], kinds: Mapping[Term, str]) -> str:
    """By what the step is proportional to. The trial numbers are so large that an ε makes no difference."""
    last, *more = (line for line in lines if line.variable is parameter)
    memories = {kinds[each.variable]: each for each in lines if kinds.get(each.variable) in ("m", "v", "s")}
    g, m, v = np.array([3e3, -2e3, 7e3]), np.array([-5e3, 1e3, 2e3]), np.array([4e7, 9e6, 1e8])
    given = _settings(lines) | {gradient: g, parameter: np.array(100.0)}
    given |= {line.written: m if kind == "m" else v for kind, line in memories.items()}
    step = work_out(last.value, given) - given[parameter]
    if more or step.size != g.size or not step.all():
        return ""
    counts = any(line not in _of_gradient(lines) for line in lines)
    directions: dict[str, Any] = {}
    match sorted(memories):
        case ["m"]:  # Nesterov's step is what the memory would be after one more such gradient
            ahead = work_out(memories["m"].value, given | {memories["m"].variable: m})
            directions = {"momentum": m, "Nesterov": ahead}
        case [kind]:
            directions = {"RMSprop" if kind == "v" else "Adagrad": g / np.sqrt(v)}
        case ["m", "v"] if counts:
            directions = {"Adam": m / np.sqrt(v)}
    return next((name for name, each in directions.items() if _is_along(step.ravel(), each.ravel())), "")


def moving(lines: list[Assignment]) -> set[Term]:
    """The parameter and its memories, before and after. All else is a setting, such as a rate or a count."""
    return {each for line in _of_gradient(lines) for each in (line.variable, line.written)}


def _of_gradient(lines: list[Assignment]) -> list[Assignment]:
    found: list[Assignment] = []
    for line in lines:
        earlier = {each.written for each in found}
        if any(each.kind == "gradient" or each in earlier for each in below([line.value])):
            found.append(line)
    return found


def _settings(lines: list[Assignment]) -> dict[Term, Any]:
    """Any value will do for a rate or a count."""
    given = {each for each in below(line.value for line in lines) if each.kind in ("leaf", "written")}
    return {each: np.array(0.5) for each in given - moving(lines) if each.size == 1}


def _is_along(step: Any, direction: Any) -> bool:
    return agree(step / direction, np.full(len(step), step[0] / direction[0]))
