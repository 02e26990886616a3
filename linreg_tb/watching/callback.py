"""`watch`, as a Keras callback."""

import sys
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import keras
import numpy as np

from linreg_tb.core.errors import InputError
from linreg_tb.views.results import Run
from linreg_tb.watching.api import new_watcher
from linreg_tb.watching.script import Script


class Callback(keras.callbacks.Callback):  # type: ignore[misc]
    """Follows each `fit` that it is passed to. `X`, if given, names the features as `linreg_tb.fit` would."""

    def __init__(
        self, X: Any = None, y: Any = None, *, logdir: str | Path = "logs", name: str = "my-model"
    ) -> None:
        super().__init__()
        self._features = _feature_names(X)
        self._watcher = new_watcher(Script(sys._getframe(1).f_code.co_filename), logdir, name)
        self._open = ExitStack()

    @property
    def result(self) -> Run:
        """The run, once `fit` has ended."""
        self._open.close()  # Keras tells no callback when `fit` raises, so that run is closed only now
        if not (runs := self._watcher.runs):
            raise InputError("There is no run yet. Pass this callback to model.fit.")
        return runs[0]

    def on_train_begin(self, logs: object = None) -> None:
        self._open.close()
        last = self._watcher
        self._watcher = watcher = new_watcher(last.script, last.logdir, last.stem)
        watcher.variant, watcher.features, watcher.only = "own-loop", self._features, self.model
        self._open.enter_context(watcher.start())
        self._open.enter_context(watcher.keras.training(self.model))
        watcher.unfinished = True

    def on_train_end(self, logs: object = None) -> None:
        self._watcher.unfinished = False
        self._open.close()


def _feature_names(X: Any) -> list[str]:
    if X is None:
        return []
    if hasattr(X, "columns"):
        return [str(name) for name in X.columns]
    count = int(np.prod(np.shape(X)[1:]))
    return ["x"] if count == 1 else [f"x{number}" for number in range(1, count + 1)]
