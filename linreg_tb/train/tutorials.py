"""The variants by name, each with the data and settings of its tutorial."""

from collections.abc import Callable
from dataclasses import dataclass
from importlib import import_module
from typing import Any

from linreg_tb.train.task import Observer, Task


@dataclass(frozen=True)
class Tutorial:
    module: str
    data: str
    settings: dict[str, Any]

    @property
    def train(self) -> Callable[[Task, Observer], None]:
        """Imported only now, since that imports TensorFlow."""
        return import_module(f"linreg_tb.train.{self.module}").train


TUTORIALS = {
    "keras": Tutorial("keras_dense", "line", dict(lr=0.01, epochs=500, scale="none", start="glorot")),
    "module": Tutorial(
        "core_module",
        "plane",
        dict(lr=0.01, epochs=100, batch_size=32, scale="none", start="uniform", test_fraction=1 / 6, seed=22),
    ),
    "v1-batch": Tutorial(
        "v1_session", "noisy-line", dict(lr=1e-4, epochs=500, loss="sse", scale="none", start="normal")
    ),
    "v1-online": Tutorial(
        "v1_session", "gapminder", dict(lr=3e-4, epochs=100, batch_size=1, shuffle=False, scale="standard")
    ),
    "xla": Tutorial("xla_loop", "gapminder", {}),
}


def tutorial_options(given: dict[str, Any]) -> dict[str, Any]:
    return TUTORIALS[given["variant"]].settings | given
