"""The loss and the update rules, shared by the variants.

Every optimiser updates a parameter as `p ← p − lr·direction`. They differ in how they turn the
gradient into a direction. The constants are Keras's.
"""

from collections.abc import Callable

from linreg_tb.core.backend import tf
from linreg_tb.train.task import Objective

EPSILON = 1e-7
Rule = Callable[[tf.Tensor, tf.Tensor], tf.Tensor]  # (gradient, momentum β) → direction


def squared_error(prediction: tf.Tensor, y: tf.Tensor, objective: Objective) -> tf.Tensor:
    # Without the check, (n, 1) minus (n,) would silently make an (n, n) table.
    residual = tf.ensure_shape(prediction, y.shape) - y
    if not objective.summed:
        return tf.reduce_mean(tf.square(residual))
    total = tf.reduce_sum(tf.square(residual))
    return total if objective.weight == 1 else objective.weight * total


def penalty(w: tf.Tensor, objective: Objective) -> tf.Tensor:
    """Ridge's penalty is on the weights in the data's units, so scaling never moves the optimum."""
    to_units = tf.constant(objective.to_units, tf.float64, name="A")
    return objective.l2 * tf.reduce_sum(tf.square(tf.matmul(to_units, tf.reshape(w, (-1, 1)))))


def loss_of(prediction: tf.Tensor, y: tf.Tensor, w: tf.Tensor, objective: Objective) -> tf.Tensor:
    error = squared_error(prediction, y, objective)
    return error + penalty(w, objective) if objective.l2 else error


class Direction(tf.Module):  # type: ignore[misc]
    """One parameter's rule, with whatever it remembers of earlier gradients."""

    def __init__(self, optimizer: str, shape: tuple[int, ...]) -> None:
        super().__init__()
        memory = {
            "momentum": {"velocity": shape},
            "adagrad": {"squares": shape},
            "rmsprop": {"squares": shape},
            "adam": {"velocity": shape, "squares": shape, "count": ()},
        }
        for name, size in memory.get(optimizer, {}).items():
            setattr(self, name, tf.Variable(tf.zeros(size, tf.float64), trainable=False, name=name))
        self.of: Rule = getattr(self, optimizer)

    def sgd(self, gradient: tf.Tensor, beta: tf.Tensor) -> tf.Tensor:
        return gradient

    def momentum(self, gradient: tf.Tensor, beta: tf.Tensor) -> tf.Tensor:
        return self.velocity.assign(beta * self.velocity + gradient)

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
