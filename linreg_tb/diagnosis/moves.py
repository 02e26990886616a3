"""Read off a path the update rule that made it."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from linreg_tb.core.dataset import Array
from linreg_tb.core.trace import Trace

EXACT = 1e-3  # a misfit that float32's rounding can explain
ROUGH = 0.7  # and one that mini-batches can
MOVES = 30

Gradient = Callable[[Array], Array]  # of many θ, one a row


@dataclass(frozen=True)
class Rule:
    """move = momentum·(previous move) − rate·gradient"""

    rate: float = np.nan
    momentum: float = 0.0
    misfit: float = np.inf  # relative


class Moves:
    """Some moves of a path of consecutive steps: the first, or a few from all over it."""

    def __init__(self, path: Array, early: bool = True) -> None:
        path = path[: int(np.cumprod((np.abs(path) < 1e30).all(axis=1)).sum())]
        moves = np.diff(path, axis=0)
        lengths = np.linalg.norm(moves, axis=1)
        clear = lengths > 1e-3 * np.linalg.norm(path[:-1], axis=1)  # above any rounding
        clear[:2] = lengths[:2] > 0
        at = np.flatnonzero(clear)
        if early or len(at) <= MOVES:
            at = at[:MOVES]
        else:
            at = at[np.unique(np.geomspace(1, len(at), MOVES).astype(int)) - 1]
        self._places, self._first, self._lengths = path[at], at == 0, lengths[at, None]
        self._moves, self._earlier = moves[at] / self._lengths, moves[at - 1] / self._lengths
        self._moving = moves.any(axis=0)

    def rule(self, gradient: Gradient, momentum: bool = True) -> Rule:
        if not len(self._places):
            return Rule()
        downhill, later = -gradient(self._places) * self._moving / self._lengths, ~self._first
        plain = _least_misfit(self._moves, downhill)
        if not momentum or plain.misfit < EXACT or later.sum() < 2:
            return plain
        moves, pull = self._moves[later], downhill[later]
        heavy = _least_misfit(moves, pull, self._earlier[later])
        # Any path that slows down steadily looks like momentum alone, so the gradient must do its share.
        driven = heavy.rate * np.linalg.norm(pull) > 0.3 * (1 - heavy.momentum) * np.linalg.norm(moves)
        return heavy if heavy.misfit < EXACT and 0 <= heavy.momentum < 1 and driven else plain


def first_steps(trace: Trace) -> Array:
    """The path, as far as every step of it was kept."""
    consecutive = np.count_nonzero(trace.steps - trace.steps[0] == np.arange(len(trace)))
    return trace.parameters[:consecutive]


def _least_misfit(moves: Array, *causes: Array) -> Rule:
    columns = np.column_stack([cause.ravel() for cause in causes])
    sizes = np.linalg.norm(columns, axis=0)
    if not (np.isfinite(sizes) & (sizes > 0)).all():
        return Rule()
    factors = np.linalg.lstsq(columns / sizes, moves.ravel())[0] / sizes
    misfit = np.linalg.norm(columns @ factors - moves.ravel()) / np.linalg.norm(moves)
    return Rule(float(factors[0]), float(factors[1:].sum()), float(misfit))
