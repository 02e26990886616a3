"""How to train: the options that a user may give, and the full settings that a run uses."""

import math
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from numbers import Real
from typing import Any, TypedDict

from linreg_tb.core.errors import InputError, unknown
from linreg_tb.core.limits import MAX_LAYERS, MAX_STEPS, MAX_UNITS

CLASSICS = ("keras", "module", "v1-batch", "v1-online")
CHOICES = {
    "variant": (*CLASSICS, "xla"),
    "optimizer": ("sgd", "momentum", "nesterov", "adagrad", "rmsprop", "adam"),
    "loss": ("mse", "sse", "mae", "huber", "logistic"),
    "activation": ("tanh", "relu", "sigmoid", "linear"),
    "schedule": ("constant", "step", "linear", "exponential", "cosine", "inverse"),
    "scale": ("auto", "none", "standard", "whiten"),
    "start": ("zeros", "uniform", "normal", "glorot", "spread"),
}
USES_MOMENTUM = ("momentum", "nesterov", "adam")
RESCALES_GRADIENT = ("adagrad", "rmsprop", "adam")
SQUARED = ("mse", "sse")
LOSS_NAMES = {"mse": "MSE", "sse": "SSE", "mae": "MAE", "huber": "Huber", "logistic": "log loss"}

# Each number's type, its test, and the words for what passes.
_NUMBERS: dict[str, tuple[type, Callable[[Any], bool], str]] = {
    "lr": (float, lambda value: 0 < value < math.inf, "a number above 0"),
    "delta": (float, lambda value: 0 < value < math.inf, "a number above 0"),
    "decay": (float, lambda value: 0 < value <= 1, "above 0 and at most 1"),
    "l1": (float, lambda value: 0 <= value < math.inf, "a number, 0 or more"),
    "l2": (float, lambda value: 0 <= value < math.inf, "a number, 0 or more"),
    "momentum": (float, lambda value: 0 <= value < 1, "at least 0 and below 1"),
    "test_fraction": (float, lambda value: 0 <= value < 1, "at least 0 and below 1"),
    "epochs": (int, lambda value: 1 <= value <= MAX_STEPS, f"a whole number from 1 to {MAX_STEPS:,}"),
    "batch_size": (int, lambda value: value >= 1, "a whole number, 1 or more"),
    "patience": (int, lambda value: value >= 1, "a whole number, 1 or more"),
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
    delta: float | None
    l1: float | None
    hidden: int | str | Sequence[int] | None
    activation: str | None
    schedule: str | None
    decay: float | None
    patience: int | None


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
    delta: float | None = None  # Huber's, in the target's units
    l1: float = 0.0
    l2: float = 0.0
    hidden: tuple[int, ...] = ()  # the units in each hidden layer
    activation: str = "linear"
    schedule: str = "constant"
    decay: float = 1.0  # the last rate, as a share of the first
    patience: int | None = None  # epochs
    scale: str = "none"
    seed: int = 0
    test_fraction: float = 0.0
    intercept: bool = True
    start: str = "zeros"
    shuffle: bool = True
    stop_at_optimum: bool = False  # when nobody asked for a number of epochs
    gain: float = 1.0  # a user's own loop may descend a multiple of the loss: ½ of it, or n times it

    def __post_init__(self) -> None:
        object.__setattr__(self, "hidden", tuple(self.hidden))  # JSON gives a list

    @property
    def network(self) -> str:
        return layers_text(self.hidden)

    @property
    def penalised(self) -> bool:
        return bool(self.l1 or self.l2)

    @property
    def loss_name(self) -> str:
        return LOSS_NAMES.get(self.loss, "") + (" + penalty" if self.penalised else "")

    @property
    def adaptive(self) -> bool:
        """Whether the update is other than plain descent or momentum, for which alone theory forecasts."""
        return self.optimizer not in ("sgd", "momentum")

    @property
    def own_loop(self) -> bool:
        """Whether the user's own code trains, and the kit only watches."""
        return self.variant not in CHOICES["variant"]

    def batches_per_epoch(self, rows: int) -> int:
        return math.ceil(rows / (self.batch_size or rows))


def flag(option: str) -> str:
    return "--" + option.replace("_", "-")


def layers_text(hidden: Sequence[int]) -> str:
    """As `--hidden` takes it in any command: 16x16, or 0 for no hidden layer."""
    return "x".join(map(str, hidden)) or "0"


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
        if option == "hidden":
            value = _layers(value)
        if option in ("intercept", "shuffle"):
            if value not in (True, False):
                raise InputError(f"{option} must be True or False, not {value!r}.")
            value = bool(value)
        given[option] = value
    if given.get("momentum"):
        given.setdefault("optimizer", "momentum")
    if "delta" in given:
        given.setdefault("loss", "huber")
    if "decay" in given:
        given.setdefault("schedule", "exponential")
    for option in idle(given):
        raise InputError(f"{flag(option)} goes with {_GOES_WITH[option][1]}.")
    _refuse_untrainable(given)
    return given


# The options that do something only beside another: the test for that, and its words.
_GOES_WITH: dict[str, tuple[Callable[[Mapping[str, Any]], bool], str]] = {
    "momentum": (
        lambda given: given.get("optimizer") in (None, *USES_MOMENTUM),
        "--optimizer momentum, nesterov or adam",
    ),
    "delta": (lambda given: given.get("loss") in (None, "huber"), "--loss huber"),
    "activation": (lambda given: bool(_layers(given.get("hidden") or 0)), "--hidden, such as --hidden 16"),
    "decay": (lambda given: given.get("schedule") != "constant", "a --schedule other than constant"),
}


def idle(given: Mapping[str, Any]) -> list[str]:
    """The options that are given, and would do nothing beside the others."""
    return [option for option, (acts, _) in _GOES_WITH.items() if given.get(option) and not acts(given)]


def _refuse_untrainable(given: Mapping[str, Any]) -> None:
    if given.get("hidden") and given.get("intercept") is False:
        raise InputError("--no-intercept is for a line. A network's hidden units need their biases.")
    if not given.get("l1"):
        return
    if given.get("hidden"):
        raise InputError("--l1 picks the features of a line. To keep a network's weights small, use --l2.")
    if given.get("loss") == "mae":
        raise InputError(
            "With --loss mae, descent never rests enough for --l1's exact zeros. Use --loss huber."
        )
    if given.get("scale") == "whiten":
        raise InputError(
            "--l1 shrinks each feature's weight, and whitening mixes them. Use --scale standard."
        )
    if given.get("optimizer") in RESCALES_GRADIENT:
        raise InputError(f"--l1 goes with --optimizer sgd, momentum or nesterov, not {given['optimizer']}.")
    if given.get("variant", "xla") not in ("xla", "module"):
        raise InputError(
            f"--l1 needs an update of its own, which the {given['variant']} variant leaves to its library. "
            "Use the variant xla or module."
        )


def _layers(value: Any) -> tuple[int, ...]:
    """From 16, (16, 16), "16,16" or "16x16". With 0 there is no hidden layer."""
    parts = re.split("[,x×]", value) if isinstance(value, str) else value
    parts = [str(part).strip() for part in (parts if isinstance(parts, Iterable) else [parts])]
    if parts == ["0"]:
        return ()
    if not all(re.fullmatch("[1-9][0-9]{0,20}", part) for part in parts):
        raise InputError(f"--hidden takes the units in each layer, such as 16 or 16,16, not {value!r}.")
    if len(parts) > MAX_LAYERS or any(int(part) > MAX_UNITS for part in parts):
        raise InputError(
            f"--hidden takes up to {MAX_LAYERS} layers of up to {MAX_UNITS} units. "
            "Train a larger network in a script, under linreg-tb watch."
        )
    return tuple(map(int, parts))
