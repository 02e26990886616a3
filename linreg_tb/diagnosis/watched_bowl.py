"""How a watched script descends its bowl, as far as its path bears that out."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import count

import numpy as np

from linreg_tb.core.dataset import Array
from linreg_tb.diagnosis.evidence import Evidence
from linreg_tb.diagnosis.own_batches import stepping_of
from linreg_tb.graphs.feeding import at_most, length
from linreg_tb.quadratic.bowl import Bowl
from linreg_tb.quadratic.outlook import Outlook
from linreg_tb.quadratic.stability import STEPS, MiniBatches

MOST_CELLS = 1_000_000


def watched_outlook(evidence: Evidence, bowl: Bowl) -> Outlook:
    graph, settings = evidence.graph, evidence.settings
    size = graph.row_layout.count(graph.batches[0])
    batches = MiniBatches(_designs(evidence, bowl, size)) if size < length(graph.table) else None
    rate = evidence.rate.value if evidence.rate else np.nan
    rates = np.array([step.rate for step in evidence.steps if np.isfinite(step.rate)])
    stepping = "fading" if len(rates) and rates[-1] < 0.9 * rates[0] else stepping_of(settings)
    if stepping in ("adaptive", "fading"):
        return Outlook(bowl, stepping, rate, batches=batches)
    plain = Outlook(bowl, "plain", rate, settings.momentum, _share(evidence, rate), batches)
    return plain if _borne_out(evidence, plain) else replace(plain, stepping="unknown", share=1.0)


def _share(evidence: Evidence, rate: float) -> float:
    """The first move, over the rate times the gradient: ½ if a formula written by hand leaves out the 2."""
    graph, trace = evidence.graph, evidence.trace
    if len(trace) < 2 or trace.steps[1] != trace.steps[0] + 1:
        return np.nan
    first = graph.on(graph.row_layout.rows_of(graph.batches[0]), graph.batches[:1])
    downhill, move = -rate * first.gradient(trace.parameters[0]), trace.parameters[1] - trace.parameters[0]
    share = float(move @ downhill / (downhill @ downhill))
    rounding = 2e-7 * np.linalg.norm(trace.parameters[0])
    if np.linalg.norm(move - downhill) <= 1e-3 * np.linalg.norm(downhill) + rounding:
        return 1.0
    along = np.linalg.norm(move - share * downhill) <= 1e-3 * np.linalg.norm(move)
    return float(f"{share:.4g}") if along and share > 0 else np.nan


def _borne_out(evidence: Evidence, outlook: Outlook) -> bool:
    trace = evidence.trace
    if not (outlook.rate > 0 and outlook.share > 0):
        return False
    if outlook.batches:  # no forecast follows them, so the optimiser must be known and the rate fixed
        rates = [step.rate for step in evidence.steps if np.isfinite(step.rate)]
        known = evidence.settings.optimizer in ("sgd", "momentum") and evidence.graph.roles is not None
        return known and np.allclose(rates, outlook.rate) and (outlook.share == 1 or not outlook.momentum)
    sane = trace[trace.loss < 1e8 * trace.loss[0]] if len(trace) > 2 else trace
    expected = outlook.forecast(trace.parameters[0], sane.steps - trace.steps[0])
    way = np.linalg.norm(expected - trace.parameters[0], axis=1)
    rounding = 1e-7 * sane.steps * np.linalg.norm(sane.parameters, axis=1)
    return bool(np.all(np.linalg.norm(sane.parameters - expected, axis=1) <= 0.02 * way + rounding))


def _designs(evidence: Evidence, bowl: Bowl, size: int) -> Iterator[Array]:
    """The prediction is linear in θ, so its change with each parameter is a column of each row's design."""
    graph, width = evidence.graph, bowl.layout.size
    assert graph.roles
    rows = at_most(graph.table, MOST_CELLS // width)
    at = [
        graph.over_rows(graph.roles.prediction, theta, rows) for theta in np.eye(width + 1, width, -1) * 1e3
    ]
    design = np.stack(at[1:], axis=-1, dtype=np.float64) - at[0][..., None]
    design *= np.sqrt(np.sum(bowl.design**2) / np.sum(design**2) * len(design) / size)
    random = np.random.default_rng(0)
    for epoch in count():  # the script may shuffle or not, so both are followed
        in_order = epoch * len(design) / size < STEPS / 2
        order = np.arange(len(design)) if in_order else random.permutation(len(design))
        for first in range(0, len(design), size):
            yield design[order[first : first + size]].reshape(-1, width)
