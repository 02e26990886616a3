"""`watch`, as a Keras callback."""

import sys
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import Any

import keras
import numpy as np

from linreg_tb.core.errors import InputError
from linreg_tb.views.results import Run
from linreg_tb.watching.api import new_watcher
from linreg_tb.watching.context import Context
from linreg_tb.watching.script import Script


class Callback(keras.callbacks.Callback):  # type: ignore[misc]
    """Follows each `fit` that it is passed to. `X`, if given, names the features as `linreg_tb.fit` would."""

    def __init__(
        self, X: Any = None, y: Any = None, *, logdir: str | Path = "logs", name: str = "my-model"
    ) -> None:
        super().__init__()
        context = Context.of(Script(sys._getframe(1).f_code.co_filename), logdir, name)
        self._watcher = new_watcher(replace(context, variant="own-loop", features=_feature_names(X)))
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
        self._watcher = new_watcher(replace(self._watcher.context, only=self.model))
        self._open.enter_context(self._watcher.start())
        self._open.enter_context(self._watcher.keras.in_sight(self.model))
        self._watcher.unfinished = True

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
