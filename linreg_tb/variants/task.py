"""What a variant is given, and whom it reports to."""

from dataclasses import dataclass, field
from typing import Any, Protocol

from linreg_tb.dataset import Array
from linreg_tb.settings import Settings
from linreg_tb.variants.batches import Batches


@dataclass(frozen=True)
class Objective:
    """The loss of one batch: `weight`·(mean or sum of r²) + `l2`·‖`to_units`·w‖²."""

    summed: bool = False
    weight: float = 1.0  # how many real rows each stand-in row counts for in a sum
    l2: float = 0.0
    to_units: tuple[tuple[float, ...], ...] = field(default=(), repr=False)  # scaled weights → the data's


@dataclass(frozen=True, eq=False)
class Task:
    X: Array  # (rows, features), already scaled
    y: Array  # (rows,)
    start_w: Array  # (features,)
    start_b: float
    batches: Batches
    objective: Objective
    settings: Settings


class Observer(Protocol):
    def graph(self, traced: Any, summary: str = "") -> None:
        """Take the graph of one training step, before the first step runs."""

    def step(self, w: Array, b: float) -> bool:
        """Take the parameters after one update. False means stop."""

    def steps(self, path: Array) -> bool:
        """Take the parameters (w…, b) after each of many updates. False means stop."""
