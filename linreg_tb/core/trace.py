"""The path of a descent, and which of its steps are kept."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from linreg_tb.core.dataset import Array

Steps = NDArray[np.int64]
MOST_POINTS = 1_000  # TensorBoard drops points at random beyond this, the first among them
EARLY_STEPS = 300
FRAMES = 100


@dataclass(frozen=True, eq=False)
class Trace:
    steps: Steps  # the number of updates so far, rising
    seen: Array  # (steps, features + 1): the parameters (w…, b) for the scaled features
    loss: Array  # over all training rows

    def __len__(self) -> int:
        return len(self.steps)

    def spread(self, count: int) -> NDArray[np.intp]:
        """Positions of up to `count` points: all of the first few, then further and further apart."""
        if len(self) <= count:
            return np.arange(len(self))
        early = count // 3
        # A step whose successor is kept can show its update.
        whole = np.flatnonzero(np.diff(self.steps) == 1)
        wanted = np.geomspace(self.steps[early], self.steps[-1], count - early)[:-1]
        later = whole[np.searchsorted(self.steps[whole], wanted, side="right") - 1]
        return np.unique([*range(early), *later, len(self) - 1])


def kept_steps(total: int) -> Steps:
    """Every early step, then pairs of neighbours at ever wider gaps, and the last."""
    if total < MOST_POINTS:
        return np.arange(total + 1)
    later = np.geomspace(EARLY_STEPS, total, (MOST_POINTS - EARLY_STEPS - 2) // 2).round().astype(np.int64)
    return np.unique(np.concatenate([np.arange(EARLY_STEPS), later - 1, later]))
