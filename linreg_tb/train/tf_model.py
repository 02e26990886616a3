"""The model as TensorFlow variables, and the loss that is descended."""

from collections.abc import Mapping

from linreg_tb.core.backend import ACTIVATIONS, tf
from linreg_tb.core.dataset import Array
from linreg_tb.train import losses
from linreg_tb.train.task import Objective, Task


class Line(tf.Module):  # type: ignore[misc]
    """X·w + b: (rows, features) → (rows,)"""

    def __init__(self, start: Mapping[str, Array], intercept: bool = True) -> None:
        super().__init__()
        self.w, self.b = tf.Variable(start["w"], name="w"), tf.Variable(start["b"], name="b")
        self.intercept = intercept

    def __call__(self, X: tf.Tensor) -> tf.Tensor:
        product = tf.linalg.matvec(X, self.w)
        return product + self.b if self.intercept else product

    def parameters(self) -> list[tf.Variable]:
        return [self.w, self.b] if self.intercept else [self.w]


class Layer(tf.Module):  # type: ignore[misc]
    """activation(X·W + b): (rows, inputs) → (rows, units)"""

    def __init__(self, start: Mapping[str, Array], number: int, activation: str) -> None:
        super().__init__()
        self.W, self.b = (tf.Variable(start[name], name=name) for name in (f"W{number}", f"b{number}"))
        self.activation = ACTIVATIONS[activation]

    def __call__(self, X: tf.Tensor) -> tf.Tensor:
        return self.activation(X @ self.W + self.b)

    def parameters(self) -> list[tf.Variable]:
        return [self.W, self.b]


class Network(tf.Module):  # type: ignore[misc]
    """A line on top of hidden layers, of which there may be none."""

    def __init__(self, start: Mapping[str, Array], objective: Objective) -> None:
        super().__init__()
        self.objective = objective
        self.hidden = [Layer(start, at + 1, objective.activation) for at in range(len(objective.hidden))]
        self.line = Line(start, objective.intercept)

    def __call__(self, X: tf.Tensor) -> tf.Tensor:
        for layer in self.hidden:
            X = layer(X)
        return self.line(X)

    def parameters(self) -> list[tf.Variable]:
        """Those that are trained."""
        hidden = [parameter for layer in self.hidden for parameter in layer.parameters()]
        return hidden + self.line.parameters()

    def every_variable(self) -> list[tf.Variable]:
        """In the order of θ, which has a b even where that stays 0."""
        return self.parameters() if self.line.intercept else [*self.parameters(), self.line.b]

    def theta(self) -> tf.Tensor:
        return tf.concat([tf.reshape(each.read_value(), [-1]) for each in self.every_variable()], axis=0)

    def loss(self, X: tf.Tensor, y: tf.Tensor) -> tf.Tensor:
        loss = error(self(X), y, self.objective)
        if self.objective.l2:
            for weights in (*(layer.W for layer in self.hidden), self.line.w):
                loss += penalty(weights, self.objective)
        return loss


def error(prediction: tf.Tensor, y: tf.Tensor, objective: Objective) -> tf.Tensor:
    # Without the check, (n, 1) against (n,) would silently make an (n, n) table.
    prediction = tf.ensure_shape(prediction, y.shape)
    if objective.loss == "huber":
        return losses.huber(prediction, y, objective.delta)
    loss = {
        "mse": losses.mean_squared_error,
        "sse": losses.summed_squared_error,
        "mae": losses.mean_absolute_error,
        "logistic": losses.log_loss,
    }[objective.loss](prediction, y)
    return loss if objective.weight == 1 else objective.weight * loss


def penalty(weights: tf.Tensor, objective: Objective) -> tf.Tensor:
    """A line's is on its weights in the data's units, so scaling never moves the optimum."""
    if objective.to_units:
        to_units = tf.constant(objective.to_units, tf.float64, name="A")
        weights = tf.matmul(to_units, tf.reshape(weights, (-1, 1)))
    return losses.l2_penalty(weights, objective.l2)


def batch_specs(task: Task) -> tuple[tf.TensorSpec, tf.TensorSpec]:
    """Of X and y."""
    shape = (task.batch_rows, task.X.shape[1])
    return tf.TensorSpec(shape, tf.float64), tf.TensorSpec(shape[:1], tf.float64)
