"""Tell from its path which loss somebody's own loop descends."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from linreg_tb.core.dataset import Array
from linreg_tb.core.settings import Settings
from linreg_tb.core.trace import Trace
from linreg_tb.core.training import Rows
from linreg_tb.diagnosis.moves import EXACT, ROUGH, Gradient, Moves, first_steps
from linreg_tb.models.linear import LinearLandscape
from linreg_tb.models.row_losses import Absolute, Huber, Logistic, RowLoss
from linreg_tb.models.table_problem import TableRows
from linreg_tb.quadratic.scaling import Scaling
from linreg_tb.quadratic.table_bowl import TableBowl

SEARCHED_CELLS = 200_000  # of X: beyond that, only the usual δ of 1 is tried


@dataclass(frozen=True)
class Guess:
    options: dict[str, Any]  # `loss`, and any `delta`
    sure: bool  # every move is that loss's gradient


@np.errstate(all="ignore")
def recognised(path: Array, rows: TableRows, given: Settings) -> Guess | None:
    """None if the path is known not to descend squared error, and follows no other known loss."""
    moves, bowl = Moves(path, early=False), TableBowl(rows.moments, given)
    if min(moves.rule(each).misfit for each in (bowl.gradient, _broadcast_gradient(bowl))) < EXACT:
        return Guess({"loss": "mse"}, sure=True)
    two_classes = np.isin(rows.y, (0, 1)).all()
    if two_classes and moves.rule(_gradient(Logistic(), rows)).misfit < EXACT:
        return Guess({"loss": "logistic"}, sure=True)
    if moves.rule(_gradient(Absolute(), rows)).misfit < EXACT:
        return Guess({"loss": "mae"}, sure=True)
    if delta := huber_delta(path, rows):
        return Guess({"loss": "huber", "delta": delta}, sure=True)
    trace = Trace(np.arange(len(path)), path, bowl.loss(path))
    plausible = _could_be_squared(path, bowl, bool(two_classes)) or flattens(bowl, given, trace)
    return Guess({"loss": "mse"}, sure=False) if plausible else None


@np.errstate(all="ignore")
def huber_delta(path: Array, rows: Rows) -> float | None:
    moves = Moves(path, early=False)

    def misfit(delta: float) -> float:
        return moves.rule(_gradient(Huber(delta), rows)).misfit

    best, reach = 1.0, 1e4
    if misfit(best) >= EXACT and rows.X.size <= SEARCHED_CELLS:
        best = float(rows.y.std()) or 1.0
        for _ in range(5):
            best, reach = min(best * np.geomspace(1 / reach, reach, 17), key=misfit), reach ** (1 / 8)
    plainest = (float(f"{best:.{digits}g}") for digits in range(1, 5))
    return next((delta for delta in plainest if misfit(delta) < EXACT), None)


def flattens(bowl: TableBowl, given: Settings, trace: Trace) -> bool:
    """Whether the path is that of an (n, 1) against (n,) broadcast."""
    moves = Moves(first_steps(trace))
    rule = moves.rule(_broadcast_gradient(bowl))
    # Where x is far from 0, the two gradients all but agree, so the true one must fit far worse.
    if rule.misfit < min(EXACT, moves.rule(bowl.gradient).misfit / 100):
        return True
    # With other optimisers, or batches: has it come to rest near the mean of y, with little of the slope?
    moments, late = bowl.moments, trace[trace.during(0.5)]
    features = moments.factor[:, :-1]
    best = features @ bowl.optimum[:-1]
    slope = late.parameters[:, :-1] @ features.T @ best / (best @ best)
    level = np.mean(late.parameters @ np.append(moments.mean[:-1], 1)) - moments.mean[-1]
    worth_having = best @ best > 0.1 * moments.std[-1] ** 2
    if not (
        len(late) > 8 and worth_having and abs(slope.mean()) < 0.3 and abs(level) < 0.3 * moments.std[-1]
    ):
        return False
    # A correct loop in a narrow valley looks the same, but is only slow. The jitter shows the least that
    # the rate can be. Would even that rate have closed the gap?
    pairs = np.flatnonzero(np.diff(late.steps) == 1)
    steep = bowl.offset(late.parameters)[:, 0]
    jitter = np.std(steep[pairs + 1] - steep[pairs]) if len(pairs) > 3 else 0.0
    rate = jitter * math.sqrt((given.batch_size or 4) / (2 * bowl.steepest * late.loss.mean()))
    if given.optimizer in ("unknown", "sgd") and rule.misfit < ROUGH:
        rate = max(rate, rule.rate)
    steps = late.steps[-1:] - late.steps[0]
    (expected,) = bowl.forecast(late.parameters[0], min(rate, 1 / bowl.steepest), 0.0, steps)
    promised = expected[:-1] @ features.T @ best / (best @ best) - slope[0]
    half = len(slope) // 2
    return bool(promised > 0.3 and slope[half:].mean() - slope[:half].mean() < promised / 8)


def _broadcast_gradient(bowl: TableBowl) -> Gradient:
    """A broadcast compares every prediction with every y: in effect, with their mean."""
    flat = np.append(np.zeros(len(bowl.optimum) - 1), bowl.moments.mean[-1])
    return lambda theta: bowl.gradient(theta) - bowl.gradient(flat)


def _gradient(loss: RowLoss, rows: Rows) -> Gradient:
    return LinearLandscape(rows, loss, Scaling.none(rows.X.shape[1]), Settings()).gradient


def _could_be_squared(path: Array, bowl: TableBowl, two_classes: bool) -> bool:
    """Batches make squared error jitter, and a high rate blows it up. Only another loss leads it uphill."""
    excess = bowl.excess(path)
    if not excess[-1] < 1e6 * np.sum(bowl.target**2):
        return True
    parts = np.array_split(path, min(len(path), 40))
    smooth = bowl.excess(np.array([part.mean(axis=0) for part in parts]))
    late = path[len(path) * 3 // 4 :]
    at_rest = bowl.excess(late.mean(axis=0))
    if at_rest < 0.02 * bowl.least_loss or at_rest < 0.5 * bowl.excess(late).mean():
        return True
    rose = at_rest > min(smooth.min(), excess[0]) + 0.03 * bowl.least_loss and at_rest > 1.2 * smooth.min()
    return not (rose or two_classes)
