"""How a watched script descends its bowl, as far as its path bears that out."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import count

import numpy as np

from linreg_tb.core.dataset import Array
from linreg_tb.core.trace import Trace
from linreg_tb.diagnosis.scripts.evidence import Evidence
from linreg_tb.graphs.feeding import at_most, length
from linreg_tb.quadratic.bowl import Bowl
from linreg_tb.quadratic.outlook import Outlook, stepping_of
from linreg_tb.quadratic.stability import STEPS, MiniBatches

MOST_CELLS = 1_000_000


def watched_outlook(evidence: Evidence, bowl: Bowl) -> Outlook:
    graph, settings = evidence.graph, evidence.settings
    size = graph.row_layout.count(graph.batches[0])
    batches = MiniBatches(_designs(evidence, bowl, size)) if size < length(graph.table) else None
    outlook = Outlook(bowl, stepping_of(settings), settings.lr, settings.momentum, batches=batches)
    rates = [step.rate for step in evidence.steps if np.isfinite(step.rate)] or [settings.lr]
    if rates[-1] < 0.9 * max(rates):
        return replace(outlook, stepping="fading")
    if outlook.stepping != "plain":
        return outlook
    borne_out = graph.roles is not None if batches else _follows_the_forecast(evidence.trace, outlook)
    if borne_out and np.allclose(rates, settings.lr, atol=0):
        return outlook
    return replace(outlook, stepping="unknown")


def _follows_the_forecast(trace: Trace, outlook: Outlook) -> bool:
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
    design *= np.sqrt(bowl.gain * np.sum(bowl.design**2) / np.sum(design**2) * len(design) / size)
    random = np.random.default_rng(0)
    for epoch in count():  # the script may shuffle or not, so both are followed
        in_order = epoch * len(design) / size < STEPS / 2
        order = np.arange(len(design)) if in_order else random.permutation(len(design))
        for first in range(0, len(design), size):
            yield design[order[first : first + size]].reshape(-1, width)
