"""How a squared-error run on a table went, and why. Its loss is a bowl, so formulas can tell."""

from dataclasses import replace
from typing import Any

import numpy as np

from linreg_tb.core.finding import Diagnosis, Finding, advised
from linreg_tb.core.trace import Trace
from linreg_tb.core.wording import listed, number
from linreg_tb.diagnosis.fits.data_findings import badly_scaled, entangled
from linreg_tb.diagnosis.fits.own_batches import outlook_of
from linreg_tb.diagnosis.fits.remedies import more_epochs, remedy
from linreg_tb.diagnosis.symptoms import WORTH_WAITING, coefficient_names, standing, symptom_of
from linreg_tb.models.squared import SquaredProblem
from linreg_tb.quadratic.outlook import Outlook

NARROW = 100  # a condition number that is worth a remark
QUICK = 2_000  # steps


@np.errstate(all="ignore")
def diagnose_by_formula(problem: SquaredProblem, trace: Trace, known: str | None = None) -> Diagnosis:
    """`known` is a verdict that the path need not show: running, interrupted, or diverged by a blow-up."""
    outlook = outlook_of(problem)
    diagnosis = standing(outlook, trace, known)
    if diagnosis.verdict in ("running", "interrupted") or outlook.stepping == "unknown":
        return diagnosis
    findings = _root_cause(problem, outlook, trace, diagnosis)
    return replace(diagnosis, findings=tuple(findings))


def _root_cause(
    problem: SquaredProblem, outlook: Outlook, trace: Trace, diagnosis: Diagnosis
) -> list[Finding]:
    settings, start = problem.settings, trace.parameters[0]
    plain: dict[str, Any] = {"optimizer": "sgd"} if settings.adaptive else {}
    summed = (settings.batch_size or problem.rows) if settings.loss == "sse" else 0
    symptom = symptom_of(outlook, trace, diagnosis, coefficient_names(problem.data), summed)
    narrow = problem.bowl.condition_number > NARROW and settings.scale != "whiten"

    if symptom is None:
        if not (narrow and trace.steps[-1] > QUICK):
            return []
        cure = remedy(problem, start, rescale=True, **plain)
        kind, why = _valley(problem)
        return [advised(kind, "remark", why, cure.options, cure.proof)]

    steps = int(trace.steps[-1]) + (diagnosis.steps_left or WORTH_WAITING)
    worth_it = outlook.stepping == "plain" and steps <= (QUICK if narrow else WORTH_WAITING)
    if diagnosis.verdict == "noise_floor" and settings.batch_size:
        cure = remedy(problem, start, batch_size=problem.rows, **plain)
    elif symptom.kind == "too-few-steps" and worth_it:
        cure = more_epochs(problem, steps)
    else:
        cure = remedy(problem, start, **plain)
    kind, cause = symptom.kind, symptom.cause
    if narrow and "scale" in cure.options:
        root, why = _valley(problem)
        cause = f"{cause}. {why}"
        if root == "unscaled-features" or kind == "too-few-steps":
            kind = root
    elif kind == "too-few-steps" and cure.options.get("lr", 0) > 10 * settings.lr and not plain:
        kind = "rate-too-low"
    level = "remark" if kind == "too-few-steps" else symptom.level
    return [advised(kind, level, cause, cure.options, cure.proof)]


def _valley(problem: SquaredProblem) -> tuple[str, str]:
    """The kind, and the sentence."""
    valley = f"The loss is a narrow valley (condition number {number(problem.bowl.condition_number)})"
    names = badly_scaled(problem) if problem.settings.scale == "none" else []
    if names:
        why = f"{listed(names)} {'are' if len(names) > 1 else 'is'} not centred on 0 with a spread near 1"
        return "unscaled-features", f"{valley}, because {why}"
    return "collinear", f"{valley}, because {listed(entangled(problem))} move almost together"
