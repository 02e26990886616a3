"""The lowest point of a line's convex loss, found by other means than gradient descent."""

import math
from dataclasses import dataclass

import numpy as np

from linreg_tb.core.dataset import Array
from linreg_tb.core.model import on_line
from linreg_tb.models.linear import LinearLandscape

MOST_ITERATIONS = 100
DAMPING = 1e-14  # of the steepest curvature: along a flat direction, stay where you are


@dataclass(frozen=True, eq=False)
class Separation:
    """Along `direction` the log loss falls for ever, as `rows` of the rows grow ever more certain."""

    direction: Array
    rows: int


def newton(landscape: LinearLandscape, theta: Array, unit: float) -> Array | Separation:
    """Jump to the bottom of the bowl that fits here, again and again. `unit` is a typical change of score."""
    may_separate = landscape.settings.loss == "logistic" and not landscape.settings.penalised
    loss, gradient, hessian = landscape.around(theta)
    for iteration in range(MOST_ITERATIONS):
        hessian += DAMPING * (hessian.max() or 1.0) * np.eye(len(theta))
        step = _lasso_step(hessian, gradient, landscape.l1_slopes, theta)
        if np.abs(step).max() <= 1e-7 * unit + 1e-14 * np.abs(theta).max():
            return theta + step
        if may_separate and iteration >= 5 and (parted := _separation(landscape, theta, step, iteration)):
            return parted
        allowed = loss * (1 + 1e-14)
        loss, gradient, hessian = landscape.around(theta + step)
        if loss > allowed:
            while landscape.loss(theta + step) > allowed:
                step = step / 2
            loss, gradient, hessian = landscape.around(theta + step)
        theta = theta + step
    return theta


def _separation(landscape: LinearLandscape, theta: Array, step: Array, iteration: int) -> Separation | None:
    """Its proof is a line that has no row on its wrong side."""
    Z, sides = landscape.scaled.X, 2 * landscape.scaled.y - 1
    margins, gains = (sides * on_line(Z, line) for line in (theta, step))
    if margins.min() > 0 or (margins + 1e4 * gains).min() > 0:
        return Separation(theta, len(sides))
    if gains.min() >= -1e-8 * gains.max() or iteration == MOST_ITERATIONS - 1:
        return Separation(step, int(np.sum(gains > 1e-4 * gains.max())))
    return None


def _lasso_step(hessian: Array, gradient: Array, l1_slopes: Array, theta: Array) -> Array:
    """The step that minimises ½ step·hessian·step + gradient·step + Σ l1_slopes·|θ + step|.

    Given each weight's sign, that is a linear system. A weight that would cross zero is held there, and
    one that is held is let go if the slope at it beats the penalty's.
    """
    at, signs, unpenalised = theta.copy(), np.sign(theta), l1_slopes == 0
    for _ in range(20 * len(theta) + 20):
        free, move = unpenalised | (signs != 0), np.zeros_like(theta)
        slope = gradient + hessian @ (at - theta) + l1_slopes * signs
        move[free] = np.linalg.solve(hessian[np.ix_(free, free)], -slope[free])
        crossing = ~unpenalised & ((at + move) * signs < 0)
        if crossing.any():
            shares = np.where(crossing, -at / np.where(crossing, move, 1), np.inf)
            at += shares.min() * move
            at[shares == shares.min()] = signs[shares == shares.min()] = 0
            continue
        at += move
        slope = gradient + hessian @ (at - theta)
        pulled = ~free & (np.abs(slope) > l1_slopes * (1 + 1e-10))
        if not pulled.any():
            break
        signs[pulled] = -np.sign(slope[pulled])
    return at - theta


def least_absolute(landscape: LinearLandscape) -> Array:
    """An interior-point method.

    Each residual is `over − under`, both positive, and pulls at the line with a force between −1 and 1.
    At the optimum the pulls balance, and each row off the line pulls as hard as it can.
    """
    y, rows, l2 = landscape.scaled.y, landscape.rows, landscape.rows * landscape.l2_curvature
    design = np.column_stack([landscape.scaled.X, np.full(rows, float(landscape.settings.intercept))])
    theta, pull, size = np.zeros(design.shape[1]), np.zeros(rows), np.abs(y).mean() or 1.0
    over, under = np.maximum(-y, 0) + size, np.maximum(y, 0) + size
    below_1, above_minus_1, aim = np.ones(rows), np.ones(rows), 0.1
    for _ in range(3 * MOST_ITERATIONS):
        gap = (over @ below_1 + under @ above_minus_1) / rows  # the loss is at most this far above its least
        if gap <= 1e-11 * np.median(over + under) + 1e-15 * size:
            break
        level = aim * gap / 2
        weights = 1 / (over / below_1 + under / above_minus_1)
        misses = design @ theta - y - level * (1 / below_1 - 1 / above_minus_1)
        system = (design.T * weights) @ design + l2
        system += np.diag(DAMPING * np.diag(system) + (np.diag(system) == 0))
        step = np.linalg.solve(system, -(l2 @ theta + (pull + weights * misses) @ design))
        more_pull = weights * (design @ step + misses)
        positive = (
            (over, (level + over * more_pull) / below_1 - over),
            (under, (level - under * more_pull) / above_minus_1 - under),
            (below_1, -more_pull),
            (above_minus_1, more_pull),
        )
        share = 0.99 / max(0.99, *(np.max(-change / value) for value, change in positive))
        for value, change in (*positive, (theta, step), (pull, more_pull)):
            value += share * change
        aim = max(0.05, 0.5 * (1 - share) ** 2)  # after a short step, aim less far and keep off the walls
    return theta


def robust_spread(residuals: Array, exact: int = 0) -> float:
    """The spread of normal noise with this median size. `exact` rows were fitted exactly."""
    sizes = np.sort(np.abs(residuals))[exact:]
    return 1.4826 * float(np.median(sizes)) if len(sizes) else math.nan
