"""How a descent stands where no formula can follow it: judged by its path, and by any known optimum."""

import math

import numpy as np

from linreg_tb.core.dataset import Array
from linreg_tb.core.finding import Diagnosis
from linreg_tb.core.settings import RESCALES_GRADIENT, SQUARED
from linreg_tb.core.trace import Trace
from linreg_tb.diagnosis.symptoms import BLOWN_UP
from linreg_tb.models.convex import ConvexProblem
from linreg_tb.quadratic import outlook
from linreg_tb.quadratic.problem import Problem
from linreg_tb.quadratic.table_training import TableTraining
from linreg_tb.quadratic.tuning import largest_rate

SWINGING = 100  # steps: for so long, momentum may still swing from its first overshoot


def progress(problem: TableTraining, trace: Trace, known: str | None) -> Diagnosis:
    """A diagnosis with no findings yet."""
    gap, limit = math.nan, rate_limit(problem)
    if known == "running":
        return Diagnosis(known, limit)
    compared = coefficients(problem, trace.parameters[-1]) if np.isfinite(trace.loss[-1]) else None
    if compared:
        _, _, errors = compared
        gap = float(errors.max())
    verdict = known or _verdict(problem, trace, gap, limit)
    return Diagnosis(verdict, limit, gap, 0 if verdict == "converged" else None)


def coefficients(problem: TableTraining, theta: Array) -> tuple[Array, Array, Array] | None:
    """In the data's units: those reached, those of the optimum, and the relative error of each."""
    if isinstance(problem, Problem):
        return outlook.coefficients(problem.bowl, theta)
    if isinstance(problem, ConvexProblem) and problem.optimum.exists:
        exact = problem.nearest(theta)
        return problem.in_units(theta), exact, problem.errors(theta, exact, floor=1e-4)
    return None


def least_loss(problem: TableTraining) -> float | None:
    if isinstance(problem, Problem):
        return problem.bowl.least_loss
    return problem.optimum.loss if isinstance(problem, ConvexProblem) and problem.optimum.exists else None


def rate_limit(problem: TableTraining) -> float | None:
    """Above this rate, the optimum repels full-batch descent. A falling rate may start above it."""
    settings = problem.settings
    if settings.batch_size or settings.optimizer in RESCALES_GRADIENT or settings.loss == "mae":
        return None
    if settings.schedule != "constant" or least_loss(problem) is None:
        return None
    if isinstance(problem, ConvexProblem):
        return largest_rate(settings, float(problem.curvatures[-1]))
    return largest_rate(settings, problem.bowl.steepest) if isinstance(problem, Problem) else None


def _verdict(problem: TableTraining, trace: Trace, gap: float, limit: float | None) -> str:
    settings, loss, least = problem.settings, trace.loss, least_loss(problem)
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
    late = trace.steps >= trace.steps[-1] * 0.75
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


def _only_jitters(problem: TableTraining, trace: Trace, least: float) -> bool:
    """Jitter about the optimum averages out, and does not shrink. Slow progress does the opposite."""
    share, excess = trace.steps / max(1, trace.steps[-1]), trace.loss - least
    late, earlier = share >= 0.75, (share >= 0.5) & (share < 0.75)
    if min(late.sum(), earlier.sum()) < 4:
        return False
    at_centre = problem.landscape.loss(trace.parameters[late].mean(axis=0)) - least
    return bool(at_centre < 0.8 * excess[late].mean() and excess[late].mean() > excess[earlier].mean() / 2)
