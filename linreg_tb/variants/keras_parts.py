"""The kit's settings in Keras's terms, in float64."""

from functools import partial
from typing import Any

from linreg_tb.backend import tf
from linreg_tb.dataset import Array
from linreg_tb.settings import Settings
from linreg_tb.variants.maths import penalty, squared_error
from linreg_tb.variants.task import Objective

keras = tf.keras


def optimizer_for(settings: Settings) -> Any:
    make = {
        "sgd": keras.optimizers.SGD,
        "momentum": partial(keras.optimizers.SGD, momentum=settings.momentum),
        "adagrad": keras.optimizers.Adagrad,
        "rmsprop": keras.optimizers.RMSprop,
        "adam": partial(keras.optimizers.Adam, beta_1=settings.momentum),
    }[settings.optimizer]
    # An optimiser has no dtype of its own: it keeps its rate in Keras's default one.
    default = keras.config.floatx()
    keras.config.set_floatx("float64")
    try:
        return make(learning_rate=settings.lr)
    finally:
        keras.config.set_floatx(default)


class SquaredError(keras.losses.Loss):  # type: ignore[misc,name-defined]
    def __init__(self, objective: Objective) -> None:
        super().__init__(reduction=None, dtype="float64")
        self.objective = objective

    def call(self, y: tf.Tensor, prediction: tf.Tensor) -> tf.Tensor:
        return squared_error(prediction, y, self.objective)


def loss_for(objective: Objective) -> Any:
    return SquaredError(objective) if objective.summed else keras.losses.MeanSquaredError(dtype="float64")


def regularizer_for(objective: Objective) -> Any:
    return partial(penalty, objective=objective) if objective.l2 else None


def weights_of(model: Any) -> tuple[Array, float]:
    kernel, *bias = model.trainable_weights
    return kernel.numpy()[:, 0], bias[0].numpy()[0] if bias else 0.0


def summary_of(model: Any) -> str:
    parts: list[str] = []
    model.summary(print_fn=parts.append, line_length=64)
    return "\n".join(parts)
