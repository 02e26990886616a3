"""How a descent stands where no formula can follow it: judged by its path, and by any known optimum."""

import math

import numpy as np

from linreg_tb.core.finding import Diagnosis
from linreg_tb.core.settings import RESCALES_GRADIENT, SQUARED
from linreg_tb.core.trace import Trace
from linreg_tb.diagnosis.symptoms import BLOWN_UP
from linreg_tb.models.convex import ConvexProblem
from linreg_tb.models.table_problem import TableProblem
from linreg_tb.quadratic import outlook
from linreg_tb.quadratic.tuning import largest_rate

SWINGING = 100  # steps: for so long, momentum may still swing from its first overshoot


def progress(problem: TableProblem, trace: Trace, known: str | None) -> Diagnosis:
    """A diagnosis with no findings yet."""
    gap, limit = math.nan, rate_limit(problem)
    if known == "running":
        return Diagnosis(known, limit)
    compared = problem.coefficients(trace.parameters[-1]) if np.isfinite(trace.loss[-1]) else None
    if compared:
        _, _, errors = compared
        gap = float(errors.max())
    verdict = known or _verdict(problem, trace, gap, limit)
    return Diagnosis(verdict, limit, gap, 0 if verdict == "converged" else None)


def rate_limit(problem: TableProblem) -> float | None:
    """Above this rate, the optimum repels full-batch descent. A falling rate may start above it."""
    settings = problem.settings
    if settings.batch_size or settings.optimizer in RESCALES_GRADIENT or settings.schedule != "constant":
        return None
    return problem.steepest and largest_rate(settings, problem.steepest)


def _verdict(problem: TableProblem, trace: Trace, gap: float, limit: float | None) -> str:
    settings, loss, least = problem.settings, trace.loss, problem.least_loss
    if not np.isfinite(loss[-1]):
        return "diverged"
    if isinstance(problem, ConvexProblem) and settings.loss == "mae":
        if problem.excess(loss[-1]) <= outlook.CONVERGED:  # its optimum is often not a single point
            return "converged"
    elif gap <= outlook.CONVERGED:
        return "converged"

    too_fast = limit is not None and settings.lr > limit
    # Only a squared error pulls ever harder. Under the other losses, too long a step just bounces.
    times = 1 if too_fast and settings.loss in SQUARED else BLOWN_UP
    if loss[-1] > times * loss[0] and loss[-1] > 2 * loss.min():
        return "diverged"
    floor = loss.min() if least is None else least
    late = trace.during(0.75)
    leap = (loss - np.minimum.accumulate(loss))[late].max()
    if (too_fast or trace.steps[-1] > SWINGING) and leap > max(0.1 * (loss[0] - floor), 0.5 * floor):
        return "erratic"
    if least is not None:
        return "noise_floor" if _only_jitters(problem, trace, least) else "stopped_early"
    if not settings.hidden:
        return "no_optimum"
    lately = loss[~late].min(initial=loss[0]) - floor
    small = min(max(0.05 * floor, 0.01 * loss[0]), 0.05 * (loss[0] - floor))
    return "settled" if lately <= small else "stopped_early"


def _only_jitters(problem: TableProblem, trace: Trace, least: float) -> bool:
    """Jitter about the optimum averages out, and does not shrink. Slow progress does the opposite."""
    late, earlier, excess = trace.during(0.75), trace.during(0.5, 0.75), trace.loss - least
    if min(late.sum(), earlier.sum()) < 4:
        return False
    at_centre = problem.landscape.loss(trace.parameters[late].mean(axis=0)) - least
    return bool(at_centre < 0.8 * excess[late].mean() and excess[late].mean() > excess[earlier].mean() / 2)
