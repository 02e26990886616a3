"""The landscape of a line under any loss and penalty, worked out from its rows."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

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
        return np.asarray(np.sum(self.settings.l1 * np.abs(w) + self.settings.l2 * w**2, axis=-1))

    def gradient(self, theta: Array) -> Array:
        """Where the L1 penalty has a corner, the least steep of its slopes."""
        smooth = self.smooth_gradient(theta)
        at_zero = smooth - smooth.clip(-self.l1_slopes, self.l1_slopes)
        return np.where(theta == 0, at_zero, smooth + self.l1_slopes * np.sign(theta))

    def smooth_gradient(self, theta: Array) -> Array:
        """Of all but the L1 penalty."""
        total = np.zeros_like(theta)
        for Z, y, score in _in_chunks(self.scaled, theta):
            slopes = self.row_loss.slope(score, y)
            total[..., :-1] += slopes @ Z
            total[..., -1] += slopes.sum(axis=-1) * self.settings.intercept
        return total / self.rows + theta @ self.l2_curvature

    def curvature(self, theta: Array) -> Array:
        total = np.zeros((len(theta), len(theta)))
        for Z, y, score in _in_chunks(self.scaled, theta):
            bends = self.row_loss.bend(score, y)
            total[:-1, :-1] += (Z.T * bends) @ Z
            if self.settings.intercept:
                total[-1] += np.append(bends @ Z, bends.sum())
        total[:, -1] = total[-1]
        return total / self.rows + self.l2_curvature

    def predict(self, theta: Array, X: Array) -> Array:
        line = self.layout.split(self.scaling.to_units(theta))
        return Model(line, logistic=self.settings.loss == "logistic").predict(X)


def mean_loss(row_loss: RowLoss, rows: Rows, lines: Array) -> Array:
    """Of one (w…, b), or of each of many."""
    sums = [row_loss.value(score, y).sum(axis=-1) for _, y, score in _in_chunks(rows, lines)]
    return np.asarray(np.sum(sums, axis=0) / len(rows.y))


def _in_chunks(rows: Rows, lines: Array) -> Iterator[tuple[Array, Array, Array]]:
    """X, y and each line's scores, for as many rows at a time as stay in the processor's cache."""
    count, features = lines.size // lines.shape[-1], rows.X.shape[1]
    chunk = max(features, 64, CHUNK_CELLS // (4 * count + features))
    for start in range(0, len(rows.y), chunk):
        X = rows.X[start : start + chunk]
        yield X, rows.y[start : start + chunk], lines[..., :-1] @ X.T + lines[..., -1:]
