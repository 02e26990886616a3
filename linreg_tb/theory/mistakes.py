"""Read off a path what somebody's own loop really does, and name the classic mistakes."""

import math
from dataclasses import dataclass, replace

import numpy as np

from linreg_tb.dataset import Array
from linreg_tb.settings import Settings
from linreg_tb.theory.bowl import Bowl
from linreg_tb.theory.diagnosis import Diagnosis, diagnose
from linreg_tb.theory.problem import Problem
from linreg_tb.theory.wording import number
from linreg_tb.trace import Trace

EXACT = 1e-3  # a misfit that float32's rounding can explain
ROUGH = 0.7  # and one that mini-batches can


@dataclass(frozen=True)
class Rule:
    """move = momentum·(previous move) − rate·gradient, as fitted to a path."""

    rate: float = np.nan
    momentum: float = 0.0
    misfit: float = np.inf


@np.errstate(all="ignore")
def diagnose_loop(
    problem: Problem, trace: Trace, told_lr: bool, known: str | None
) -> tuple[Problem, Diagnosis]:
    """Also gives the problem with the settings that the path shows."""
    bowl = problem.bowl
    # An (n, 1) against (n,) broadcast compares every prediction with every y: in effect, with their mean.
    flat = np.append(np.zeros(len(bowl.optimum) - 1), bowl.moments.mean[-1])
    rule = _fitted_rule(trace, bowl.gradient(trace.seen))
    broadcast = _fitted_rule(trace, bowl.gradient(trace.seen) - bowl.gradient(flat))
    flattened = _has_flattened(bowl, trace, flat) or (broadcast.misfit < min(EXACT, rule.misfit / 10))

    settings = _as_shown(problem, trace, broadcast if flattened else rule, told_lr)
    problem = replace(problem, settings=settings, bowl=Bowl(bowl.moments, settings))
    gain = rule.rate / settings.lr if rule.misfit < ROUGH else 1.0
    diagnosis = diagnose(problem, trace, known)
    if diagnosis.verdict in ("converged", "interrupted"):
        return problem, diagnosis

    summed_rows = settings.batch_size or problem.rows
    if flattened:
        finding = (
            "The line flattens to the mean of y. That happens when an (n, 1) array meets an (n,) one, "
            "and the subtraction broadcasts to (n, n); try giving the predictions and y the same shape"
        )
        return problem, replace(diagnosis, steps_left=None, findings=(finding,))
    if diagnosis.verdict == "diverged" and gain > max(1.5, summed_rows / 3):
        finding = (
            f"The steps are {number(gain)} times as long as the rate would make them for a mean, as when "
            f"the loss is summed over the rows; try the mean, or a rate {summed_rows:,} times smaller"
        )
        return problem, replace(diagnosis, findings=(finding, *diagnosis.findings))
    return problem, diagnosis


def _as_shown(problem: Problem, trace: Trace, rule: Rule, told_lr: bool) -> Settings:
    told = problem.settings
    lr = told.lr if told_lr else float(f"{rule.rate:.4g}") if rule.misfit < ROUGH else np.nan
    told = replace(told, lr=lr, epochs=math.ceil(trace.steps[-1] / problem.batches_per_epoch) or 1)
    if rule.misfit < EXACT:
        momentum, gain = round(rule.momentum, 3) + 0.0, float(f"{rule.rate / lr:.3g}")
        optimizer = "momentum" if momentum else "sgd"
        return replace(told, optimizer=optimizer, momentum=momentum, batch_size=None, gain=gain)
    as_told = told.adaptive or (told_lr and (told.batch_size or lr >= problem.bowl.lr_limit(told.momentum)))
    return told if as_told else replace(told, optimizer="unknown")


def _fitted_rule(trace: Trace, gradients: Array) -> Rule:
    count = int(np.sum((trace.steps - trace.steps[0] == np.arange(len(trace))) & np.isfinite(trace.loss)))
    moves = np.diff(trace.seen[: min(count, 30)], axis=0)
    lengths = np.linalg.norm(moves, axis=1, keepdims=True)
    clear = lengths[:, 0] > 1e-3 * np.linalg.norm(trace.seen[: len(moves)], axis=1)  # above any rounding
    clear[:2] = lengths[:2, 0] > 0
    if not clear.any():
        return Rule()
    downhill = -gradients[: len(moves)]
    plain = _least_misfit((moves / lengths)[clear], (downhill / lengths)[clear])
    if plain.misfit < EXACT or clear[1:].sum() < 2:
        return plain
    heavy = _least_misfit(
        *((each / lengths[1:])[clear[1:]] for each in (moves[1:], downhill[1:], moves[:-1]))
    )
    return heavy if heavy.misfit < EXACT and 0 <= heavy.momentum < 1 else plain


def _least_misfit(moves: Array, *causes: Array) -> Rule:
    columns = np.column_stack([cause.ravel() for cause in causes])
    sizes = np.linalg.norm(columns, axis=0)
    if not (np.isfinite(sizes) & (sizes > 0)).all():
        return Rule()
    factors = np.linalg.lstsq(columns / sizes, moves.ravel())[0] / sizes
    misfit = np.linalg.norm(columns @ factors - moves.ravel()) / np.linalg.norm(moves)
    return Rule(float(factors[0]), float(factors[1:].sum()), float(misfit) if factors[0] > 0 else np.inf)


def _has_flattened(bowl: Bowl, trace: Trace, flat: Array) -> bool:
    """Whatever the optimiser: has the path come to rest at the flat line, far from the optimum?"""
    late = trace.seen[trace.steps >= trace.steps[-1] / 2]
    from_flat = np.sum(((late - flat) @ bowl.design.T) ** 2, axis=1)
    return bool(len(late) > 4 and from_flat.mean() < 0.02 * bowl.excess(flat) and bowl.gap(flat) > 0.5)
