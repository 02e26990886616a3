"""The least loss that a model can reach, found apart from the script's own optimiser."""

import numpy as np
from numpy.typing import NDArray

from linreg_tb.core.dataset import Array
from linreg_tb.graphs.landscape import GraphLandscape

MOST_STEPS = 120
WORK = 2e9  # multiply-adds
MEMORY = 10


def minimised(graph: GraphLandscape, theta: Array, free: NDArray[np.bool_] | bool = True) -> Array:
    """By L-BFGS, which needs no rate. Only the `free` numbers move."""
    graph = graph.rough()
    loss, gradient = graph.loss(theta), graph.gradient(theta) * free
    history: list[tuple[Array, Array]] = []
    for _ in range(int(np.clip(WORK / graph.cost / 4, 10, MOST_STEPS))):
        move = -_newton_step(gradient, history)
        for _ in range(30):
            if (lower := graph.loss(theta + move)) < loss:
                break
            move /= 3
        else:
            break
        theta, before, loss = theta + move, gradient, lower
        gradient = graph.gradient(theta) * free
        curves_up = move @ (gradient - before) > 0
        history = [*history[-MEMORY:], (move, gradient - before)] if curves_up else []
    return theta


def _newton_step(gradient: Array, history: list[tuple[Array, Array]]) -> Array:
    """The gradient divided by the curvature that the last moves met."""
    if not history:
        return gradient / (np.linalg.norm(gradient) or 1.0)
    step, shares = gradient.copy(), []
    for move, change in reversed(history):
        shares.append(move @ step / (move @ change))
        step -= shares[-1] * change
    move, change = history[-1]
    step *= move @ change / (change @ change)
    for (move, change), share in zip(history, reversed(shares), strict=True):
        step += (share - change @ step / (move @ change)) * move
    return step
