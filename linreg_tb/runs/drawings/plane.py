"""The loss on a grid, where no formula gives it: over one parameter, two, or a plane through many."""

import math
from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from linreg_tb.core.dataset import Array
from linreg_tb.core.landscape import Landscape
from linreg_tb.core.trace import Trace

CALL_COST = 5e6  # multiply-adds that take as long as one call of a graph, however small
FEWEST_TICKS, MOST_TICKS = 5, 31
DECIDING_NUMBERS = 4_000_000  # of the path, from which the plane is chosen
STUCK = 0.01  # of the first loss
STORED_DIRECTIONS = 1_001  # parameters


def plane(
    landscape: Landscape, trace: Trace, frames: NDArray[np.intp], work: float, cost: float, trained: int
) -> dict[str, Array]:
    """`cost` is a guess at that of one loss, for a landscape that does not know its own.

    Only the first `trained` parameters may move.
    """
    size, near = landscape.layout.size, in_sight(trace)
    if not len(near) or landscape.cost == math.inf:
        return {}
    origin, directions, shares = np.zeros(size), np.eye(min(trained, 2), size), np.ones(2)
    if trained > 2:
        origin = trace.parameters[near[-1]]
        some = near[:: 1 + len(near) // max(4, DECIDING_NUMBERS // size)]
        directions, shares = main_directions(trace.parameters[some] - origin)
    path = np.array([directions @ (theta - origin) for theta in trace.parameters])
    best = (
        np.reshape([] if landscape.optimum is None else landscape.optimum - origin, (-1, size)) @ directions.T
    )
    rough = landscape.rough()

    def loss_at(points: Array) -> Array:
        """A few at a time, as a large model's θs would not all fit in memory."""
        chunks = np.array_split(points, min(len(points), 1 + len(points) * size // DECIDING_NUMBERS))
        return np.concatenate([rough.loss(origin + chunk @ directions) for chunk in chunks])

    held = np.vstack([path[near], best])
    middle, spans = (held.min(axis=0) + held.max(axis=0)) / 2, np.ptp(held, axis=0)
    # Seen from close by, a path that gets nowhere would look like a long way down.
    if not np.ptp(trace.loss[near]) > STUCK * abs(trace.loss[0]):
        spans = np.maximum(spans, max(1.0, np.abs(trace.parameters[0]).max()))
    if trained == 2:
        spans = _evened(spans, path[near[-1]], loss_at, _highest_shown(trace))
    else:
        spans = np.maximum(spans, spans.max() / 2)
    calls = work / (CALL_COST + (rough.cost or cost) + 20 * size)
    count = int(np.clip(math.sqrt(calls), FEWEST_TICKS, MOST_TICKS)) * (3 if trained == 1 else 1)
    ticks = np.linspace(middle - 0.75 * spans, middle + 0.75 * spans, count).T
    grid = np.column_stack([each.ravel() for each in np.meshgrid(*ticks)])

    arrays = {"plane_ticks": ticks, "plane_loss": loss_at(grid), "plane_path": path, "plane_optimum": best}
    if rough is not landscape:
        arrays["plane_rows"] = np.array(rough.rows)
    if size <= STORED_DIRECTIONS:
        arrays["plane_basis"] = np.vstack([directions, origin])
    if trained <= 2:
        return arrays | {"plane_downhill": -landscape.gradient(trace.parameters[frames]) @ directions.T}
    if len(frames) <= calls:
        arrays["plane_under"] = loss_at(path[frames])
    return arrays | {"plane_shares": shares}


def in_sight(trace: Trace) -> NDArray[np.intp]:
    """The points that a chart should hold. A path that climbs far above its start may leave it."""
    finite = np.array([np.isfinite(theta @ theta) for theta in trace.parameters])
    return np.flatnonzero(finite & ((trace.loss <= _highest_shown(trace)) | (np.arange(len(trace)) < 2)))


def main_directions(offsets: Array) -> tuple[Array, Array]:
    """The two unit vectors along which these rows reach furthest, and each one's share of their squares."""
    reach = np.abs(offsets).max() or 1.0
    # Two faint rows more, so that a path that is straight, or stands still, has a plane all the same.
    faint = 1e-9 * np.random.default_rng(0).normal(size=(2, offsets.shape[1]))
    rows = np.vstack([offsets / reach, faint])
    directions = np.linalg.svd(rows, full_matrices=False)[2][:2]
    along = offsets / reach @ directions.T
    directions *= np.where(along[0] > 0, -1, 1)[:, None]  # the path starts at the lower left
    return directions, np.sum(along**2, axis=0) / (np.sum((offsets / reach) ** 2) or 1.0)


def _highest_shown(trace: Trace) -> float:
    return float(trace.loss[0] + 9 * abs(trace.loss[0]))


def _evened(spans: Array, end: Array, loss_at: Callable[[Array], Array], highest: float) -> Array:
    """The shorter of two spans grows towards the longer, as far as the loss stays in sight that way."""
    sideways = np.eye(2)[spans.argmin()]
    for span in spans.max() / 4.0 ** np.arange(12):
        if span <= spans.min() or (loss_at(end + np.outer([-span, span], sideways)) <= highest).all():
            break
    return np.asarray(np.maximum(spans, span))
