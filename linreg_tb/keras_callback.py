"""`record`, for `model.fit`."""

import math
import weakref
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import Any, Unpack

import numpy as np

from linreg_tb.errors import InputError
from linreg_tb.recording import record
from linreg_tb.results import Run
from linreg_tb.settings import CHOICES, LoopOptions
from linreg_tb.variants.keras_parts import keras, weights_of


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
        # Keras tells no callback when `fit` raises. The run is then closed at the next chance.
        self._abandon = partial(self._open.__exit__, GeneratorExit, GeneratorExit(), None)
        weakref.finalize(self, self._abandon)

    @property
    def result(self) -> Run:
        """The run, once `fit` has ended."""
        self._abandon()
        return self._recorder.result

    def on_train_begin(self, logs: object = None) -> None:
        self._abandon()
        if not self.model.built:
            self.model(np.zeros((1, np.size(self._X) // len(self._y))))
        read: dict[str, Any] = {
            "batch_size": math.ceil(len(self._y) / (self.params["steps"] or 1)),
            "intercept": _the_neuron(self.model).use_bias,
            **_optimizer_options(self.model.optimizer),
        }
        recording = record(self._X, self._y, start=weights_of(self.model), **read | self._options)
        self._recorder = self._open.enter_context(recording)

    def on_train_batch_end(self, batch: int, logs: object = None) -> None:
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
    return layers[0]
