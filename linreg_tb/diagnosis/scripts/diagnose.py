"""Say how a watched training went, and find the root cause if it went badly."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import TypeVar

import numpy as np

from linreg_tb.core.finding import Diagnosis, Finding
from linreg_tb.diagnosis.scripts.case import NO_PATTERN, Case
from linreg_tb.diagnosis.scripts.checks import model, numbers, outputs, tuning, units, updates
from linreg_tb.diagnosis.scripts.crashes import crash_findings
from linreg_tb.diagnosis.scripts.evidence import Evidence
from linreg_tb.diagnosis.scripts.outlook import watched_outlook
from linreg_tb.diagnosis.scripts.trials import Trials
from linreg_tb.diagnosis.symptoms import WORTH_WAITING, roughly, standing, symptom_of, verdict_by_loss
from linreg_tb.graphs.replay import ReplayError
from linreg_tb.quadratic.bowl import Bowl
from linreg_tb.quadratic.outlook import Outlook

Answer = TypeVar("Answer")
# Remarks of these kinds do not explain a bad result, so the search goes on.
_ASIDES = ("no-nonlinearity", "logits-mismatch", "strong-dropout")
_ONLY_SLOW = ("rate-too-low", "unscaled-features")  # more steps would mend these too
Check = Callable[[], Finding | None]

# A graph may be stranger than a check expects. That check then says nothing, and the others go on.
UNREADABLE: tuple[type[Exception], ...] = (ReplayError, ValueError, LookupError, ArithmeticError, TypeError)


@np.errstate(all="ignore")
def diagnose_watched(evidence: Evidence, known: str | None) -> Diagnosis:
    """`known` is a verdict that the path need not show: interrupted or diverged."""
    trace, bowl = evidence.trace, evidence.bowl
    lost = known == "diverged" or not np.isfinite(trace.loss[-1])
    known = "diverged" if lost else known
    exact = None
    if bowl and not evidence.loss_is_assumed:
        exact = _safely(partial(_exactly, evidence, bowl, known))
    outlook, diagnosis = exact or (None, Diagnosis(known or verdict_by_loss(trace)))
    if isinstance(evidence.error, KeyboardInterrupt) and not lost:
        return diagnosis

    case = Case(evidence, diagnosis.verdict)
    findings = _root_cause(_checks(case, Trials(case, outlook), outlook, diagnosis))
    if any(each.level == "fault" and each.kind not in _ONLY_SLOW for each in findings):
        diagnosis = replace(diagnosis, steps_left=None)
    crash = crash_findings(evidence.error, evidence.script_line) if evidence.error else ()
    return replace(diagnosis, findings=(*crash, *findings))


def _root_cause(checks: Iterator[Check]) -> list[Finding]:
    asides: list[Finding] = []
    with suppress(*UNREADABLE):
        for finding in filter(None, map(_safely, checks)):
            if finding.level == "fault":
                return [finding]
            if finding.kind == "poor-fit" and asides:
                break  # it only says that no cause was found
            if finding.kind not in _ASIDES:
                return [*asides, finding]
            asides.append(finding)
    return asides


def _checks(case: Case, trials: Trials, outlook: Outlook | None, diagnosis: Diagnosis) -> Iterator[Check]:
    """Causes before their consequences, and what is certain and cheap before what needs a trial."""
    yield partial(numbers.bad_data, case)
    for plain in (outputs.broadcast, outputs.constant_output, outputs.wrong_labels, outputs.logits_mismatch):
        yield partial(plain, case)
    broke = _safely(lambda: numbers.breakdown(case)) if not np.isfinite(case.trace.loss[-1]) else None
    yield partial(numbers.bad_operation, case, broke)
    yield partial(outputs.bounded_output, case)
    yield partial(outputs.one_class, case)
    yield partial(outputs.other_squash, case)
    yield partial(model.dropout_of_the_output, case)
    symptom = _symptom(case, outlook, diagnosis) if outlook else None

    if case.behind:
        yield partial(updates.wrong_loss, case)
        yield partial(updates.wrong_update, case)
    if case.behind or outlook:
        yield partial(updates.not_updated, case)
        if not case.diverged:
            yield partial(model.no_intercept, case)
    if case.behind and not case.diverged:
        yield partial(model.no_nonlinearity, case)
        yield partial(model.strong_penalty, case, trials)
    if case.poor:
        yield partial(units.symmetric_start, case, trials)
        yield partial(units.dead_from_the_start, case, trials)
    if case.failed:
        yield partial(model.strong_dropout, case, trials)
        yield lambda: _with(broke, tuning.unscaled(case, trials))
        yield partial(units.start_of_the_wrong_size, case, trials)
        yield partial(units.vanishing_gradient, case, trials)
    if case.failed or (case.poor and not outlook):
        yield partial(tuning.too_few_steps, case, trials)
    over_the_limit = outlook and outlook.rate >= (diagnosis.lr_limit or np.inf)
    exact = symptom.cause if over_the_limit and symptom and symptom.kind == "rate-too-high" else ""
    if case.failed or exact or (case.erratic and not outlook):
        yield lambda: _with(broke, tuning.wrong_rate(case, trials, exact))
    if case.failed:
        yield partial(units.dead_units, case, trials)
    yield lambda: symptom if symptom and not case.diverged else _with(broke, _unexplained(case, trials))


def _exactly(evidence: Evidence, bowl: Bowl, known: str | None) -> tuple[Outlook, Diagnosis]:
    outlook, trace = watched_outlook(evidence, bowl), evidence.trace
    diagnosis = standing(outlook, trace, known)
    as_near_as_float32_gets = bowl.excess(trace.parameters[-1]) <= 1e-11 * np.sum(bowl.target**2)
    late = trace.parameters[trace.during(0.9)]
    still = len(late) > 2 and (late == late[-1]).all()
    if diagnosis.verdict in ("stopped_early", "noise_floor") and (as_near_as_float32_gets or still):
        diagnosis = replace(diagnosis, verdict="settled", steps_left=None)
    return outlook, diagnosis


def _symptom(case: Case, outlook: Outlook, diagnosis: Diagnosis) -> Finding | None:
    """What theory says. As a last word it is a remark: the checks had their chance to prove more."""
    as_good_as_there = outlook.bowl.excess(case.end) < 0.02 * outlook.bowl.least_loss
    if diagnosis.verdict in ("settled", "interrupted") or (as_good_as_there and not case.diverged):
        return None
    layout, left = case.graph.layout, diagnosis.steps_left
    names = [tag for name in layout.shapes for tag in layout.tags(name)]
    symptom = symptom_of(outlook, case.trace, diagnosis, names)
    if not symptom:
        return None
    remedy = ""
    if left and left < WORTH_WAITING and outlook.stepping == "plain":
        remedy = f"{roughly(1.2 * (case.steps + left))} steps in all"
    return replace(symptom, level="remark", remedy=remedy)


def _unexplained(case: Case, trials: Trials) -> Finding | None:
    no_cure = "No change that was tried cured that"
    if not trials.possible:
        no_cure = "Its update cannot be replayed, so no cure was tried"
    if case.diverged:
        return Finding("diverged", "fault", f"The loss blew up. {no_cure}")
    if case.failed and case.comparable and case.aim < NO_PATTERN:
        if case.is_flat and case.result.loss < 1.05 * case.own_best.loss:
            return None  # it does all that its loss asks
        cause = f"The run ends with {case.result.words}, where a simple curve gets {case.yardstick.words}"
        return Finding("poor-fit", "remark", f"{cause}. {no_cure}")
    if case.comparable and case.result.miss > 0.95 and case.yardstick.miss > 0.95 and len(case.features) > 30:
        cause = (
            f"The run ends with {case.result.words}, no better than guessing, and a simple curve finds no "
            "pattern in these rows either. The rows of X and y may be out of step, as after "
            "shuffling them apart"
        )
        return Finding("no-pattern", "remark", cause)
    return None


def _with(broke: numbers.Breakdown | None, finding: Finding | None) -> Finding | None:
    return replace(finding, cause=f"{finding.cause}. {broke.sentence}") if finding and broke else finding


def _safely(work: Callable[[], Answer]) -> Answer | None:
    with suppress(*UNREADABLE):
        return work()
    return None
