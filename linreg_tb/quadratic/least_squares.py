"""The exact answer, which descent is measured against."""

import numpy as np

from linreg_tb.core.dataset import Array
from linreg_tb.quadratic.moments import Moments
from linreg_tb.quadratic.scaling import Scaling

NOISE = 100 * np.finfo(float).eps  # a column that varies by less, relative to its size, holds only rounding


class LeastSquares:
    """Minimises mean(r²) + ridge·‖w‖², through the SVD of the standardised features."""

    def __init__(self, moments: Moments, intercept: bool = True, ridge: float = 0.0) -> None:
        self.moments, self.intercept = moments, intercept
        features = len(moments.mean) - 1
        # An intercept takes care of the means. Without one, the weights must fit them too.
        table = moments.factor if intercept else np.vstack([moments.factor, moments.mean])
        spread = moments.std if intercept else moments.rms
        self.centre = moments.mean if intercept else np.zeros(features + 1)
        self.varies = spread[:-1] > NOISE * moments.rms[:-1]
        self.spread = np.where(self.varies, spread[:-1], 1.0)

        design, target = table[:, :-1] * self.varies, table[:, -1]
        if ridge:
            design = np.vstack([design, np.sqrt(ridge) * np.diag(self.varies)])
            target = np.append(target, np.zeros(features))
        self._lengths = np.hypot(self.spread, np.sqrt(ridge))
        U, sigma, V = np.linalg.svd(design / self._lengths, full_matrices=False)
        rounding = NOISE * np.linalg.norm(V * moments.rms[:-1] * self.varies / self._lengths, axis=1)
        real = sigma > np.maximum(rounding, NOISE) * max(1, sigma[0])
        self.rank = int(real.sum())
        self.axes = V[real]  # the directions in which the standardised features vary, widest first
        self._whitener = self.axes.T * self.varies[:, None] / sigma[real] / self._lengths[:, None]
        self.optimum = self._with_best_b(self._whitener @ (U[:, real].T @ target))

    def scaling(self, kind: str) -> Scaling:
        features = len(self.varies)
        if kind == "none":
            return Scaling.none(features)
        if kind == "standard":
            return Scaling(self.centre[:-1], np.diag(self.varies / self.spread))
        if kind == "diagonal":  # standard, but the penalty's curvature counts as spread
            return Scaling(self.centre[:-1], np.diag(self.varies / self._lengths))
        return Scaling(self.centre[:-1], np.pad(self._whitener, ((0, 0), (0, features - self.rank))))

    @property
    def determined(self) -> Array:
        """For each of (w…, b), 1 if the data leave no choice, as they do for collinear features."""
        alone = np.sum(self.axes**2, axis=0) > 1 - 1e-9
        return np.append(alone, self.intercept and alone[self.varies].all()).astype(float)

    def nearest(self, parameters: Array) -> Array:
        """The optimum. Where collinear features make a whole line or plane of them, the nearest one."""
        if self.rank == len(self.varies):
            return np.broadcast_to(self.optimum, parameters.shape)
        offset = (parameters - self.optimum)[..., :-1] * self._lengths
        free = offset - offset @ self.axes.T @ self.axes
        return self._with_best_b(self.optimum[:-1] + free / self._lengths)

    def _with_best_b(self, w: Array) -> Array:
        return np.concatenate([w, (self.centre[-1] - w @ self.centre[:-1])[..., None]], axis=-1)
