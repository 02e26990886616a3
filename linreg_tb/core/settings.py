"""How to train: the options that a user may give, and the full settings that a run uses."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from numbers import Real
from typing import Any, TypedDict

from linreg_tb.core.errors import InputError, unknown
from linreg_tb.core.limits import MAX_STEPS

CLASSICS = ("keras", "module", "v1-batch", "v1-online")
CHOICES = {
    "variant": (*CLASSICS, "xla"),
    "optimizer": ("sgd", "momentum", "adagrad", "rmsprop", "adam"),
    "loss": ("mse", "sse"),
    "scale": ("auto", "none", "standard", "whiten"),
    "start": ("zeros", "uniform", "normal", "glorot"),
}
USES_MOMENTUM = ("momentum", "adam")

# Each number's type, its test, and the words for what passes.
_NUMBERS: dict[str, tuple[type, Callable[[Any], bool], str]] = {
    "lr": (float, lambda value: 0 < value < math.inf, "a number above 0"),
    "l2": (float, lambda value: 0 <= value < math.inf, "a number, 0 or more"),
    "momentum": (float, lambda value: 0 <= value < 1, "at least 0 and below 1"),
    "test_fraction": (float, lambda value: 0 <= value < 1, "at least 0 and below 1"),
    "epochs": (int, lambda value: 1 <= value <= MAX_STEPS, f"a whole number from 1 to {MAX_STEPS:,}"),
    "batch_size": (int, lambda value: value >= 1, "a whole number, 1 or more"),
    "seed": (int, lambda value: 0 <= value < 2**53, "a whole number, 0 or more"),
}


class LoopOptions(TypedDict, total=False):
    """These describe any descent, a user's own loop included."""

    lr: float | None
    batch_size: int | None
    optimizer: str | None
    momentum: float | None
    loss: str | None
    l2: float | None
    intercept: bool | None


class Options(LoopOptions, total=False):
    """What is left out, or None, comes from the tutorial or is chosen from the data."""

    epochs: int | None
    scale: str | None
    seed: int | None
    test_fraction: float | None
    start: str | None
    shuffle: bool | None


class TableOptions(TypedDict, total=False):
    target: str | None
    features: str | Sequence[str]
    drop: str | Sequence[str]
    where: str | Sequence[str] | Mapping[str, object]
    log: str | Sequence[str]
    poly: int
    na: str | Sequence[str]
    sheet: str | None
    skip_rows: int
    encoding: str | None
    day_first: bool | None


class FitOptions(Options, TableOptions):
    pass


@dataclass(frozen=True)
class Settings:
    variant: str = "xla"
    lr: float = 0.01
    epochs: int = 100
    batch_size: int | None = None  # None: all the rows
    optimizer: str = "sgd"
    momentum: float = 0.0  # for adam, its β₁
    loss: str = "mse"
    l2: float = 0.0
    scale: str = "none"
    seed: int = 0
    test_fraction: float = 0.0
    intercept: bool = True
    start: str = "zeros"
    shuffle: bool = True
    stop_at_optimum: bool = False  # when nobody asked for a number of epochs
    gain: float = 1.0  # a user's own loop may descend a multiple of the loss: ½ of it, or n times it

    @property
    def adaptive(self) -> bool:
        """Whether the optimiser rescales the gradient, which leaves it with no fixed limit on the rate."""
        return self.optimizer not in ("sgd", "momentum")

    @property
    def own_loop(self) -> bool:
        """Whether the user's own code trains, and the kit only watches."""
        return self.variant not in CHOICES["variant"]

    def batches_per_epoch(self, rows: int) -> int:
        return math.ceil(rows / (self.batch_size or rows))


def flag(option: str) -> str:
    return "--" + option.replace("_", "-")


def separated(options: Mapping[str, Any]) -> tuple[dict[str, Any], dict[str, Any]]:
    """The options for the table, and the rest."""
    table = {option: value for option, value in options.items() if option in TableOptions.__annotations__}
    return table, {option: value for option, value in options.items() if option not in table}


def checked(options: Mapping[str, Any]) -> dict[str, Any]:
    """The options that are really given, as plain Python values, or the error that names a bad one."""
    given = {}
    for option, value in options.items():
        if option != "variant" and option not in Options.__annotations__:
            raise unknown("option", option, FitOptions.__annotations__.keys() - {option})
        if value is None:
            continue
        if option in CHOICES and value not in CHOICES[option]:
            raise unknown(option, str(value), CHOICES[option])
        if option in _NUMBERS:
            kind, passes, wanted = _NUMBERS[option]
            if not (isinstance(value, Real) and passes(value) and (kind is float or value % 1 == 0)):
                raise InputError(f"{flag(option)} must be {wanted}, not {value!r}.")
            value = kind(value)
        if option in ("intercept", "shuffle"):
            if value not in (True, False):
                raise InputError(f"{option} must be True or False, not {value!r}.")
            value = bool(value)
        given[option] = value
    if given.get("momentum") and given.setdefault("optimizer", "momentum") not in USES_MOMENTUM:
        raise InputError(f"--momentum goes with --optimizer momentum or adam, not {given['optimizer']}.")
    return given
