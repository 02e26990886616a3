"""`record`, for `model.fit`."""

import math
import weakref
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import Any, Unpack

import numpy as np

from linreg_tb.core.errors import InputError
from linreg_tb.core.settings import CHOICES, LoopOptions
from linreg_tb.train.keras_parts import keras, weights_of
from linreg_tb.views.results import Run
from linreg_tb.watching.record import Loop, record


class Callback(keras.callbacks.Callback):  # type: ignore[misc]
    """Logs each update of a model that is one Dense(1) layer. The rate and the optimiser are read from it."""

    def __init__(
        self,
        X: Any,
        y: Any,
        *,
        logdir: str | Path = "logs",
        name: str = "my-model",
        **options: Unpack[LoopOptions],
    ) -> None:
        super().__init__()
        self._X, self._y = X, y
        self._options: dict[str, Any] = {"logdir": logdir, "name": name, **options}
        self._open = ExitStack()
        self._recorder: Loop | None = None
        # Keras tells no callback when `fit` raises. The run is then closed at the next chance.
        self._abandon = partial(self._open.__exit__, GeneratorExit, GeneratorExit(), None)
        weakref.finalize(self, self._abandon)

    @property
    def result(self) -> Run:
        """The run, once `fit` has ended."""
        self._abandon()
        if not self._recorder:
            raise InputError("There is no run yet. Pass this callback to model.fit.")
        return self._recorder.result

    def on_train_begin(self, logs: object = None) -> None:
        self._abandon()
        if not self.model.built:
            self.model(np.zeros((1, np.size(self._X) // len(self._y))))
        neuron, rows, steps = _the_neuron(self.model), len(self._y), self.params["steps"] or 1
        # Keras tells only the number of batches, which several sizes may give. Its default is the likeliest.
        read: dict[str, Any] = {
            "batch_size": 32 if math.ceil(rows / 32) == steps else math.ceil(rows / steps),
            "intercept": neuron.use_bias,
            "l2": float(getattr(neuron.kernel_regularizer, "l2", 0)),
            **_optimizer_options(self.model.optimizer),
        }
        recording = record(self._X, self._y, start=weights_of(self.model), **read | self._options)
        self._recorder = self._open.enter_context(recording)

    def on_train_batch_end(self, batch: int, logs: object = None) -> None:
        assert self._recorder
        self._recorder.step(*weights_of(self.model))

    def on_train_end(self, logs: object = None) -> None:
        self._open.close()


def _optimizer_options(optimizer: Any) -> dict[str, Any]:
    kind = type(optimizer).__name__.lower()
    lr = float(str(optimizer.learning_rate.numpy()))  # 0.01, not float32's 0.00999999978
    if kind == "sgd" and optimizer.momentum:
        return {"lr": lr, "momentum": optimizer.momentum}
    return {"lr": lr, "optimizer": kind if kind in CHOICES["optimizer"] else None}


def _the_neuron(model: Any) -> Any:
    layers = [
        layer
        for layer in model.layers
        if not isinstance(layer, keras.layers.InputLayer | keras.layers.Flatten)
    ]
    if not (
        len(layers) == 1
        and isinstance(layers[0], keras.layers.Dense)
        and layers[0].units == 1
        and layers[0].activation is keras.activations.linear
    ):
        raise InputError(
            "Callback follows a linear model: one Dense(1) layer with no activation, and nothing before it. "
            "For any other model, write_graph(model) shows its graph."
        )
    loss = getattr(model.loss, "name", getattr(model.loss, "__name__", model.loss))
    if str(loss).lower() not in ("mse", "mean_squared_error"):
        raise InputError(
            f'Callback measures squared error, and this model descends {loss}. Compile it with loss="mse".'
        )
    if model.steps_per_execution != 1:
        raise InputError(
            "Callback sees the weights only between executions. Compile with steps_per_execution=1."
        )
    return layers[0]
