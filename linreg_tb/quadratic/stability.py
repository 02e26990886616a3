"""The stability limit for mini-batches. No formula gives it, so an error is followed through them.

A batch whose loss is ‖design·θ − target‖² multiplies the error by I − 2·rate·designᵀ·design.
"""

import math
from collections.abc import Iterable
from functools import cached_property

import numpy as np

from linreg_tb.core.dataset import Array

STEPS = 1_500
FEWEST_STEPS = 40
WORK = 2_000_000  # cells of all the batches together
GROWTH = math.log(1_000)  # an error that grows so much over any stretch of the steps is unstable
RATES = 24  # followed at once
STRIDE = 4  # steps between two measurements of the error


class MiniBatches:
    def __init__(self, designs: Iterable[Array]) -> None:
        """Each batch's design, in order. They are read only when needed, and may be endless."""
        self._designs = designs

    def limit(self, momentum: float, full_limit: float) -> float:
        """`full_limit` is that of a batch of average steepness, which no real batches can beat."""
        low, high = full_limit * 1e-4, full_limit
        for _ in range(2):
            rates = np.geomspace(low, high, RATES)
            sizes = self._error_sizes(rates, momentum)
            rise = (sizes - np.minimum.accumulate(sizes)).max(axis=0)
            unstable = ~(rise < GROWTH * math.sqrt(len(self.followed) / STEPS))
            if not unstable.any():
                return high
            first = int(unstable.argmax())
            low, high = rates[first - 1] if first else low * 1e-4, rates[first]
        return float(low)

    def run_away(self, rate: float, momentum: float) -> bool:
        """Just over the limit, an error leaps and comes back. This is whether it grows for good."""
        sizes = self._error_sizes(np.array([rate]), momentum)[:, 0]
        return not sizes[-1] < max(GROWTH, sizes[len(sizes) // 2])

    @cached_property
    def followed(self) -> list[Array]:
        designs, work = [], 0
        for design in self._designs:
            designs.append(design)
            work += design.size
            if len(designs) == STEPS or (work > WORK and len(designs) >= FEWEST_STEPS):
                break
        return designs

    @np.errstate(all="ignore")
    def _error_sizes(self, rates: Array, momentum: float) -> Array:
        """The log of the error's length, (measurements, rates), from an error of length 1."""
        start = np.random.default_rng(0).normal(size=self.followed[0].shape[1])
        error = np.outer(start / np.linalg.norm(start), np.ones(len(rates)))
        move, lengths, pull = np.zeros_like(error), [np.ones(len(rates))], 2 * rates
        for step, design in enumerate(self.followed):
            move = momentum * move - pull * (design.T @ (design @ error))
            error += move
            if step % STRIDE == 0:
                lengths.append(np.linalg.norm(error, axis=0) + 1e-150)
                error, move = error / lengths[-1], move / lengths[-1]
        return np.cumsum(np.log(lengths), axis=0)
