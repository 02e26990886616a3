"""A task in Keras's terms."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

import numpy as np

from linreg_tb.core.backend import tf
from linreg_tb.core.dataset import Array
from linreg_tb.train.maths import penalty, squared_error
from linreg_tb.train.task import Task

keras = tf.keras


@contextmanager
def in_float64() -> Iterator[None]:
    """Keras keeps the rate, and adds up losses, in its default type, whatever the layers use."""
    keras.config.dtype_policy()  # its first reader fixes it from that type, for all later models
    default = keras.config.floatx()
    keras.config.set_floatx("float64")
    try:
        yield
    finally:
        keras.config.set_floatx(default)


def optimizer(task: Task) -> Any:
    beta = np.float64(task.settings.momentum)  # a plain float would pass through float32
    make = {
        "sgd": keras.optimizers.SGD,
        "momentum": partial(keras.optimizers.SGD, momentum=beta),
        "adagrad": keras.optimizers.Adagrad,
        "rmsprop": keras.optimizers.RMSprop,
        "adam": partial(keras.optimizers.Adam, beta_1=beta, beta_2=np.float64(0.999)),
    }[task.settings.optimizer]
    return make(learning_rate=task.settings.lr)


def loss(task: Task) -> Any:
    def summed(y: tf.Tensor, prediction: tf.Tensor) -> tf.Tensor:
        return squared_error(prediction, y, task.objective)

    return summed if task.objective.summed else "mse"


def regularizer(task: Task) -> Any:
    class Ridge(keras.regularizers.Regularizer):  # type: ignore[misc,name-defined]
        def __call__(self, w: tf.Tensor) -> tf.Tensor:
            return penalty(w, task.objective)

    return Ridge() if task.objective.l2 else None


def start(task: Task) -> list[Array]:
    return [task.start_w[:, None], *[np.array([task.start_b])] * task.settings.intercept]


def weights_of(model: Any) -> tuple[Array, float]:
    kernel, *bias = model.weights
    return kernel.numpy()[:, 0], bias[0].numpy()[0] if bias else 0.0


def summary_of(model: Any) -> str:
    parts: list[str] = []
    model.summary(print_fn=parts.append, line_length=70)
    return "\n".join(parts)
