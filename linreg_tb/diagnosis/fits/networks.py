"""What is amiss with one of the kit's own networks, besides its descent."""

import math
from collections.abc import Iterator

import numpy as np

from linreg_tb.core.finding import Finding, advised
from linreg_tb.core.trace import Trace
from linreg_tb.core.wording import number
from linreg_tb.diagnosis.fits.residuals import binary_target
from linreg_tb.models.network import NetworkProblem
from linreg_tb.quadratic.tuning import rounded

OVERFIT = 1.25  # times the least test loss


def network_findings(problem: NetworkProblem, trace: Trace, failed: bool) -> list[Finding]:
    learned = [] if failed else [*_dead_units(problem, trace), *_overfitting(problem, trace)]
    return [*_by_design(problem), *learned, *binary_target(problem)]


def _by_design(problem: NetworkProblem) -> Iterator[Finding]:
    if problem.settings.start == "zeros":
        cause = "Every weight starts at 0, so the units of a layer get the same gradient, and never differ"
        yield advised("symmetric-start", "fault", cause, {"start": "spread"})
    if problem.settings.activation == "linear":
        cause = "With no activation between them, the layers add up to one straight line"
        yield advised("no-nonlinearity", "remark", cause, {"activation": "tanh"})


def _dead_units(problem: NetworkProblem, trace: Trace) -> Iterator[Finding]:
    if problem.settings.activation != "relu" or problem.settings.start == "zeros" or problem.settings.l2:
        return
    _, *layers = problem.model(trace.parameters[-1]).layers(problem.train.sample.X)
    for place, values in enumerate(layers, 1):
        dead = int(np.sum(~values.any(axis=0)))
        if dead > 0.75 * values.shape[1]:
            cause = f"{dead} of the {values.shape[1]} units of layer {place} are dead: 0 for every row"
            yield advised("dead-units", "remark", cause, {"activation": "tanh"})
            return


def _overfitting(problem: NetworkProblem, trace: Trace) -> Iterator[Finding]:
    if not problem.test or problem.settings.patience:
        return
    some = trace[trace.spread(100)]
    test = problem.error(some.parameters, problem.test)
    best = int(test.argmin())
    worse = test[-1] > OVERFIT * test[best] and test[-1] - test[best] > 0.02 * test[0]
    if best and worse and some.loss[-1] < some.loss[best]:
        records = some.steps[test == np.minimum.accumulate(test)]
        wait = max(10, 2 * np.diff(records).max() / problem.batches_per_epoch)  # or it would stop sooner
        cause = (
            f"The test loss was {number(test[best])} at step {some.steps[best]:,} and has risen to "
            f"{number(test[-1])}, while the training loss fell: the network is learning the rows' noise"
        )
        yield advised("overfitting", "remark", cause, {"patience": math.ceil(rounded(wait, up=True))})
