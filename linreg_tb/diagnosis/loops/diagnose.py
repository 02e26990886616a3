"""Diagnose somebody's own loop from its path, and name the classic mistakes.

Theory speaks only where the path bears it out. Of any other loop, the findings say just what can be seen.
"""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from linreg_tb.core.finding import Diagnosis, Finding
from linreg_tb.core.settings import Settings
from linreg_tb.core.trace import Trace
from linreg_tb.core.wording import listed, number
from linreg_tb.diagnosis.fits.by_formula import diagnose_by_formula
from linreg_tb.diagnosis.fits.progress import progress
from linreg_tb.diagnosis.loops.losses import flattens
from linreg_tb.diagnosis.moves import EXACT, ROUGH, Moves, Rule, first_steps
from linreg_tb.diagnosis.symptoms import UNSTABLE, verdict_by_loss
from linreg_tb.models.convex import Optimum
from linreg_tb.models.squared import SquaredProblem
from linreg_tb.models.table_problem import TableProblem
from linreg_tb.quadratic.table_bowl import TableBowl
from linreg_tb.quadratic.tuning import batch_share, rounded

BROADCAST = Finding(
    "broadcast",
    "fault",
    "The line flattens to the mean of y. That happens when an (n, 1) array meets an (n,) one, "
    "and the subtraction broadcasts to (n, n)",
    "giving the predictions and y the same shape",
)
UPHILL = Finding(
    "wrong-sign",
    "fault",
    "Each step goes up the gradient, so the loss rises",
    "subtracting the gradient, not adding it",
)


@np.errstate(all="ignore")
def diagnose_loop(
    problem: TableProblem, trace: Trace, known: str | None, sure: bool
) -> tuple[TableProblem, Diagnosis]:
    """Also gives the problem with the settings that the path shows. `sure`: its loss is the loop's own."""
    rule = Moves(first_steps(trace)).rule(problem.landscape.gradient)
    uphill = rule.misfit < ROUGH and rule.rate < 0 and trace.loss[-1] > trace.loss[0]
    known = known or ("diverged" if uphill else None)
    if isinstance(problem, SquaredProblem):
        problem, diagnosis = _squared(problem, trace, known, rule, sure)
    else:
        diagnosis = _of_another_loss(problem, trace, known)
    if diagnosis.verdict in ("interrupted", "running"):
        return problem, diagnosis

    verdict = diagnosis.verdict
    mistake = UPHILL if uphill else _mistake(problem, trace, verdict, rule)
    if mistake:
        verdict = verdict if verdict in ("converged", "diverged") else "ended"
        return problem, replace(diagnosis, verdict=verdict, steps_left=None, findings=(mistake,))
    bias_is_held = problem.settings.intercept and len(trace) > 2 and not np.ptp(trace.parameters[:, -1])
    if bias_is_held and verdict not in ("converged", "diverged"):
        return problem, Diagnosis("ended")  # it does no harm, but no forecast holds
    return problem, diagnosis


def _mistake(problem: TableProblem, trace: Trace, verdict: str, rule: Rule) -> Finding | None:
    astray = verdict != "converged" and rule.misfit >= EXACT
    if astray and isinstance(problem, SquaredProblem) and flattens(problem.bowl, problem.settings, trace):
        return BROADCAST
    return None if verdict == "diverged" else _forgotten_bias(problem, trace)


def _squared(
    problem: SquaredProblem, trace: Trace, known: str | None, rule: Rule, sure: bool
) -> tuple[SquaredProblem, Diagnosis]:
    given = problem.settings
    if math.isnan(given.lr) and rule.misfit < EXACT and rule.rate > 0:
        given = replace(given, lr=float(f"{rule.rate:.4g}"))
    gain = rule.rate / given.lr / batch_share(given, problem.rows) if rule.misfit < ROUGH else np.nan
    borne_out = _borne_out(given, rule, gain, problem.rows)
    settings = replace(borne_out or given, epochs=math.ceil(trace.steps[-1] / problem.batches_per_epoch) or 1)
    # Whatever it was told, theory gets only what the path bears out.
    trusted = settings if borne_out else replace(settings, optimizer="unknown")
    problem = replace(problem, settings=settings, bowl=TableBowl(problem.bowl.moments, settings))
    diagnosis = diagnose_by_formula(replace(problem, settings=trusted), trace, known)
    if not sure and diagnosis.verdict == "stopped_early":  # its own loss may well be at its least
        if not _still_falling(problem, trace):
            return problem, Diagnosis("ended")
        if not borne_out:
            return problem, Diagnosis("stopped_early")
    if diagnosis.verdict == "diverged" and gain > (1.5 if borne_out else 3):
        findings: tuple[Finding, ...] = (_summed(problem, gain),)
    elif borne_out:
        findings = tuple(
            replace(each, remedy=_in_words(each.options), options={}) for each in diagnosis.findings
        )
    else:
        findings = _as_seen(problem, trace, diagnosis.verdict)
    return problem, replace(diagnosis, findings=findings)


def _summed(problem: SquaredProblem, gain: float) -> Finding:
    cause = (
        f"The steps are {number(gain)} times as long as the rate would make them for a mean, "
        "as when the loss is summed over the rows"
    )
    settings = replace(problem.settings, gain=1.0, loss="mse")
    limit = TableBowl(problem.bowl.moments, settings).lr_limit(settings.momentum)
    remedy = "their mean"
    if settings.lr >= limit:
        remedy += f", with a rate of {number(rounded(limit / 2))}"
    return Finding("rate-too-high", "fault", cause, remedy)


def _in_words(options: dict[str, Any]) -> str:
    """A student's own loop takes no options."""
    words = {
        "lr": "a rate of {}",
        "epochs": "{:,} epochs",
        "batch_size": "batches of all {:,} rows",
        "momentum": "a momentum of {:g}",
        "optimizer": "plain descent",
        "scale": "whitened features" if options.get("scale") == "whiten" else "standardised features",
    }
    return listed([words[key].format(value) for key, value in options.items()], most=6) if options else ""


def _of_another_loss(problem: TableProblem, trace: Trace, known: str | None) -> Diagnosis:
    if not np.isfinite(trace.loss[0]) and np.isfinite(trace.parameters[-1]).all():
        return Diagnosis(known or "ended")  # its loss is unknown
    if problem.least_loss is None:
        diagnosis = Diagnosis(known or verdict_by_loss(trace))
    else:
        diagnosis = replace(progress(problem, trace, known), lr_limit=None)
    return replace(diagnosis, findings=_as_seen(problem, trace, diagnosis.verdict))


def _borne_out(given: Settings, rule: Rule, gain: float, rows: int) -> Settings | None:
    """The settings of the descent that the path follows, if it follows one."""
    if rule.misfit < EXACT:
        # Textbooks halve the loss, sum it, or damp the gradient by 1 − β. Any other factor is something else.
        usual = np.outer(np.outer([1, 0.5], [1, rows]), [1, 1 - rule.momentum])
        if np.isclose(gain, usual, rtol=0.01, atol=0).any():
            momentum = round(rule.momentum, 3) + 0.0
            optimizer = "momentum" if momentum else "sgd"
            return replace(
                given, optimizer=optimizer, momentum=momentum, batch_size=None, gain=float(f"{gain:.3g}")
            )
    if given.batch_size and given.optimizer in ("unknown", "sgd") and 0.7 < gain < 1.4:
        return replace(given, optimizer="sgd")
    return None


def _forgotten_bias(problem: TableProblem, trace: Trace) -> Finding | None:
    settings, least, b = problem.settings, problem.least_loss, trace.parameters[:, -1]
    if least is None or len(trace) < 3 or np.ptp(b) or not np.ptp(trace.parameters, axis=0).any():
        return None
    if isinstance(problem, SquaredProblem):
        freed = TableBowl(problem.bowl.moments, replace(settings, intercept=True))
        rest = np.linalg.lstsq(freed.design[:, :-1], freed.target - b[0] * freed.design[:, -1])[0]
        without = float(freed.loss(np.append(rest, b[0])))
        with_it, best_b = freed.least_loss, freed.optimum[-1]
    else:
        held, best = (Optimum.of(problem.train, replace(settings, intercept=each)) for each in (False, True))
        if b[0] or not (held.exists and best.exists):
            return None
        without, with_it, best_b = held.loss, best.loss, best.line[-1]
    gain = without / max(with_it, 1e-12 * trace.loss[0]) - 1
    if not (gain > 0.1 and gain * (problem.rows - trace.parameters.shape[1]) > 12):
        return None
    costs = f"the least loss is {number(without)}. With b = {number(best_b)} it is {number(with_it)}"
    if settings.intercept:
        cause = f"b stays at {number(b[0])} in every step, and so {costs}"
        return Finding("not-updated", "fault", cause, "updating b too")
    cause = f"The model has no bias, so its line goes through 0, and {costs}"
    chosen = problem.given.get("intercept") is False
    return Finding("no-intercept", "remark" if chosen else "fault", cause, "adding a bias, + b")


def _still_falling(problem: TableProblem, trace: Trace) -> bool:
    excess = trace.loss[trace.during(0.75)] - (problem.least_loss or 0.0)
    return len(excess) < 4 or bool(excess[-1] < 0.99 * excess[0])


def _as_seen(problem: TableProblem, trace: Trace, verdict: str) -> tuple[Finding, ...]:
    """With no advice: a rule that is not known cannot be tried."""
    least = problem.least_loss
    ends = f"The loss ends at {number(trace.loss[-1], 4)}"
    ends += "" if least is None else f", where the least is {number(least, 4)}"
    if verdict in UNSTABLE:
        seen = "grows without bound" if verdict == "diverged" else "leaps up and down to the end"
        return (Finding("rate-too-high", "fault", f"The loss {seen}, as it does when steps are too long"),)
    if least is None or trace.loss[-1] < 1.001 * least:
        return ()
    if verdict == "noise_floor":
        return (Finding("jitter", "remark", f"{ends}. The loop jitters about the optimum"),)
    if verdict != "stopped_early":
        return ()
    if _still_falling(problem, trace):
        return (Finding("too-few-steps", "remark", f"{ends}, and it was still falling"),)
    cause = f"{ends}, and has all but stopped falling. The loop is very slow, or descends another loss"
    return (Finding("stalled", "remark", cause),)
