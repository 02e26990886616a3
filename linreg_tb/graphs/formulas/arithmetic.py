"""Work a term out with numpy on a few made-up numbers, to tell what function it is."""

import math
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from linreg_tb.core.model import sigmoid, softmax
from linreg_tb.graphs.formulas.terms import Term, below, is_list
from linreg_tb.graphs.ops import Dims

ELEMENTWISE: dict[str, Callable[..., Any]] = {
    **{"+": np.add, "−": np.subtract, "·": np.multiply, "/": np.divide, "^": np.power},
    **{">": np.greater, "≥": np.greater_equal, "<": np.less, "≤": np.less_equal},
    **{"negative": np.negative, "square": np.square, "sqrt": np.sqrt, "abs": np.abs},
    **{"exp": np.exp, "log": np.log, "tanh": np.tanh, "max": np.maximum, "min": np.minimum},
    **{"where": np.where, "erf": np.vectorize(math.erf), "erfc": np.vectorize(math.erfc)},
    "σ": sigmoid,
    "softplus": lambda x: np.logaddexp(0, x),
    "relu": lambda x: np.maximum(x, 0),
    "stop_gradient": lambda x: x,
}


def shrunk(shape: Dims | None) -> Dims:
    return tuple(min(size, 3) for size in shape or ())


def work_out(term: Term, given: Mapping[Term, Any]) -> Any:
    """NaN if the term has something in it that is not known here."""
    values = dict(given)
    with np.errstate(all="ignore"):
        for each in below([term], given):
            if each not in values:
                try:
                    values[each] = np.asarray(_value(each, [values[arg] for arg in each.args]), float)
                except (KeyError, ValueError):
                    return np.array(np.nan)
    return values[term]


def agree(found: Any, expected: Any) -> bool:
    """To the precision of float32 constants."""
    if np.size(found) != np.size(expected):
        return False
    found, expected = np.ravel(found), np.ravel(expected)
    return bool(np.all(np.abs(found - expected) <= 1e-9 + 1e-5 * np.abs(expected)))


def _value(term: Term, args: list[Any]) -> Any:
    match term.kind:
        case "number":
            return term.setting
        case "mean" | "sum":
            return getattr(np, term.kind)(args[0], axis=term.setting)
        case "reshape":
            return args[0].reshape(shrunk(term.shape))
        case "transpose":
            return np.swapaxes(args[0], -1, -2) if args[0].ndim > 1 else args[0][None]
        case "softmax":
            return softmax(args[0])
        case "einsum":
            return np.einsum(term.args[0].setting.strip('"'), *args[1:])
        case "text" if term.setting.startswith('"'):
            return 0
    if all(is_list(each.shape) or each.size == 1 for each in args):
        args = [each.ravel() for each in args]
    return ELEMENTWISE[term.kind](*args)
