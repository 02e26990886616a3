"""The path of a descent, and which of its steps are kept."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from linreg_tb.core.dataset import Array

Steps = NDArray[np.int64]
MOST_POINTS = 1_000  # TensorBoard drops points at random beyond this, the first among them
FRAMES = 100


@dataclass(frozen=True, eq=False)
class Step:
    """Where a training stands after `number` updates, and what it makes the next one from."""

    number: int
    parameters: Mapping[str, Any]
    loss: float = math.nan  # of the batch, as the loop itself had it
    rate: float = math.nan
    batch: Mapping[Any, Any] = field(default_factory=dict)  # by the graph's inputs
    state: Mapping[Any, Any] = field(default_factory=dict)  # the other variables, such as the optimiser's


@dataclass(frozen=True, eq=False)
class Trace:
    steps: Steps  # the number of updates so far, rising
    parameters: Array  # (steps, parameters), as descent saw them: after any scaling
    loss: Array  # over all training rows

    def __len__(self) -> int:
        return len(self.steps)

    def __getitem__(self, positions: Any) -> Self:
        return type(self)(*(getattr(self, each.name)[positions] for each in fields(self)))

    @property
    def ceiling(self) -> float:
        """Ten times the first loss. Charts stop there, as a curve that goes higher flattens all else."""
        return float(self.loss[0] + 9 * abs(self.loss[0]))

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        if len(parts) == 1:
            return parts[0]
        return cls(*(np.concatenate([getattr(part, each.name) for part in parts]) for each in fields(cls)))

    def during(self, start: float, end: float = math.inf) -> NDArray[np.bool_]:
        """Which points lie in this part of the run. `during(0.75)` is its last quarter."""
        last = self.steps[-1]
        return (self.steps >= start * last) & (self.steps < end * max(last, 1))

    def has_next_step(self, position: int) -> bool:
        """Whether the point after this one is just one update later."""
        return position + 1 < len(self) and bool(self.steps[position + 1] == self.steps[position] + 1)

    def spread(self, count: int) -> NDArray[np.intp]:
        """Positions of up to `count` points: all of the first few, then further and further apart."""
        if len(self) <= count:
            return np.arange(len(self))
        early = count // 3
        # A step whose successor is kept can show its update.
        whole = np.union1d([0], np.flatnonzero(np.diff(self.steps) == 1))
        wanted = np.geomspace(max(self.steps[early], 1), self.steps[-1], count - early)[:-1]
        later = whole[np.searchsorted(self.steps[whole], wanted, side="right") - 1]
        return np.unique([*range(early), *later, len(self) - 1])


def kept_steps(total: int, most: int = MOST_POINTS) -> Steps:
    """Every early step, then pairs of neighbours at ever wider gaps, and the last."""
    if total < most:
        return np.arange(total + 1)
    early = max(2, most * 3 // 10)
    later = np.geomspace(early, total, (most - early - 2) // 2).round().astype(np.int64)
    return np.unique(np.concatenate([np.arange(early), later - 1, later]))
