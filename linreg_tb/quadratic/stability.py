"""The stability limit for mini-batches. No formula gives it, so an error is followed through them.

A batch whose loss is ‖design·θ − target‖² multiplies the error by I − 2·rate·designᵀ·design.
"""

import math
from collections.abc import Callable, Iterable

import numpy as np

from linreg_tb.core.dataset import Array

STEPS = 1_500
FEWEST_STEPS = 40
WORK = 4_000_000  # cells of all the batches together
GROWTH = math.log(1_000)  # an error that grows so much over any stretch of the steps is unstable
RATES = 24  # followed at once

Designs = Callable[[], Iterable[Array]]


def batch_limit(batches: Designs, momentum: float, full_limit: float) -> float:
    """`full_limit` is that of a batch of average steepness, which no real batches can beat."""
    low, high = full_limit * 1e-4, full_limit
    for _ in range(2):
        rates = np.geomspace(low, high, RATES)
        sizes = _error_sizes(batches, momentum, rates)
        rise = (sizes - np.minimum.accumulate(sizes)).max(axis=0)
        unstable = ~(rise < GROWTH * math.sqrt(len(sizes) / STEPS))
        if not unstable.any():
            return high
        first = int(unstable.argmax())
        low, high = rates[first - 1] if first else low * 1e-4, rates[first]
    return float(low)


def runs_away(batches: Designs, momentum: float, rate: float) -> bool:
    """Just over the limit, an error leaps and comes back. This is whether it grows for good."""
    sizes = _error_sizes(batches, momentum, np.array([rate]))[:, 0]
    return not sizes[-1] < max(GROWTH, sizes[len(sizes) // 2])


@np.errstate(all="ignore")
def _error_sizes(batches: Designs, momentum: float, rates: Array) -> Array:
    """The log of the error's length, (steps, rates), from an error of length 1."""
    lengths, work = [np.ones(len(rates))], 0
    for design in batches():
        if not work:
            start = np.random.default_rng(0).normal(size=design.shape[1])
            error = np.outer(start / np.linalg.norm(start), np.ones(len(rates)))
            move = np.zeros_like(error)
        move = momentum * move - 2 * rates * (design.T @ (design @ error))
        error = error + move
        length = np.sqrt((error * error).sum(axis=0)) + 1e-150
        error, move = error / length, move / length
        lengths.append(length)
        work += design.size
        if len(lengths) > STEPS or (work > WORK and len(lengths) > FEWEST_STEPS):
            break
    return np.cumsum(np.log(lengths), axis=0)
