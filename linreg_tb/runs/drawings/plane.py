"""The loss on a grid, where no formula gives it: over one parameter, two, or a plane through many.

Products of long vectors use `einsum`: `@` would start threads, which only get in the way of TensorFlow's.
"""

import math
from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from linreg_tb.core.dataset import Array
from linreg_tb.core.landscape import Landscape
from linreg_tb.core.trace import Trace

CALL_COST = 5e6  # multiply-adds that take as long as one call of a graph, however small
FEWEST_TICKS, MOST_TICKS = 5, 25
DECIDING_POINTS = 60  # of the path, from which the plane is chosen
NUMBERS_AT_ONCE = 2_000_000  # a large model's θs are taken a few at a time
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
    if trained > 2:
        origin = trace.parameters[near[-1]]
        directions, path, shares = main_plane(trace, near, origin)
    else:
        origin, directions = np.zeros(size), np.eye(trained, size)
        path = trace.parameters[:, :trained]
    optima = [] if landscape.optimum is None else [directions @ (landscape.optimum - origin)]
    best = np.reshape(optima, (-1, len(directions)))
    basis, rough = np.vstack([directions, origin]), landscape.rough()

    def loss_at(points: Array) -> Array:
        mixtures = np.column_stack([points, np.ones(len(points))])
        chunks = np.array_split(mixtures, min(len(points), 1 + len(points) * size // NUMBERS_AT_ONCE))
        return np.concatenate([rough.loss(np.einsum("ij,jk", chunk, basis)) for chunk in chunks])

    held = np.vstack([path[near], best])
    middle, spans = (held.min(axis=0) + held.max(axis=0)) / 2, np.ptp(held, axis=0)
    # Seen from close by, a path that gets nowhere would look like a long way down.
    if not np.ptp(trace.loss[near]) > STUCK * abs(trace.loss[0]):
        spans = np.maximum(spans, max(1.0, np.abs(trace.parameters[0]).max()))
    if trained == 2:
        spans = _evened(spans, path[near[-1]], loss_at, trace.ceiling)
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
        arrays["plane_basis"] = basis
    if trained <= 2:
        return arrays | {"plane_downhill": -landscape.gradient(trace.parameters[frames]) @ directions.T}
    if len(frames) <= calls:
        arrays["plane_under"] = loss_at(path[frames])
    return arrays | {"plane_shares": shares}


def in_sight(trace: Trace) -> NDArray[np.intp]:
    """The points that a chart should hold. A path that climbs far above its start may leave it."""
    finite = np.isfinite(np.einsum("ij,ij->i", trace.parameters, trace.parameters))
    return np.flatnonzero(finite & ((trace.loss <= trace.ceiling) | (np.arange(len(trace)) < 2)))


def main_plane(trace: Trace, near: NDArray[np.intp], origin: Array) -> tuple[Array, Array, Array]:
    """The two directions in which the `near` points reach furthest from `origin`, and the path along them.

    The third result is each direction's share of the path's squared distances.
    """
    most = np.clip(2 * NUMBERS_AT_ONCE // len(origin), 4, DECIDING_POINTS)
    stride = math.ceil(len(near) / most) | 1  # odd, to meet both sides of a zigzag
    directions = _main_directions(trace.parameters[near[::stride]] - origin)
    path, squares = np.empty((len(trace), 2)), np.empty(len(trace))
    for point, theta in enumerate(trace.parameters):
        offset = theta - origin
        path[point], squares[point] = np.einsum("ij,j", directions, offset), np.einsum("j,j", offset, offset)
    return directions, path, np.sum(path[near] ** 2, axis=0) / (squares[near].sum() or 1.0)


def _main_directions(offsets: Array) -> Array:
    """Principal components. The rows are few and long, so they come from the rows' products in pairs."""
    rows = offsets / (np.abs(offsets).max() or 1.0)
    mixtures = np.zeros((2, len(rows)))
    mixtures[: len(rows)] = np.linalg.eigh(rows @ rows.T).eigenvectors.T[::-1][:2]
    # With faint noise, a path that is straight, or stands still, has a plane all the same.
    first, second = mixtures @ rows + 1e-11 * np.random.default_rng(0).uniform(-1, 1, (2, rows.shape[1]))
    first /= np.linalg.norm(first)
    second -= (second @ first) * first
    directions = np.array([first, second / np.linalg.norm(second)])
    directions[directions @ rows[0] > 0] *= -1  # the path starts at the lower left
    return directions


def _evened(spans: Array, end: Array, loss_at: Callable[[Array], Array], highest: float) -> Array:
    """The shorter of two spans grows towards the longer, as far as the loss stays in sight that way."""
    sideways = np.eye(2)[spans.argmin()]
    for span in spans.max() / 4.0 ** np.arange(12):
        if span <= spans.min() or (loss_at(end + np.outer([-span, span], sideways)) <= highest).all():
            break
    return np.maximum(spans, span)
