"""Diagnose somebody's own loop, and name the classic mistakes.

Theory speaks only where the path bears it out. Of any other loop, the findings say just what can be seen.
"""

import math
from dataclasses import replace

import numpy as np

from linreg_tb.core.dataset import Array
from linreg_tb.core.finding import Diagnosis, Finding
from linreg_tb.core.settings import Settings
from linreg_tb.core.trace import Trace
from linreg_tb.core.wording import number, percent
from linreg_tb.diagnosis.descent import diagnose
from linreg_tb.diagnosis.rules import EXACT, ROUGH, Rule, fitted_rule
from linreg_tb.quadratic.problem import Problem
from linreg_tb.quadratic.table_bowl import TableBowl
from linreg_tb.quadratic.tuning import batch_share, rounded, stable_rate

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
    problem: Problem, trace: Trace, known: str | None, told_lr: bool
) -> tuple[Problem, Diagnosis]:
    """Also gives the problem with the settings that the path shows."""
    told, bowl = problem.settings, problem.bowl
    rule = fitted_rule(trace, bowl.gradient(trace.parameters))
    lr = (
        told.lr if told_lr else float(f"{rule.rate:.4g}") if rule.misfit < EXACT and rule.rate > 0 else np.nan
    )
    told = replace(told, lr=lr, epochs=math.ceil(trace.steps[-1] / problem.batches_per_epoch) or 1)
    gain = rule.rate / lr / batch_share(told, problem.rows) if rule.misfit < ROUGH else np.nan
    borne_out = _borne_out(told, rule, gain, problem.rows)
    settings = borne_out or (told if told.adaptive else replace(told, optimizer="unknown"))
    problem = replace(problem, settings=settings, bowl=TableBowl(bowl.moments, settings))

    uphill = rule.misfit < ROUGH and rule.rate < 0 and trace.loss[-1] > trace.loss[0]
    diagnosis = diagnose(problem, trace, known or ("diverged" if uphill else None))
    if diagnosis.verdict in ("converged", "interrupted", "running"):
        return problem, diagnosis
    if uphill or (rule.misfit >= EXACT and _flattens(bowl, trace)):
        return problem, replace(diagnosis, steps_left=None, findings=(UPHILL if uphill else BROADCAST,))
    findings = diagnosis.findings if borne_out else (_as_seen(told, bowl, trace, diagnosis),)
    if diagnosis.verdict == "diverged" and gain > (1.5 if borne_out else 3):
        cause = f"The steps are {number(gain)} times as long as the rate would make them for a mean"
        findings = (
            Finding(
                "rate-too-high", "fault", f"{cause}, as when the loss is summed over the rows", "their mean"
            ),
            *findings,
        )
    return problem, replace(diagnosis, findings=findings)


def _borne_out(told: Settings, rule: Rule, gain: float, rows: int) -> Settings | None:
    """The settings of the descent that the path follows, if it follows one."""
    if rule.misfit < EXACT:
        # Textbooks halve the loss, sum it, or damp the gradient by 1 − β. Any other factor is something else.
        usual = np.outer(np.outer([1, 0.5], [1, rows]), [1, 1 - rule.momentum])
        if np.isclose(gain, usual, rtol=0.01, atol=0).any():
            momentum = round(rule.momentum, 3) + 0.0
            optimizer = "momentum" if momentum else "sgd"
            return replace(
                told, optimizer=optimizer, momentum=momentum, batch_size=None, gain=float(f"{gain:.3g}")
            )
    return told if told.batch_size and not told.adaptive and 0.7 < gain < 1.4 else None


def _flattens(bowl: TableBowl, trace: Trace) -> bool:
    """A broadcast compares every prediction with every y of the batch: in effect, with their mean."""
    moments = bowl.moments
    flat = np.append(np.zeros(len(bowl.optimum) - 1), moments.mean[-1])
    if (
        fitted_rule(trace, bowl.gradient(trace.parameters) - bowl.gradient(flat), momentum=False).misfit
        < EXACT
    ):
        return True
    # With other optimisers, or batches: has it settled near the mean of y, with little of the right slope?
    late, features = trace.parameters[trace.steps >= trace.steps[-1] / 2], moments.factor[:, :-1]
    best = features @ bowl.optimum[:-1]
    slope = late[:, :-1] @ features.T @ best / (best @ best)
    level = np.mean(late @ np.append(moments.mean[:-1], 1)) - moments.mean[-1]
    settled = len(late) > 8 and np.mean(np.diff(slope) > 0) < 0.8
    worth_having = best @ best > 0.1 * moments.std[-1] ** 2
    return bool(settled and worth_having and abs(slope.mean()) < 0.3 and abs(level) < 0.3 * moments.std[-1])


def _as_seen(told: Settings, bowl: TableBowl, trace: Trace, diagnosis: Diagnosis) -> Finding:
    limit = stable_rate(bowl, told)
    if diagnosis.verdict == "diverged" and told.lr >= limit and not told.adaptive:
        cause = (
            f"The rate {number(told.lr)} is over the largest stable rate of plain descent, {number(limit)}"
        )
        return Finding(
            "rate-too-high", "fault", cause, f"a rate of {rounded(limit / 4)}, or standardised features"
        )
    if diagnosis.verdict == "diverged":
        return Finding(
            "rate-too-high",
            "fault",
            "The loss grows without bound",
            "a rate ten times smaller, or standardised features",
        )
    away = f"with a coefficient still {percent(diagnosis.gap)} from least squares"
    late: Array = trace.parameters[trace.steps >= trace.steps[-1] * 0.75]
    if diagnosis.verdict == "noise_floor":
        return Finding(
            "slow",
            "remark",
            f"The loop jitters about the optimum, {away}",
            "a smaller rate, or larger batches",
        )
    if len(late) < 4 or bowl.excess(late[-1]) < 0.99 * bowl.excess(late[0]):
        return Finding(
            "slow", "remark", f"The loop stopped on its way, {away}", "more steps, or standardised features"
        )
    return Finding(
        "slow",
        "remark",
        f"The loop has all but stopped moving closer, {away}. Either it is very slow, or it descends "
        "another loss, such as one with a penalty or on other rows",
        "standardised features, and check its gradient against the graph's",
    )
