"""Why a descent fell short where no formula can say, and a cure that is proven by training again."""

import math
from collections.abc import Callable
from typing import Any

from linreg_tb.core.finding import Diagnosis, Finding, Level, advised
from linreg_tb.core.trace import Trace
from linreg_tb.core.wording import number, percent
from linreg_tb.diagnosis.fits.progress import progress
from linreg_tb.diagnosis.fits.remedies import SOON_ENOUGH
from linreg_tb.diagnosis.symptoms import (
    UNSTABLE,
    coefficient_names,
    jittering,
    over_the_limit,
    stopped_short,
    unstable,
)
from linreg_tb.models.problems import problem_of
from linreg_tb.models.table_problem import TableProblem
from linreg_tb.quadratic.tuning import rounded

# Trains with no record. It gives None where that would keep the user waiting.
Retrain = Callable[[TableProblem], Trace | None]
# Which of the user's options the kit chooses anew, the least change first.
_RELEASED = (
    {"lr"},
    {"epochs"},
    {"lr", "epochs"},
    {"lr", "epochs", "scale"},
    {"lr", "epochs", "scale", "optimizer", "momentum", "schedule", "decay", "batch_size"},
)
_CHOSEN = ("scale", "batch_size", "optimizer", "momentum", "lr", "schedule", "decay")


def root_cause(problem: TableProblem, trace: Trace, diagnosis: Diagnosis, retrain: Retrain) -> list[Finding]:
    verdict, settings = diagnosis.verdict, problem.settings
    if verdict in ("converged", "no_optimum") or (settings.start == "zeros" and settings.hidden):
        return []
    if verdict == "settled" and trace.loss[-1] < 0.2 * trace.loss[0] < _loss_of_the_mean(problem):
        return []
    options, proof = _cure(problem, trace, verdict, retrain)
    if verdict == "settled" and not options:
        return []

    kind, cause = _symptom(problem, trace, diagnosis)
    least = problem.least_loss or 0.0
    unlearned = trace.loss[-1] - least > 0.25 * (trace.loss[0] - least)
    rate = options.get("lr", settings.lr)
    if "scale" in options and settings.scale == "none":
        kind, cause = "unscaled-features", f"{cause}. The data are not scaled"
    elif kind == "too-few-steps" and rate >= 10 * settings.lr:
        kind, cause = "rate-too-low", f"{cause}. The rate {number(settings.lr)} is too small"
    elif kind == "too-few-steps" and rate <= settings.lr / 3 and "epochs" not in options:
        kind, cause = "rate-too-high", f"{cause}. The rate {number(settings.lr)} is too large"
    fault = verdict in UNSTABLE or (bool(options) and unlearned and kind != "too-few-steps")
    level: Level = "fault" if fault else "remark"
    return [advised(kind, level, cause, options, proof)]


def _loss_of_the_mean(problem: TableProblem) -> float:
    """Of a network that has learned nothing: one with every parameter at 0."""
    return float(problem.landscape.loss(0 * problem.start))


def _symptom(problem: TableProblem, trace: Trace, diagnosis: Diagnosis) -> tuple[str, str]:
    """The kind, and the sentence."""
    settings, verdict, limit = problem.settings, diagnosis.verdict, diagnosis.lr_limit
    last, least = trace.loss[-1], problem.least_loss
    if limit and settings.lr >= limit:
        over = over_the_limit(settings.lr, limit)
        return "rate-too-high", f"{over}, so descent overshoots the optimum, and cannot come to rest there"
    if verdict in UNSTABLE:
        return "rate-too-high", unstable(settings.lr, trace, verdict, least)
    if verdict == "settled":
        return "too-few-steps", f"The loss has settled at {number(last)}, where less is possible"
    compared = problem.coefficients(trace.parameters[-1])
    if least is None or not compared:
        return "too-few-steps", f"The loss was still falling at the end, at {number(last)}"
    if verdict == "noise_floor":
        late = trace.loss[trace.during(0.75)]
        return "jitter", jittering(late.mean() - least, batched=bool(settings.batch_size))
    if settings.loss == "mae":
        above = percent(last / least - 1) if least > 1e-9 * trace.loss[0] else number(last)
        return "too-few-steps", f"Descent stopped with the loss {above} above the least possible"
    return "too-few-steps", stopped_short(coefficient_names(problem.data), *compared)


def _cure(problem: TableProblem, trace: Trace, verdict: str, retrain: Retrain) -> tuple[dict[str, Any], str]:
    """The options to add, and what they reached. Both are empty if nothing worked."""
    given = problem.given
    released = list(
        dict.fromkeys(frozenset(names & given.keys()) for names in _RELEASED if names & given.keys())
    )

    def tried(names: frozenset[str]) -> tuple[int, dict[str, Any], str] | None:
        other = _changed(problem, {name: value for name, value in given.items() if name not in names})
        # The runs of a sweep often have one cure, which is then tried once.
        result = problem.train.once(("retrained", other.settings), lambda: retrain(other))
        if result is None:
            return None
        proof = _proof(other, result, float(trace.loss[-1]), verdict)
        return (int(result.steps[-1]), _as_options(problem, other, result), proof) if proof else None

    if problem.settings.hidden and not (released and tried(released[-1])):
        return {}, ""  # each try takes as long as the run
    cures = []
    for cure in filter(None, map(tried, released)):
        cures.append(cure)
        if cure[0] <= max(SOON_ENOUGH, problem.total_steps):
            break
    _, options, proof = min(cures, key=lambda each: each[0], default=(0, {}, ""))
    return (options, proof) if options else ({}, "")


def _changed(problem: TableProblem, given: dict[str, Any]) -> TableProblem:
    return problem_of(problem.data, given, (problem.train, problem.test))


def _proof(other: TableProblem, result: Trace, before: float, verdict: str) -> str:
    outcome, loss, steps = progress(other, result, None).verdict, result.loss[-1], int(result.steps[-1])
    if outcome == "converged":
        return f"With the cure, it converges in {steps:,} steps"
    if outcome in UNSTABLE:
        return ""
    if other.settings.hidden:
        better = verdict in UNSTABLE or not loss > min(0.7 * before, before - 0.02 * _loss_of_the_mean(other))
    else:
        better = verdict in UNSTABLE and outcome in ("noise_floor", "no_optimum")
    return f"With the cure, the loss falls to {number(loss)} in {steps:,} steps" if better else ""


def _as_options(problem: TableProblem, other: TableProblem, result: Trace) -> dict[str, Any]:
    """What must be added to the user's options to make the other run. A given rate turns some choices off."""
    wanted, options = other.settings, dict[str, Any]()
    for name in ("scale", "batch_size", "lr", *_CHOSEN):
        now = _changed(problem, {**problem.given, **options}).settings if options else problem.settings
        if getattr(now, name) != getattr(wanted, name):
            options[name] = problem.rows if getattr(wanted, name) is None else getattr(wanted, name)
    epochs = _changed(problem, {**problem.given, **options}).settings.epochs
    if wanted.schedule != "constant":  # its rates depend on its length
        return options if epochs == wanted.epochs else {**options, "epochs": wanted.epochs}
    needed = math.ceil(rounded(max(1, int(result.steps[-1])) / other.batches_per_epoch, up=True))
    return options if epochs >= min(needed, wanted.epochs) else {**options, "epochs": needed}
