"""Read off a path the update rule that made it."""

from dataclasses import dataclass

import numpy as np

from linreg_tb.core.dataset import Array
from linreg_tb.core.trace import Trace

EXACT = 1e-3  # a misfit that float32's rounding can explain
ROUGH = 0.7  # and one that mini-batches can
MOVES = 30


@dataclass(frozen=True)
class Rule:
    """move = momentum·(previous move) − rate·gradient"""

    rate: float = np.nan
    momentum: float = 0.0
    misfit: float = np.inf  # relative


def fitted_rule(trace: Trace, gradients: Array, momentum: bool = True) -> Rule:
    unbroken = (trace.steps - trace.steps[0] == np.arange(len(trace))) & np.isfinite(trace.loss)
    moves = np.diff(trace.parameters[: min(int(unbroken.sum()), MOVES)], axis=0)
    lengths = np.linalg.norm(moves, axis=1, keepdims=True)
    clear = lengths[:, 0] > 1e-3 * np.linalg.norm(
        trace.parameters[: len(moves)], axis=1
    )  # above any rounding
    clear[:2] = lengths[:2, 0] > 0
    if not clear.any():
        return Rule()
    downhill = -gradients[: len(moves)]
    plain = _least_misfit((moves / lengths)[clear], (downhill / lengths)[clear])
    if not momentum or plain.misfit < EXACT or clear[1:].sum() < 2:
        return plain
    later, pull, earlier = ((each / lengths[1:])[clear[1:]] for each in (moves[1:], downhill[1:], moves[:-1]))
    heavy = _least_misfit(later, pull, earlier)
    # Any path that slows down steadily looks like momentum alone, so the gradient must do its share.
    driven = heavy.rate * np.linalg.norm(pull) > 0.3 * (1 - heavy.momentum) * np.linalg.norm(later)
    return heavy if heavy.misfit < EXACT and 0 <= heavy.momentum < 1 and driven else plain


def _least_misfit(moves: Array, *causes: Array) -> Rule:
    columns = np.column_stack([cause.ravel() for cause in causes])
    sizes = np.linalg.norm(columns, axis=0)
    if not (np.isfinite(sizes) & (sizes > 0)).all():
        return Rule()
    factors = np.linalg.lstsq(columns / sizes, moves.ravel())[0] / sizes
    misfit = np.linalg.norm(columns @ factors - moves.ravel()) / np.linalg.norm(moves)
    return Rule(float(factors[0]), float(factors[1:].sum()), float(misfit))
