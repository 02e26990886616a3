"""Choose the settings that the user left open, from the bowl's curvatures."""

import math
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from linreg_tb.core.dataset import Array
from linreg_tb.core.errors import InputError
from linreg_tb.core.limits import MAX_STEPS
from linreg_tb.core.schedules import mean_rate
from linreg_tb.core.settings import RESCALES_GRADIENT, USES_MOMENTUM, Settings
from linreg_tb.quadratic.moments import Moments
from linreg_tb.quadratic.table_bowl import TableBowl

# Plain descent needs about 20·κ steps for a condition number κ, and momentum about 20·√κ.
PLAIN_UP_TO = 30
STANDARD_UP_TO = 1_000
DECAY = 0.01  # a schedule ends at this share of the first rate
MOST_COMPILED_STEPS = 1_000_000
MOST_PYTHON_STEPS = 30_000


def tune(given: dict[str, Any], moments: Moments, X: Array) -> tuple[Settings, TableBowl]:
    """Whatever is in `given` is obeyed. `X` is the training rows."""
    settings, bowl = _with_scale(as_given(given, moments.rows), moments)
    per_epoch = settings.batches_per_epoch(moments.rows)

    free = per_epoch == 1 and not {"optimizer", "lr", "momentum"} & given.keys()
    if free and bowl.condition_number > PLAIN_UP_TO:
        settings = replace(settings, optimizer="momentum")
    if "momentum" not in given and settings.optimizer in USES_MOMENTUM:
        settings = replace(settings, momentum=_best_momentum(bowl) if free else 0.9)
    if "lr" not in given:
        settings = replace(settings, lr=rounded(_good_rate(settings, bowl, X)))
    return with_epochs(settings, moments.rows, _enough_steps(settings, bowl)), bowl


def as_given(given: Mapping[str, Any], rows: int) -> Settings:
    """Before anything is chosen from the data."""
    settings = Settings(**{"scale": "auto", **given}, stop_at_optimum="epochs" not in given)
    if settings.schedule != "constant" and "decay" not in given:
        settings = replace(settings, decay=DECAY)
    return replace(settings, batch_size=None) if (settings.batch_size or 0) >= rows else settings


def with_epochs(settings: Settings, rows: int, enough_steps: float) -> Settings:
    """Unless the user gave them. Either way, they are held to the limit."""
    per_epoch = settings.batches_per_epoch(rows)
    if settings.stop_at_optimum:
        most = MOST_COMPILED_STEPS if settings.variant == "xla" else MOST_PYTHON_STEPS
        settings = replace(settings, epochs=math.ceil(min(enough_steps, most) / per_epoch))
    if settings.epochs * per_epoch > MAX_STEPS:
        raise InputError(
            f"That is {settings.epochs * per_epoch:,} steps, and the limit is {MAX_STEPS:,}. "
            "Use fewer --epochs or a larger --batch-size."
        )
    return settings


def rounded(value: float, up: bool = False) -> float:
    """Two significant digits, so that a chosen number can be read out and typed in again."""
    unit = 10.0 ** (math.floor(math.log10(value)) - 1)
    return float(f"{(math.ceil(value / unit - 1e-9) if up else math.floor(value / unit + 1e-9)) * unit:.2g}")


def batch_share(settings: Settings, rows: int) -> float:
    """A batch's gradient as a share of the full one: a mean is the same size, a sum is smaller."""
    return 1 / settings.batches_per_epoch(rows) if settings.loss == "sse" else 1.0


def _with_scale(settings: Settings, moments: Moments) -> tuple[Settings, TableBowl]:
    if settings.scale != "auto":
        return settings, TableBowl(moments, settings)
    standard, bowl = _with_scale(replace(settings, scale="standard"), moments)
    if bowl.condition_number <= STANDARD_UP_TO:
        return standard, bowl
    return _with_scale(replace(settings, scale="whiten"), moments)


def _best_momentum(bowl: TableBowl) -> float:
    """Just enough to damp the flattest direction critically, at the rate that `_good_rate` will choose."""
    friction = 2 * math.sqrt(2 * bowl.flattest / bowl.steepest)
    return round(1 - rounded(max(friction / (1 + friction), 1e-9)), 12)


def _good_rate(settings: Settings, bowl: TableBowl, X: Array) -> float:
    if settings.optimizer in RESCALES_GRADIENT:
        return stride(settings, (bowl.moments.rms[-1] or 1.0) / math.sqrt(bowl.steepest / bowl.weight))
    # Well inside the limit. On a round bowl, slow enough to watch: 1/λ would land in a single step.
    rate = min(0.6 * largest_rate(settings, bowl.steepest), 0.3 / bowl.flattest)
    return for_batches(rate, settings, bowl, X)


def stride(settings: Settings, longest_way: float) -> float:
    """The rate for an optimiser that moves each parameter by about the rate, whatever the gradient's size."""
    gentle = 0.1 if settings.batch_size else 1.0
    return float(gentle * longest_way * {"adagrad": 2.0, "rmsprop": 0.01, "adam": 0.1}[settings.optimizer])


def largest_rate(settings: Settings, steepest: float) -> float:
    """The stability limit for full batches, where the curvature is at most `steepest`."""
    beta = settings.momentum
    return 2 * (1 + beta) / (1 + 2 * beta if settings.optimizer == "nesterov" else 1) / steepest


def for_batches(rate: float, settings: Settings, bowl: TableBowl, X: Array) -> float:
    """A full batch's rate, lowered for the batches that these settings take."""
    if settings.batch_size:
        lengths = [
            np.sum(bowl.scaling.apply(rows) ** 2, axis=1) for rows in np.array_split(X, 1 + X.size // 2**20)
        ]
        row_curvatures = 2 * bowl.gain * bowl.weight * (np.concatenate(lengths) + settings.intercept) + 1e-100
        stable = 0.5 / row_curvatures.max()
        quiet = 0.02 / row_curvatures.mean()  # noise then adds about 1% to the loss
        rate = min(rate / 2, (1 - settings.momentum) * settings.batch_size * min(stable, quiet))
    return rate / batch_share(settings, bowl.moments.rows)


def _enough_steps(settings: Settings, bowl: TableBowl) -> float:
    if settings.adaptive:
        return 10_000
    rate, beta = mean_rate(settings) * batch_share(settings, bowl.moments.rows), settings.momentum
    # Each step shrinks the offset along an eigenvector by the larger root of z² − (1 + β − lr·λ)·z + β.
    halves = (1 + beta - min(rate, 1e100) * np.array([bowl.steepest, bowl.flattest])) / 2
    with np.errstate(all="ignore"):
        slowest = np.max(np.abs(np.abs(halves) + np.sqrt(halves**2 - beta + 0j)))
    pace = abs(math.log(max(slowest, 1e-3))) or 1e-100
    # A factor of e⁴⁵ is more than float64 can tell. Mini-batches meet their noise long before.
    return max(20, (15 if settings.batch_size else 45) / pace)
