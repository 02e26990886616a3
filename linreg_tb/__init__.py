"""See gradient descent and computation graphs in TensorBoard."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from linreg_tb.core.errors import InputError
    from linreg_tb.train.api import fit, run, write_graph
    from linreg_tb.train.sweeps import sweep
    from linreg_tb.views.launcher import board
    from linreg_tb.views.results import Run, load
    from linreg_tb.watching.api import watch
    from linreg_tb.watching.callback import Callback
    from linreg_tb.watching.record import record

__version__ = "0.2.0"
__all__ = [
    "Callback",
    "InputError",
    "Run",
    "board",
    "fit",
    "load",
    "record",
    "run",
    "sweep",
    "watch",
    "write_graph",
]

# Each name is imported when it is first used, so that importing the package costs nothing.
_HOMES = {
    "Callback": "watching.callback",
    "InputError": "core.errors",
    "Run": "views.results",
    "board": "views.launcher",
    "fit": "train.api",
    "load": "views.results",
    "record": "watching.record",
    "run": "train.api",
    "sweep": "train.sweeps",
    "watch": "watching.api",
    "write_graph": "train.api",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
