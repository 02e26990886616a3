"""A training whose graph cannot be replayed. All that is known of it is what the script itself computed."""

import math
from typing import Any

import numpy as np

from linreg_tb.core.dataset import Array
from linreg_tb.core.landscape import Landscape, Layout, at_each
from linreg_tb.core.settings import Settings
from linreg_tb.core.training import Training, small_values


class ReportedLosses(Landscape):
    """The loss of each step's own batch, at the points that the descent passed. NaN anywhere else."""

    cost = math.inf

    def __init__(self, layout: Layout, losses: dict[int, float]) -> None:
        self.layout, self._losses = layout, losses

    def loss(self, theta: Array) -> Array:
        return at_each(lambda each: self._losses.get(place_of(each), np.nan), theta)

    def gradient(self, theta: Array) -> Array:
        return np.full_like(theta, np.nan)

    def predict(self, theta: Array, X: Array) -> Array:
        return np.full(len(X), np.nan)


class Unreplayed(Training):
    train = test = None

    def __init__(self, losses: ReportedLosses, name: str, settings: Settings) -> None:
        self._losses, self.name, self.settings = losses, name, settings
        self.notes: list[str] = []

    @property
    def landscape(self) -> Landscape:
        return self._losses

    def results(self, theta: Array, verdict: str) -> dict[str, Any]:
        parameters = small_values(self._losses.layout.split(theta))
        return dict(data=self.name, parameters=parameters, notes=list(self.notes))

    def distributions(self, theta: Array) -> dict[str, Array]:
        return {"weights": theta}


def place_of(theta: Array) -> int:
    return hash(theta[:: 1 + len(theta) // 1_000].tobytes())
