"""See gradient descent and computation graphs in TensorBoard."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from linreg_tb.api import fit, run, write_graph
    from linreg_tb.errors import InputError
    from linreg_tb.keras_callback import Callback
    from linreg_tb.launcher import board
    from linreg_tb.recording import record
    from linreg_tb.results import Run, load
    from linreg_tb.sweeps import sweep

__version__ = "0.1.0"
__all__ = ["Callback", "InputError", "Run", "board", "fit", "load", "record", "run", "sweep", "write_graph"]

# Each name is imported when it is first used, so that importing the package costs nothing.
_HOMES = {
    "Callback": "keras_callback",
    "InputError": "errors",
    "Run": "results",
    "board": "launcher",
    "fit": "api",
    "load": "results",
    "record": "recording",
    "run": "api",
    "sweep": "sweeps",
    "write_graph": "api",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
