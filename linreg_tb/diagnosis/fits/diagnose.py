"""The diagnosis of any of the kit's own runs: how descent went, and then what the data say."""

from dataclasses import replace

import numpy as np

from linreg_tb.core.finding import Diagnosis, Finding
from linreg_tb.core.trace import Trace
from linreg_tb.diagnosis.fits.by_formula import diagnose_by_formula
from linreg_tb.diagnosis.fits.by_retraining import Retrain, root_cause
from linreg_tb.diagnosis.fits.classes import class_findings
from linreg_tb.diagnosis.fits.networks import network_findings
from linreg_tb.diagnosis.fits.progress import progress
from linreg_tb.diagnosis.fits.residuals import line_findings
from linreg_tb.diagnosis.symptoms import UNSTABLE
from linreg_tb.models.convex import ConvexProblem
from linreg_tb.models.network import NetworkProblem
from linreg_tb.models.squared import SquaredProblem
from linreg_tb.models.table_problem import TableProblem


@np.errstate(all="ignore")
def diagnose_fit(
    problem: TableProblem, trace: Trace, known: str | None, best_step: int | None, retrain: Retrain
) -> Diagnosis:
    """`best_step` is the one that early stopping keeps."""
    settings = problem.settings
    if (
        isinstance(problem, SquaredProblem)
        and settings.schedule == "constant"
        and settings.optimizer != "nesterov"
    ):
        diagnosis, by_formula = diagnose_by_formula(problem, trace, known), True
    else:
        diagnosis, by_formula = progress(problem, trace, known), False
    if diagnosis.verdict in ("running", "interrupted"):
        return diagnosis

    if best_step is not None and best_step < trace.steps[-1] and diagnosis.verdict not in UNSTABLE:
        kept = progress(problem, trace[trace.steps <= best_step], None)
        verdict = "converged" if kept.verdict == "converged" else "settled"
        diagnosis = Diagnosis(verdict, diagnosis.lr_limit, kept.gap)  # it was meant to stop short
    elif not by_formula:
        diagnosis = replace(diagnosis, findings=tuple(root_cause(problem, trace, diagnosis, retrain)))
    return replace(diagnosis, findings=(*diagnosis.findings, *_of_the_model(problem, trace, diagnosis)))


def _of_the_model(problem: TableProblem, trace: Trace, diagnosis: Diagnosis) -> list[Finding]:
    if isinstance(problem, NetworkProblem):
        return network_findings(problem, trace, failed=diagnosis.verdict in UNSTABLE)
    if isinstance(problem, ConvexProblem) and problem.settings.loss == "logistic":
        return class_findings(problem)
    return line_findings(problem)
