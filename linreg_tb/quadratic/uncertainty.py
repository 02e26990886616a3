"""How sure an unpenalised optimum is: its standard errors, and 95% intervals."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Any, Self

import numpy as np

from linreg_tb.core.dataset import Array
from linreg_tb.core.model import on_line, sigmoid
from linreg_tb.core.training import named_line
from linreg_tb.quadratic.least_squares import LeastSquares

NORMAL = 1.959963984540054  # standard errors on either side hold 95%
_STORED = ("line", "centre", "root", "determined")


@dataclass(frozen=True, eq=False)
class Uncertainty:
    """The standard error of the fitted score at x is ‖(x − centre, 1)·root‖.

    So `root` is a square root of the covariance. Measuring from the centre keeps the digits of years.
    """

    line: Array  # the optimum (w…, b), in the data's units
    centre: Array  # (features,)
    root: Array  # (features + 1, directions)
    determined: Array  # (features + 1,): 1, or 0 where collinear features leave a coefficient open
    multiplier: float = NORMAL  # of the standard error, for 95%
    noise: float | None = None  # the spread of y about the line; None for a logistic fit

    @classmethod
    def of_least_squares(cls, exact: LeastSquares) -> Self | None:
        rows = exact.moments.rows
        if (freedom := rows - exact.rank - exact.intercept) < 1:
            return None
        noise = math.sqrt(exact.moments.mse(exact.optimum) * rows / freedom)
        whitening = exact.scaling("whiten")
        root = whitening.extended(exact.intercept) * noise / math.sqrt(rows)
        return cls(exact.optimum, whitening.centre, root, exact.determined, student(freedom), noise)

    @cached_property
    def stderr(self) -> Array:
        """Of (w…, b)."""
        of_b = self._spread(np.zeros((1, len(self.centre))))
        return np.where(self.determined, np.append(np.linalg.norm(self.root[:-1], axis=1), of_b), np.nan)

    def band(self, X: Array, new_row: bool = False) -> tuple[Array, Array]:
        """Where the true line lies, or the true probability. With `new_row`, where one more y would fall."""
        spread, score = self._spread(X), on_line(X, self.line)
        if self.noise is None:
            return sigmoid(score - self.multiplier * spread), sigmoid(score + self.multiplier * spread)
        if new_row:
            spread = np.hypot(spread, self.noise)
        return score - self.multiplier * spread, score + self.multiplier * spread

    def results(self, names: Sequence[str]) -> dict[str, Any]:
        """The fields of `run.json`."""
        *w, b = (self.line[:, None] + self.multiplier * np.outer(self.stderr, [-1, 1])).tolist()
        intervals = {"w": dict(zip(names, w, strict=True)), "b": b}
        return {"stderr": named_line(names, self.stderr), "intervals": intervals}

    def arrays(self) -> dict[str, Array]:
        """What a run stores of it."""
        return {f"sure_{name}": getattr(self, name) for name in _STORED}

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, Array]) -> Self | None:
        stored: dict[str, Any] = {name: arrays.get(f"sure_{name}") for name in _STORED}
        return None if stored["line"] is None else cls(**stored)

    def _spread(self, X: Array) -> Array:
        return np.linalg.norm((X - self.centre) @ self.root[:-1] + self.root[-1], axis=1)


@cache
def student(freedom: int) -> float:
    """The 97.5% point of Student's t, by Newton's method on the area under its density."""
    nodes, weights = np.polynomial.legendre.leggauss(64)
    peak = math.exp(math.lgamma((freedom + 1) / 2) - math.lgamma(freedom / 2)) / math.sqrt(freedom * math.pi)

    def density(t: Any) -> Any:
        return peak * np.exp(-(freedom + 1) / 2 * np.log1p(t**2 / freedom))

    reach = NORMAL
    for _ in range(12):
        area = reach / 2 * weights @ density(reach / 2 * (nodes + 1))
        reach += (0.475 - area) / density(reach)
    return float(reach)
