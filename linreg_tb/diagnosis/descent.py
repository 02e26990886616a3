"""Say how a descent went and why. Each finding is a sentence that ends in what to try."""

from collections.abc import Iterator
from typing import Any, cast

import numpy as np

from linreg_tb.core.finding import Diagnosis, Finding, Level
from linreg_tb.core.trace import Trace
from linreg_tb.core.wording import listed, number, option, percent
from linreg_tb.diagnosis.data_findings import badly_scaled, data_findings, entangled
from linreg_tb.diagnosis.remedies import enough_epochs, remedy
from linreg_tb.quadratic import outlook
from linreg_tb.quadratic.problem import Problem
from linreg_tb.quadratic.tuning import stable_rate

NARROW = 100  # a condition number that is worth a remark
WORTH_WAITING = 200_000  # steps


@np.errstate(all="ignore")
def diagnose(problem: Problem, trace: Trace, known: str | None = None) -> Diagnosis:
    """`known` is a verdict that the path need not show: running, interrupted, or diverged by a blow-up."""
    settings, bowl = problem.settings, problem.bowl
    verdict = known or outlook.verdict_of(problem, trace)
    unfinished = verdict in ("running", "interrupted")
    left = 0 if verdict == "converged" else None
    if unfinished or verdict == "stopped_early":
        left = outlook.steps_left(problem, trace)
    silent = unfinished or (settings.own_loop and settings.adaptive)  # theory cannot speak for such a loop
    causes = [] if silent else list(_causes(problem, trace, verdict, left))
    kind, level = ("rate-too-high", "fault") if verdict == "diverged" else ("slow", "remark")
    findings = [
        Finding(kind, cast(Level, level), cause, _spelled(problem, options)) for cause, options in causes
    ]
    return Diagnosis(
        verdict,
        None if settings.adaptive else stable_rate(bowl, settings),
        float(bowl.gap(trace.parameters[-1])),
        left,
        tuple(findings + ([] if unfinished else data_findings(problem))),
    )


def _causes(
    problem: Problem, trace: Trace, verdict: str, left: int | None
) -> Iterator[tuple[str, dict[str, Any]]]:
    settings, bowl, start = problem.settings, problem.bowl, trace.parameters[0]
    limit = stable_rate(bowl, settings)
    plain: dict[str, Any] = {"optimizer": "sgd", "momentum": 0.0} if settings.adaptive else {}
    over_limit = not settings.adaptive and settings.lr >= limit and (left is None or verdict == "diverged")
    rate = f"The rate {number(settings.lr)}"

    if verdict == "converged":
        pass
    elif verdict == "noise_floor":
        above = (
            f"the loss about {number(bowl.excess(trace.parameters[-10:]).mean(), 2)} above the least possible"
        )
        if settings.batch_size:
            cause = f"Each batch pulls its own way, which keeps {above} however long it runs"
            yield cause, remedy(problem, start, batch_size=problem.rows, **plain)
        else:
            cause = f"This optimiser does not shorten its steps near the optimum, which keeps {above}"
            yield cause, remedy(problem, start, **plain)
    elif over_limit:
        cause = f"{rate} is {number(settings.lr / limit, 3)} times the largest stable rate, {number(limit)}"
        if settings.loss == "sse":
            rows = settings.batch_size or problem.rows
            cause += f" (a loss summed over {rows:,} rows is that many times steeper than their mean)"
        yield cause + ", so each step overshoots by more than the last", remedy(problem, start)
    elif verdict == "diverged":
        why = (
            "this optimiser"
            if settings.adaptive
            else "single batches, which can be steeper than the whole table"
        )
        yield f"{rate} is too large for {why}", remedy(problem, start, **plain)
    else:
        yield from _slow(problem, trace, left, plain)

    slow = verdict != "converged" or trace.steps[-1] > 2_000
    if bowl.condition_number > NARROW and slow and settings.scale != "whiten":
        if settings.scale == "none" and (names := badly_scaled(problem)):
            why = f"{listed(names)} {'are' if len(names) > 1 else 'is'} not centred on 0 with a spread near 1"
        else:
            why = f"{listed(entangled(problem))} move almost together"
        cause = (
            f"The loss is a narrow valley (condition number {number(bowl.condition_number)}), because {why}"
        )
        yield cause, remedy(problem, start, rescale=True, **plain)


def _slow(
    problem: Problem, trace: Trace, left: int | None, plain: dict[str, Any]
) -> Iterator[tuple[str, dict[str, Any]]]:
    settings, bowl = problem.settings, problem.bowl
    reached = bowl.scaling.to_units(trace.parameters[-1])
    errors = bowl.exact.errors(reached)
    worst = int(errors.argmax())
    name = [*(f"the weight of {name}" for name in problem.data.encoding.names), "b"][worst]
    cause = f"Descent stopped with {name} still {percent(errors[worst])} from its optimum"
    if left is not None:
        cause += f", and about {number(float(f'{left:.2g}'))} more steps would close the gap"
    if left is not None and left <= WORTH_WAITING and not settings.adaptive:
        yield cause, {"epochs": enough_epochs(int(trace.steps[-1]) + left, problem.batches_per_epoch)}
    else:
        yield cause, remedy(problem, trace.parameters[0], **plain)


def _spelled(problem: Problem, options: dict[str, Any]) -> str:
    if problem.settings.own_loop:  # a student's loop has no command-line options
        words = {"lr": "a rate of {}", "epochs": "{:,} epochs", "batch_size": "batches of all {:,} rows"}
        words["scale"] = "whitened features" if options.get("scale") == "whiten" else "standardised features"
        return listed([words[key].format(value) for key, value in options.items()], most=6)
    return " ".join(option(key, value) for key, value in options.items())
