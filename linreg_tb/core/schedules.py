"""How the rate falls in the course of a run."""

from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike

from linreg_tb.core.dataset import Array
from linreg_tb.core.settings import Settings

# Each takes the share of the run that is done, and gives a share of the first rate: from 1 down to `last`.
_SCHEDULES: dict[str, Callable[[Array, float], Array]] = {
    "constant": lambda done, last: np.ones_like(done),
    "step": lambda done, last: last ** (np.floor(3 * done).clip(max=2) / 2),
    "linear": lambda done, last: last + (1 - last) * (1 - done),
    "exponential": lambda done, last: last**done,
    "cosine": lambda done, last: last + (1 - last) * (1 + np.cos(np.pi * done)) / 2,
    "inverse": lambda done, last: 1 / (1 + (1 / last - 1) * done),
}


def rates_at(settings: Settings, done: ArrayLike) -> Array:
    return settings.lr * _SCHEDULES[settings.schedule](np.asarray(done, float), settings.decay)


def mean_rate(settings: Settings) -> float:
    return float(rates_at(settings, np.linspace(0, 1, 1_000)).mean())
