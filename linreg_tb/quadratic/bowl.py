"""A quadratic loss is a bowl, whose curvatures decide how descent will go."""

from collections.abc import Callable
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from linreg_tb.core.dataset import Array
from linreg_tb.core.landscape import Landscape, Layout

FLAT = 1e-13  # of the steepest curvature, once each parameter is in its own units: less is rounding


class Bowl(Landscape):
    """loss(θ) = ‖design·θ − target‖² + floor. The design has a row for each curved direction."""

    gain = 1.0  # a loop that is only seen from outside may descend a multiple of this loss

    def __init__(
        self,
        layout: Layout,
        design: Array,
        target: Array,
        floor: float = 0.0,
        predictor: Callable[[Array, Array], Array] | None = None,
    ) -> None:
        self.layout, self.design, self.target, self.floor = layout, design, target, floor
        self.rank, self._predictor = len(design), predictor

    @classmethod
    def like(cls, landscape: Landscape, theta: Array) -> Self | None:
        """The bowl with this landscape's loss, gradient and curvature at θ, if that has a lowest point."""
        hessian, gradient = landscape.curvature(theta), landscape.gradient(theta)
        if not (np.isfinite(hessian).all() and np.isfinite(gradient).all() and hessian.any()):
            return None
        units = np.sqrt(np.abs(np.diag(hessian)))
        units[units == 0] = 1
        curvatures, axes = np.linalg.eigh(hessian / np.outer(units, units))
        if curvatures[0] < -1e-9 * curvatures[-1]:
            return None
        curved = curvatures > FLAT * curvatures[-1]
        roots, axes = np.sqrt(curvatures[curved] / 2), axes[:, curved].T
        design, miss = roots[:, None] * axes * units, axes @ (gradient / units) / (2 * roots)
        bowl = cls(landscape.layout, design, design @ theta - miss, predictor=landscape.predict)
        bowl.floor = float(landscape.loss(bowl.optimum))
        return bowl

    def loss(self, theta: Array) -> Array:
        return np.sum((theta @ self.design.T - self.target) ** 2, axis=-1) + self.floor

    def gradient(self, theta: Array) -> Array:
        return 2 * (theta @ self.design.T - self.target) @ self.design

    def predict(self, theta: Array, X: Array) -> Array:
        assert self._predictor, "a bowl that is rebuilt from a stored run knows only the loss"
        return self._predictor(theta, X)

    def nearest(self, theta: Array) -> Array:
        """The optimum. Where a whole line or plane is as good, its nearest point."""
        if self.rank == self.layout.size:
            return np.broadcast_to(self.optimum, theta.shape)
        return theta - self.offset(theta) @ self.spectrum[1]

    @cached_property
    def optimum(self) -> Array:
        units = np.linalg.norm(self.design, axis=0)
        units[units == 0] = 1
        return np.linalg.lstsq(self.design / units, self.target)[0] / units

    @cached_property
    def least_loss(self) -> float:
        return float(self.loss(self.optimum))

    @cached_property
    def spectrum(self) -> tuple[Array, Array]:
        """The Hessian's eigenvalues, largest first, and eigenvectors as rows, without the flat ones."""
        _, sigma, axes = np.linalg.svd(self.design, full_matrices=False)
        return np.maximum(2 * self.gain * sigma[: self.rank] ** 2, 1e-100), axes[: self.rank]

    @property
    def steepest(self) -> float:
        return float(self.spectrum[0][0])

    @property
    def flattest(self) -> float:
        return float(self.spectrum[0][-1])

    @property
    def condition_number(self) -> float:
        return self.steepest / self.flattest

    def lr_limit(self, momentum: float = 0.0) -> float:
        """Above this rate, full-batch descent overshoots the steepest direction by more with every step."""
        return 2 * (1 + momentum) / self.steepest

    def offset(self, theta: Array) -> Array:
        """How far from the optimum, along each eigenvector."""
        return (theta - self.optimum) @ self.spectrum[1].T

    def excess(self, theta: Array) -> Array:
        """The loss above the least possible, without the rounding of a subtraction."""
        return self.offset(theta) ** 2 @ self.spectrum[0] / (2 * self.gain)

    def forecast(self, start: Array, lr: float, momentum: float, steps: ArrayLike) -> Array:
        """Where full-batch descent from rest will be after each of these numbers of steps.

        Along an eigenvector of curvature λ, a step multiplies (offset, velocity) by one fixed 2×2
        matrix. Repeated squaring raises it to any power, so a billion steps cost thirty.
        """
        curvatures, axes = self.spectrum
        left = np.array(steps, dtype=np.int64)[:, None]
        beta = np.full_like(curvatures, momentum)
        a, b, c, d = 1 - lr * curvatures, -lr * beta, curvatures, beta
        offset = np.tile(self.offset(start), (len(left), 1))
        velocity = np.zeros_like(offset)
        with np.errstate(all="ignore"):
            while left.any():
                odd = left % 2 == 1
                offset, velocity = (
                    np.where(odd, a * offset + b * velocity, offset),
                    np.where(odd, c * offset + d * velocity, velocity),
                )
                a, b, c, d = a * a + b * c, b * (a + d), c * (a + d), d * d + b * c
                left //= 2
            return start + (offset - self.offset(start)) @ axes
