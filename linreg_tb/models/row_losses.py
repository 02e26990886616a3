"""Each loss of one row, with its first two derivatives by the row's score, written out in numpy.

Descent never uses these: it takes its gradients from TensorFlow. They measure it, and find its optimum.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np

from linreg_tb.core.dataset import Array
from linreg_tb.core.model import sigmoid
from linreg_tb.core.settings import Settings


class RowLoss(ABC):
    @abstractmethod
    def value(self, score: Array, y: Array) -> Array: ...

    @abstractmethod
    def slope(self, score: Array, y: Array) -> Array: ...

    @abstractmethod
    def bend(self, score: Array, y: Array) -> Array: ...


@dataclass(frozen=True)
class Squared(RowLoss):
    weight: float = 1.0  # a sum over n rows is n times their mean

    def value(self, score: Array, y: Array) -> Array:
        return self.weight * (score - y) ** 2

    def slope(self, score: Array, y: Array) -> Array:
        return 2 * self.weight * (score - y)

    def bend(self, score: Array, y: Array) -> Array:
        return np.full_like(score, 2 * self.weight)


class Absolute(RowLoss):
    def value(self, score: Array, y: Array) -> Array:
        return np.abs(score - y)

    def slope(self, score: Array, y: Array) -> Array:
        return np.sign(score - y)

    def bend(self, score: Array, y: Array) -> Array:
        return np.zeros_like(score)


@dataclass(frozen=True)
class Huber(RowLoss):
    delta: float

    def value(self, score: Array, y: Array) -> Array:
        residual = score - y
        pull = residual.clip(-self.delta, self.delta)
        return pull * (residual - pull / 2)

    def slope(self, score: Array, y: Array) -> Array:
        return (score - y).clip(-self.delta, self.delta)

    def bend(self, score: Array, y: Array) -> Array:
        return (np.abs(score - y) <= self.delta).astype(float)


class Logistic(RowLoss):
    """In terms of the log-odds of the wrong class, which keeps the digits of a nearly certain row."""

    def value(self, score: Array, y: Array) -> Array:
        wrong, size = (1 - 2 * y) * score, np.abs(score)
        return (wrong + size) / 2 + np.log1p(np.exp(-size))

    def slope(self, score: Array, y: Array) -> Array:
        sign = 1 - 2 * y
        return sign * sigmoid(sign * score)

    def bend(self, score: Array, y: Array) -> Array:
        odds = np.exp(-np.abs(score))
        return odds / (1 + odds) ** 2


def row_loss(settings: Settings, rows: int) -> RowLoss:
    if settings.loss == "huber":
        assert settings.delta
        return Huber(settings.delta)
    return {"mse": Squared(), "sse": Squared(rows), "mae": Absolute(), "logistic": Logistic()}[settings.loss]
