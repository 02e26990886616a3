"""The loss on a grid, where no formula gives it: over one parameter, two, or a plane through many."""

import math

import numpy as np
from numpy.typing import NDArray

from linreg_tb.core.dataset import Array
from linreg_tb.core.landscape import Landscape
from linreg_tb.core.trace import Trace

CALL_COST = 5e6  # multiply-adds that take as long as one call of a graph, however small
FEWEST_TICKS, MOST_TICKS = 5, 31
DECIDING_NUMBERS = 4_000_000  # of the path, from which the plane is chosen
MOST_STRETCH = 12  # up to here, two parameters get ranges of the same length
STUCK = 0.01  # of the first loss
STORED_DIRECTIONS = 1_001  # parameters


def plane(
    landscape: Landscape, trace: Trace, frames: NDArray[np.intp], work: float, cost: float
) -> dict[str, Array]:
    """`cost` is a guess at that of one loss, for a landscape that does not know its own."""
    size, near = landscape.layout.size, in_sight(trace)
    if not len(near) or landscape.cost == math.inf:
        return {}
    optimum = landscape.optimum
    marks = np.empty((0, size)) if optimum is None else optimum[None]
    origin, directions, shares = np.zeros(size), np.eye(min(size, 2), size), np.ones(min(size, 2))
    if size > 2:
        origin = trace.parameters[near[-1]]
        some = near[trace[near].spread(max(4, DECIDING_NUMBERS // size))] if size > 4_000 else near
        directions, shares = main_directions(trace.parameters[some] - origin)
    path = np.array([directions @ (theta - origin) for theta in trace.parameters])
    marks = (marks - origin) @ directions.T

    rough = landscape.rough()
    calls = work / (CALL_COST + (rough.cost or cost) + 20 * size)
    count = int(np.clip(math.sqrt(calls), FEWEST_TICKS, MOST_TICKS))
    # Seen from close by, a path that gets nowhere would look like a long way down.
    stuck = not np.ptp(trace.loss[near]) > STUCK * abs(trace.loss[0])
    shortest = max(1.0, np.abs(trace.parameters[0]).max()) if stuck else 0.0
    ticks = np.linspace(
        *_window(np.vstack([path[near], marks]), size, shortest), count if size > 1 else 3 * count
    ).T

    def loss_at(points: Array) -> Array:
        """A few at a time, as a large model's θs would not all fit in memory."""
        chunks = np.array_split(points, min(len(points), 1 + len(points) * size // DECIDING_NUMBERS))
        return np.concatenate([rough.loss(origin + chunk @ directions) for chunk in chunks])

    grid = np.column_stack([each.ravel() for each in np.meshgrid(*ticks)])
    arrays = {"plane_ticks": ticks, "plane_loss": loss_at(grid), "plane_path": path, "plane_optimum": marks}
    if rough is not landscape:
        arrays["plane_rows"] = np.array(rough.rows)
    if size <= STORED_DIRECTIONS:
        arrays["plane_basis"] = np.vstack([directions, origin])
    if size <= 2:
        return arrays | {"plane_downhill": -landscape.gradient(trace.parameters[frames])}
    if len(frames) <= calls:
        arrays["plane_under"] = loss_at(path[frames])
    return arrays | {"plane_shares": shares}


def in_sight(trace: Trace) -> NDArray[np.intp]:
    """The points that a chart should hold. A path that climbs far above its start may leave it."""
    finite = np.array([np.isfinite(theta @ theta) for theta in trace.parameters])
    start = trace.loss[0]
    return np.flatnonzero(finite & ((trace.loss <= start + 9 * abs(start)) | (np.arange(len(trace)) < 2)))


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


def _window(points: Array, size: int, shortest: float) -> tuple[Array, Array]:
    low, high = points.min(axis=0), points.max(axis=0)
    spans, longest = high - low, max((high - low).max(), shortest) or 1.0
    if size > 2:
        spans = np.maximum(spans, longest / 2)
    else:
        spans = np.where((spans <= shortest) | (spans * MOST_STRETCH > longest), longest, spans)
    return (low + high) / 2 - 0.75 * spans, (low + high) / 2 + 0.75 * spans
