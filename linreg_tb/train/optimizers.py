"""The update rules, shared by the variants.

Every optimiser updates a parameter as `p ← p − lr·direction`. They differ in how they turn the
gradient into a direction. The constants are Keras's.
"""

from collections.abc import Callable

import numpy as np

from linreg_tb.core.backend import tf
from linreg_tb.train.losses import shrink
from linreg_tb.train.tf_model import Network

EPSILON = 1e-7
Rule = Callable[[tf.Tensor, tf.Tensor], tf.Tensor]  # (gradient, momentum β) → direction


class Direction(tf.Module):  # type: ignore[misc]
    """One parameter's rule, with whatever it remembers of earlier gradients."""

    def __init__(self, optimizer: str, shape: tuple[int, ...]) -> None:
        super().__init__()
        memory = {
            "momentum": {"velocity": shape},
            "nesterov": {"velocity": shape},
            "adagrad": {"squares": shape},
            "rmsprop": {"squares": shape},
            "adam": {"velocity": shape, "squares": shape, "count": ()},
        }
        for name, size in memory.get(optimizer, {}).items():
            setattr(self, name, tf.Variable(np.zeros(size), trainable=False, name=name))
        self.of: Rule = getattr(self, optimizer)

    def sgd(self, gradient: tf.Tensor, beta: tf.Tensor) -> tf.Tensor:
        return gradient

    def momentum(self, gradient: tf.Tensor, beta: tf.Tensor) -> tf.Tensor:
        return self.velocity.assign(beta * self.velocity + gradient)

    def nesterov(self, gradient: tf.Tensor, beta: tf.Tensor) -> tf.Tensor:
        return gradient + beta * self.momentum(gradient, beta)

    def adagrad(self, gradient: tf.Tensor, beta: tf.Tensor) -> tf.Tensor:
        squares = self.squares.assign_add(tf.square(gradient))
        return gradient / tf.sqrt(squares + (0.1 + EPSILON))

    def rmsprop(self, gradient: tf.Tensor, beta: tf.Tensor) -> tf.Tensor:
        squares = self.squares.assign(0.9 * self.squares + 0.1 * tf.square(gradient))
        return gradient / tf.sqrt(squares + EPSILON)

    def adam(self, gradient: tf.Tensor, beta: tf.Tensor) -> tf.Tensor:
        count = self.count.assign_add(1)
        velocity = self.velocity.assign(beta * self.velocity + (1 - beta) * gradient)
        squares = self.squares.assign(0.999 * self.squares + 0.001 * tf.square(gradient))
        unbias = tf.sqrt(1 - 0.999**count) / (1 - beta**count)
        return unbias * velocity / (tf.sqrt(squares) + EPSILON)


class Shrinking(tf.Module):  # type: ignore[misc]
    """The update under an L1 penalty: a step down the rest of the loss, and then one towards 0.

    Momentum is the last move, as that includes the shrinking. With Nesterov's, this is known as FISTA.
    """

    def __init__(self, optimizer: str, w: tf.Variable) -> None:
        super().__init__()
        self.optimizer = optimizer
        if optimizer != "sgd":
            self.previous = tf.Variable(w.numpy(), trainable=False, name="previous")

    def moved(self, w: tf.Tensor, step: tf.Tensor, amount: tf.Tensor, beta: tf.Tensor) -> tf.Tensor:
        if self.optimizer == "sgd":
            return shrink(w - step, amount)
        previous = self.previous.read_value()
        if self.optimizer == "momentum":
            return shrink(self.previous.assign(w) - step + beta * (w - previous), amount)
        landed = self.previous.assign(shrink(w - step, amount))
        return landed + beta * (landed - previous)


class Optimizer(tf.Module):  # type: ignore[misc]
    def __init__(self, name: str, model: Network) -> None:
        super().__init__()
        self.parameters = model.parameters()
        self.directions = [Direction(name, parameter.shape) for parameter in self.parameters]
        self.shrinking = Shrinking(name, model.line.w) if model.objective.has_l1 else None
        self._w = model.line.w

    def update(self, gradients: list[tf.Tensor], lr: tf.Tensor, beta: tf.Tensor, l1: tf.Tensor) -> None:
        """`l1` is the L1 penalty's slope for each of the line's weights."""
        for parameter, gradient, direction in zip(self.parameters, gradients, self.directions, strict=True):
            if self.shrinking and parameter is self._w:
                parameter.assign(self.shrinking.moved(parameter.read_value(), lr * gradient, lr * l1, beta))
            else:
                parameter.assign_sub(lr * direction.of(gradient, beta))

    def forget(self) -> None:
        """Ready for another run, from where the parameters now are."""
        for memory in (variable for direction in self.directions for variable in direction.variables):
            memory.assign(np.zeros(memory.shape))
        for previous in self.shrinking.variables if self.shrinking else ():
            previous.assign(self._w)
