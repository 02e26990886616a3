"""A task in Keras's terms."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from importlib import import_module
from typing import Any
from unittest.mock import patch

import numpy as np

from linreg_tb.core.backend import tf
from linreg_tb.core.dataset import Array
from linreg_tb.train.task import Task
from linreg_tb.train.tf_model import error, penalty

_second_keras: dict[str, Any] = {}  # its modules, by name


@contextmanager
def keras_in_float64() -> Iterator[Any]:
    """Keras keeps the rate, and adds up losses, in its default type, whatever the layers use."""
    with _keras_on_tensorflow() as keras:
        keras.config.dtype_policy()  # its first reader fixes it from that type, for all later models
        default = keras.config.floatx()
        keras.config.set_floatx("float64")
        try:
            yield keras
        finally:
            keras.config.set_floatx(default)


@contextmanager
def _keras_on_tensorflow() -> Iterator[Any]:
    """The user's own Keras may be set to JAX or PyTorch. It stays so, and the kit imports a second one."""
    keras = None
    with suppress(ImportError):  # of a backend that is not installed
        keras = import_module("keras")
    if keras and keras.config.backend() == "tensorflow":
        yield keras
        return
    own = _swap_keras(_second_keras)
    try:
        with patch.dict(os.environ, KERAS_BACKEND="tensorflow"):
            yield import_module("keras")
    finally:
        _second_keras.update(_swap_keras(own))


def _swap_keras(modules: dict[str, Any]) -> dict[str, Any]:
    removed = {name: sys.modules.pop(name) for name in list(sys.modules) if name.split(".")[0] == "keras"}
    sys.modules.update(modules)
    return removed


def optimizer(keras: Any, task: Task) -> Any:
    beta = np.float64(task.settings.momentum)  # a plain float would pass through float32
    make = {
        "sgd": keras.optimizers.SGD,
        "momentum": partial(keras.optimizers.SGD, momentum=beta),
        "nesterov": partial(keras.optimizers.SGD, momentum=beta, nesterov=True),
        "adagrad": keras.optimizers.Adagrad,
        "rmsprop": keras.optimizers.RMSprop,
        "adam": partial(keras.optimizers.Adam, beta_1=beta, beta_2=np.float64(0.999)),
    }[task.settings.optimizer]
    return make(learning_rate=task.settings.lr)


def loss(task: Task) -> Any:
    def own(y: tf.Tensor, prediction: tf.Tensor) -> tf.Tensor:
        return error(prediction, y, task.objective)

    return "mse" if task.objective.loss == "mse" else own


def regularizer(keras: Any, task: Task) -> Any:
    class Ridge(keras.regularizers.Regularizer):  # type: ignore[misc]
        def __call__(self, weights: tf.Tensor) -> tf.Tensor:
            return penalty(weights, task.objective)

    return Ridge() if task.objective.l2 else None


def batch_specs(task: Task) -> list[tf.TensorSpec]:
    """Of X, and of y as a column."""
    return [tf.TensorSpec((task.batch_rows, columns), tf.float64) for columns in (task.X.shape[1], 1)]


def theta_of(model: Any) -> Array:
    """θ has a b even where the last layer has none."""
    numbers = [weights.numpy().ravel() for weights in model.weights]
    return np.concatenate(numbers if model.layers[-1].use_bias else [*numbers, [0.0]])


def summary_of(model: Any) -> str:
    parts: list[str] = []
    model.summary(print_fn=parts.append, line_length=70)
    return "\n".join(parts)
