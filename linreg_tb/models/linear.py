"""The landscape of a line under any loss and penalty, worked out from its rows."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any, Self

import numpy as np

from linreg_tb.core.dataset import Array
from linreg_tb.core.landscape import Landscape
from linreg_tb.core.model import CHUNK_CELLS, Model, layout_of
from linreg_tb.core.settings import SQUARED, Settings
from linreg_tb.core.training import Rows
from linreg_tb.models.row_losses import RowLoss
from linreg_tb.quadratic.scaling import Scaling

ROUGH_ROWS = 2_000


@dataclass(eq=False)
class LinearLandscape(Landscape):
    """θ = (w…, b) are for the scaled features. The penalties are on the weights in the data's units."""

    scaled: Rows
    row_loss: RowLoss
    scaling: Scaling
    settings: Settings
    lowest: Array | None = None

    def __post_init__(self) -> None:
        self.layout, self.rows = layout_of(self.scaled.X.shape[1]), len(self.scaled.y)
        self.cost = self.rows * (self.layout.size + 10)

    @property
    def optimum(self) -> Array | None:
        return self.lowest

    def rough(self, rows: int = ROUGH_ROWS) -> Self:
        """The same on a sample of the rows."""
        if self.rows <= rows or self.settings.loss in SQUARED:  # whose rows are stand-ins
            return self
        return replace(self, scaled=self.scaled.at_most(rows))

    @cached_property
    def l1_slopes(self) -> Array:
        """The L1 penalty is Σ l1_slopes·|θ|, since its scaling never mixes features."""
        return np.append(self.settings.l1 * np.diag(self.scaling.matrix), 0)

    @cached_property
    def l2_curvature(self) -> Array:
        """The L2 penalty is ½ θ·l2_curvature·θ."""
        return np.pad(2 * self.settings.l2 * self.scaling.matrix.T @ self.scaling.matrix, (0, 1))

    def loss(self, theta: Array) -> Array:
        return mean_loss(self.row_loss, self.scaled, theta) + self.penalty(theta)

    def penalty(self, theta: Array) -> Array:
        if not self.settings.penalised:
            return np.zeros(theta.shape[:-1])
        w = theta[..., :-1] @ self.scaling.matrix.T
        return np.sum(self.settings.l1 * np.abs(w) + self.settings.l2 * w**2, axis=-1)

    def gradient(self, theta: Array) -> Array:
        """Where the L1 penalty has a corner, the least steep of its slopes."""
        (slopes,) = _means(self.scaled, theta, self._slopes)
        smooth = slopes + theta @ self.l2_curvature
        at_zero = smooth - smooth.clip(-self.l1_slopes, self.l1_slopes)
        return np.where(theta == 0, at_zero, smooth + self.l1_slopes * np.sign(theta))

    def curvature(self, theta: Array) -> Array:
        (bends,) = _means(self.scaled, theta, self._bends)
        return bends + self.l2_curvature

    def around(self, theta: Array) -> tuple[Array, Array, Array]:
        """In one pass: the loss, the gradient of all but the L1 penalty, and the curvature."""
        losses, slopes, bends = _means(
            self.scaled, theta, partial(_losses, self.row_loss), self._slopes, self._bends
        )
        return losses + self.penalty(theta), slopes + theta @ self.l2_curvature, bends + self.l2_curvature

    def predict(self, theta: Array, X: Array) -> Array:
        line = self.layout.split(self.scaling.to_units(theta))
        return Model(line, logistic=self.settings.loss == "logistic").predict(X)

    def _slopes(self, Z: Array, y: Array, score: Array) -> Array:
        slopes = self.row_loss.slope(score, y)
        of_b = slopes.sum(axis=-1, keepdims=True) * self.settings.intercept
        return np.append(slopes @ Z, of_b, axis=-1)

    def _bends(self, Z: Array, y: Array, score: Array) -> Array:
        bends, total = self.row_loss.bend(score, y), np.zeros((self.layout.size, self.layout.size))
        total[:-1, :-1] = (Z.T * bends) @ Z
        if self.settings.intercept:
            total[-1] = total[:, -1] = np.append(bends @ Z, bends.sum())
        return total


def mean_loss(row_loss: RowLoss, rows: Rows, lines: Array) -> Array:
    """Of one (w…, b), or of each of many."""
    return _means(rows, lines, partial(_losses, row_loss))[0]


def _losses(row_loss: RowLoss, Z: Array, y: Array, score: Array) -> Array:
    return row_loss.value(score, y).sum(axis=-1)


def _means(rows: Rows, lines: Array, *sums: Callable[[Array, Array, Array], Array]) -> list[Array]:
    """Each of `sums` gets X, y and the lines' scores, for as many rows as stay in the processor's cache."""
    count, features = lines.size // lines.shape[-1], rows.X.shape[1]
    chunk = max(features, 64, CHUNK_CELLS // (3 * count + features))
    totals: list[Any] = [0] * len(sums)
    for start in range(0, len(rows.y), chunk):
        X, y = rows.X[start : start + chunk], rows.y[start : start + chunk]
        score = lines[..., :-1] @ X.T
        score += lines[..., -1:]
        totals = [total + of(X, y, score) for total, of in zip(totals, sums, strict=True)]
    return [np.asarray(total / len(rows.y)) for total in totals]
