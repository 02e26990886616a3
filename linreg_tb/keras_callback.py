"""`record`, for `model.fit`."""

import math
from contextlib import ExitStack
from pathlib import Path
from typing import Any, Unpack

from linreg_tb.errors import InputError
from linreg_tb.recording import record
from linreg_tb.results import Run
from linreg_tb.settings import CHOICES, Options
from linreg_tb.variants.keras_parts import keras, weights_of


class Callback(keras.callbacks.Callback):  # type: ignore[misc,name-defined]
    """Logs each update of a model that is one Dense(1) layer. The rate and the optimiser are read from it."""

    result: Run  # once `fit` has ended

    def __init__(
        self,
        X: Any,
        y: Any,
        *,
        logdir: str | Path = "logs",
        name: str = "my-model",
        **options: Unpack[Options],
    ) -> None:
        super().__init__()
        self._X, self._y = X, y
        self._options = {"logdir": logdir, "name": name, **options}
        self._open = ExitStack()

    def on_train_begin(self, logs: object = None) -> None:
        self._open.close()
        if not self.model.built:
            self.model(keras.ops.reshape(self._X[:1], (1, -1)))
        layer = _the_neuron(self.model)
        rows, optimizer = len(self._y), self.model.optimizer
        kind, momentum = (
            type(optimizer).__name__.lower(),
            getattr(optimizer, "momentum", 0) if type(optimizer).__name__ == "SGD" else 0,
        )
        read: dict[str, Any] = {
            "lr": float(str(optimizer.learning_rate.numpy())),  # 0.01, not float32's 0.00999999978
            "optimizer": "momentum" if momentum else kind if kind in CHOICES["optimizer"] else None,
            "momentum": momentum or None,
            "batch_size": math.ceil(rows / (self.params["steps"] or 1)),
            "intercept": layer.use_bias,
        }
        self._recorder = self._open.enter_context(
            record(self._X, self._y, start=weights_of(self.model), **read | self._options)
        )

    def on_train_batch_end(self, batch: int, logs: object = None) -> None:
        self._recorder.step(*weights_of(self.model))

    def on_train_end(self, logs: object = None) -> None:
        self._open.close()
        self.result = self._recorder.result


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
