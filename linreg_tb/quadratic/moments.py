"""All that squared error can know of a table, in a size that does not depend on its rows."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from linreg_tb.core.dataset import Array
from linreg_tb.core.errors import InputError
from linreg_tb.core.stored import row_blocks

POLISHED_CELLS = 2**15
ROUND = 1e-3  # the least eigenvalue of a block's correlations at which its Gram matrix keeps 13 digits
LARGEST = 1e100  # beyond it, squares of squares leave float64


@dataclass(frozen=True, eq=False)
class Moments:
    """The means of the columns of [X y], and a triangular `factor` whose Gram matrix is their covariance.

    Then mean(r²) = ‖factor·(w, −1)‖² + mean(r)². Forming the covariance itself would lose half the digits.
    """

    rows: int
    mean: Array  # (features + 1,)
    factor: Array  # (at most features + 1, features + 1)

    @classmethod
    def of(cls, X: Array, y: Array) -> Self:
        """One QR decomposition of [1 X y], a block of rows at a time."""
        width = X.shape[1] + 2
        origin = np.append(X[0], y[0])  # measuring from a row keeps the digits of years and timestamps
        R = np.empty((0, width))
        for rows in row_blocks(X):
            block = np.empty((len(y[rows]), width), order="F")
            block[:, 0] = 1
            np.subtract(X[rows], origin[:-1], out=block[:, 1:-1])
            np.subtract(y[rows], origin[-1], out=block[:, -1])
            R = np.asarray(np.linalg.qr(np.vstack([R, _shortened(block)]) if len(R) else block, mode="r"))
        if not (np.abs(np.vstack([R[:, 1:] / np.sqrt(len(y)), origin])) < LARGEST).all():
            raise InputError(
                f"The data hold numbers beyond {LARGEST:.0e}, too large to square. Use larger units."
            )
        mean, factor = origin + R[0, 1:] / R[0, 0], R[1:, 1:] / np.sqrt(len(y))
        if width <= len(y) and X.size <= POLISHED_CELLS:
            _polish(factor, mean, X, y)
        return cls(len(y), mean, factor)

    @cached_property
    def std(self) -> Array:
        return np.hypot.reduce(self.factor, axis=0, initial=0.0)

    @property
    def rms(self) -> Array:
        return np.hypot(self.std, self.mean)

    @property
    def y_spread(self) -> float:
        """Never 0, nor so small that it is lost in y's rounding."""
        return float(max(self.std[-1], 1e-8 * self.rms[-1])) or 1.0

    def mse(self, parameters: Array) -> Array:
        """At one (w…, b) in the data's units, or at each of many."""
        w, b = parameters[..., :-1], parameters[..., -1]
        spread = w @ self.factor[:, :-1].T - self.factor[:, -1]
        return np.sum(spread**2, axis=-1) + (w @ self.mean[:-1] + b - self.mean[-1]) ** 2


@np.errstate(all="ignore")
def _shortened(block: Array) -> Array:
    """Few rows with the same Gram matrix, unless the columns are too near collinear for this quick way."""
    gram = block.T @ block
    correlations = gram / np.sqrt(np.outer(np.diag(gram), np.diag(gram)))
    if np.isfinite(correlations).all() and np.linalg.eigvalsh(correlations)[0] > ROUND:
        return np.asarray(np.linalg.cholesky(gram).T, np.float64)
    return block


def _polish(factor: Array, mean: Array, X: Array, y: Array) -> None:
    """Correct the factor's last column by the gradient at its optimum, summed without rounding.

    With nearly collinear features *and* large residuals, QR alone leaves under six digits (NIST's Wampler5).
    """
    square = factor[:-1, :-1]
    if not (np.abs(np.diag(square)) > 1e-9 * np.hypot(np.linalg.norm(square, axis=0), mean[:-1])).all():
        return  # no single optimum
    residual = (X - mean[:-1]) @ np.linalg.solve(square, factor[:-1, -1]) - (y - mean[-1])
    products = np.vstack([x * r[:, None] for x in _halves(X) for r in _halves(residual)])
    sums = np.array([math.fsum(column) for column in products.T.tolist()])
    gradient = sums - mean[:-1] * math.fsum(residual)
    factor[:-1, -1] -= np.linalg.solve(square.T, gradient / len(y))


def _halves(values: Array) -> tuple[Array, Array]:
    """Two parts of 26 bits each, so that their products are exact."""
    fraction, exponent = np.frexp(values)
    high = np.ldexp(np.round(np.ldexp(fraction, 26)), exponent - 26)
    return high, values - high
