"""How a descent stands, and how far it still has to go."""

import math

import numpy as np

from linreg_tb.core.dataset import Array
from linreg_tb.core.trace import Trace
from linreg_tb.quadratic.problem import Problem
from linreg_tb.quadratic.table_bowl import TableBowl
from linreg_tb.quadratic.tuning import batch_share

CONVERGED = 1e-4  # every coefficient is right to four digits
_HORIZONS = np.unique(np.geomspace(1, 1e18, 400).astype(np.int64))


def verdict_of(problem: Problem, trace: Trace) -> str:
    settings, bowl, loss = problem.settings, problem.bowl, trace.loss
    if not np.isfinite(loss[-1]):
        return "diverged"
    only_rounding = bowl.excess(trace.parameters[-1]) <= 1e-28 * np.sum(bowl.target**2)
    if only_rounding or bowl.gap(trace.parameters[-1]) <= CONVERGED:
        return "converged"
    if settings.batch_size is None and not settings.adaptive:
        # Under the limit, a loss that rises is momentum's overshoot, and it will come back.
        unstable = settings.lr > bowl.lr_limit(settings.momentum)
        return "diverged" if unstable and loss[-1] > loss.min() else "stopped_early"
    if loss[-1] > 100 * max(loss[0], np.sum(bowl.target**2)):
        return "diverged"
    return "noise_floor" if _is_noise(problem, trace) else "stopped_early"


def steps_left(problem: Problem, trace: Trace) -> int | None:
    """About how many more steps would close the gap, or None if no number of them would."""
    settings, bowl = problem.settings, problem.bowl
    if not settings.adaptive:
        rate = settings.lr * batch_share(settings, problem.rows)
        return steps_to_converge(bowl, trace.parameters[-1], rate, settings.momentum)
    # There is no formula for these optimisers: assume that the recent pace holds.
    half = min(np.searchsorted(trace.steps, trace.steps[-1] // 2), len(trace) - 1)
    before, now = bowl.gap(trace.parameters[[half, -1]])
    if not now < 0.999 * before:
        return None
    return math.ceil(
        int(trace.steps[-1] - trace.steps[half]) * math.log(now / CONVERGED) / math.log(before / now)
    )


@np.errstate(all="ignore")
def steps_to_converge(bowl: TableBowl, start: Array, lr: float, momentum: float) -> int | None:
    away = ~(bowl.gap(bowl.forecast(start, lr, momentum, _HORIZONS)) <= CONVERGED)
    if away[-1] or lr >= bowl.lr_limit(momentum):
        return None
    return int(_HORIZONS[np.flatnonzero(away).max(initial=-1) + 1])


def _is_noise(problem: Problem, trace: Trace) -> bool:
    settings, bowl = problem.settings, problem.bowl
    late = trace.parameters[trace.steps >= trace.steps[-1] * 0.75]
    if settings.adaptive:
        # Jitter about the optimum averages out, and does not shrink. Slow progress does the opposite.
        earlier = trace.parameters[
            (trace.steps >= trace.steps[-1] * 0.5) & (trace.steps < trace.steps[-1] * 0.75)
        ]
        if min(len(late), len(earlier)) < 4:
            return False
        excess = bowl.excess(late).mean()
        return bool(bowl.excess(late.mean(axis=0)) < excess / 2 and excess > bowl.excess(earlier).mean() / 3)
    # Would full batches at the same rate be much closer by now?
    rate = settings.lr * batch_share(settings, problem.rows)
    noiseless = bowl.forecast(trace.parameters[0], rate, settings.momentum, trace.steps[-1:] - trace.steps[0])
    return bool(bowl.gap(noiseless)[0] < bowl.gap(late).mean() / 2)
