"""A loss as a function of the parameters, wherever they may be."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate, pairwise
from typing import Any

import numpy as np

from linreg_tb.core.dataset import Array


@dataclass(frozen=True)
class Layout:
    """How named parameters lie, one after another, in the flat vector θ."""

    shapes: Mapping[str, tuple[int, ...]]

    @property
    def size(self) -> int:
        return sum(map(math.prod, self.shapes.values()))

    def join(self, parameters: Mapping[str, Any]) -> Array:
        return np.concatenate([np.ravel(parameters[name]) for name in self.shapes], dtype=np.float64)

    def split(self, theta: Array) -> dict[str, Array]:
        """Of one θ, or of many, one a row."""
        return {
            name: theta[..., place].reshape(theta.shape[:-1] + self.shapes[name])
            for name, place in self._places.items()
        }

    @cached_property
    def _places(self) -> dict[str, slice]:
        bounds = pairwise(accumulate(map(math.prod, self.shapes.values()), initial=0))
        return {name: slice(*each) for name, each in zip(self.shapes, bounds, strict=True)}

    def tags(self, name: str) -> list[str]:
        """A name for each of a parameter's numbers: `b`, or `W/0` and `W/1`."""
        sizes = [size for size in self.shapes[name] if size != 1]
        return [f"{name}/{','.join(map(str, index))}" if index else name for index in np.ndindex(*sizes)]


class Landscape(ABC):
    """`loss` and `gradient` take one θ, or many, one a row."""

    layout: Layout
    cost: float = 0  # roughly the multiply-adds for one loss; 0 if unknown
    rows: int = 0  # that the loss is over; 0 if unknown

    @abstractmethod
    def loss(self, theta: Array) -> Array:
        """Over all the training rows."""

    @abstractmethod
    def gradient(self, theta: Array) -> Array: ...

    def curvature(self, theta: Array) -> Array:
        """The Hessian's average over a wide step, which rounds least. For a quadratic loss it is exact."""
        hessian = slopes_of(self.gradient, theta, width=1.0)
        return (hessian + hessian.T) / 2

    @abstractmethod
    def predict(self, theta: Array, X: Array) -> Array:
        """(rows,) numbers, or probabilities of the second of two classes; else (rows, classes)."""

    def predict_each(self, path: Sequence[Array], X: Array) -> Array:
        return np.array([self.predict(theta, X) for theta in path])

    def rough(self) -> "Landscape":
        """Much the same, and cheap enough for a grid of losses."""
        return self

    @property
    def optimum(self) -> Array | None:
        """A θ with the least loss, where that is known apart from the descent."""
        return None


def at_each(function: Callable[[Array], Any], theta: Array) -> Array:
    """A function of one θ, at one or at many."""
    results = np.array([function(each) for each in theta.reshape(-1, theta.shape[-1])], np.float64)
    return results.reshape(theta.shape[:-1] + results.shape[1:])


def slopes_of(function: Callable[[Array], Array], theta: Array, width: float) -> Array:
    """By central differences, with a row for each parameter. The function takes many θ."""
    widths = width * np.maximum(np.abs(theta), 1)
    rises = function(theta + np.diag(widths)) - function(theta - np.diag(widths))
    return (rises.T / (2 * widths)).T
