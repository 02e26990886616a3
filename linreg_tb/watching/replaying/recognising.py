"""Tell, from values alone, whether a loss is quadratic, what it is called, and whether a model is a line."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from linreg_tb.core.dataset import Array
from linreg_tb.core.limits import MAX_FEATURES
from linreg_tb.diagnosis.scripts.anatomy import Anatomy
from linreg_tb.graphs.landscape import GraphLandscape
from linreg_tb.graphs.ops import Tensor, ancestors
from linreg_tb.quadratic.bowl import Bowl

NAMES = ("MSE", "SSE", "½ MSE", "½ SSE", "cross-entropy", "MAE", "RMSE", "Huber")
FAR = (1.0, 1e3, 1e6)  # Huber's loss is quadratic near the optimum, so only distant points tell


@np.errstate(all="ignore")
def as_bowl(graph: GraphLandscape) -> Bowl | None:
    random_ops = any("Random" in op.type for op in ancestors([graph.objective.op]))
    if not graph.precise or graph.layout.size > MAX_FEATURES + 1 or random_ops:
        return None
    start, random, rough = graph.somewhere, np.random.default_rng(0), graph.rough()
    # Along any line, a quadratic has no third difference. Most other losses fail here, cheaply.
    losses = rough.loss(start + np.arange(4)[:, None] * random.normal(size=len(start)))
    if not abs(np.diff(losses, 3)[0]) <= 1e-8 * np.abs(losses).max():
        return None
    bowl = Bowl.like(graph, start)
    bowl = bowl and Bowl.like(graph, bowl.optimum)  # again, where the gradient is small and rounds least
    if not bowl:
        return None
    points = np.array([start, *(bowl.optimum + far * random.normal(size=len(start)) for far in FAR * 2)])
    real = graph.loss(points)
    return bowl if np.allclose(bowl.loss(points), real, rtol=1e-7, atol=1e-12 * abs(real[0])) else None


@np.errstate(all="ignore")
def loss_name(graph: GraphLandscape, parts: Anatomy, reached: Array) -> str:
    """Empty if it is none of a course's first losses, or has a penalty added.

    Far from the data many losses agree, so it must hold where the descent ended too.
    """
    graph, roles, names = replace(graph, dropout=False), graph.roles, set(NAMES)
    assert roles
    points = [graph.somewhere, 0.1 * graph.somewhere, *([reached] if np.isfinite(reached).all() else [])]
    for batch in graph.batches[: 1 + 16 // graph.row_layout.count(graph.batches[0])]:
        one = graph.on(graph.row_layout.rows_of(batch), [batch])
        for theta in points:
            guess, y = (
                one.over_rows(each, theta, one.table).astype(float)
                for each in (roles.prediction, parts.target)
            )
            y = parts.as_given(y)
            if np.isfinite(loss := one.loss(theta)):
                names &= {
                    name
                    for name, value in _usual(guess, y, roles.scale)
                    if np.isclose(value, loss, 1e-4, 1e-10)
                }
    return "" if names == set(NAMES) else next((name for name in NAMES if name in names), "")


def _usual(guess: Array, y: Array, scale: str) -> Iterator[tuple[str, Any]]:
    if guess.shape == y.shape:
        miss = np.abs(guess - y)
        squares = {"MSE": np.mean(miss**2), "SSE": np.sum(miss**2)}
        yield from [*squares.items(), *((f"½ {name}", value / 2) for name, value in squares.items())]
        yield from [("RMSE", np.sqrt(squares["MSE"])), ("MAE", miss.mean())]
        yield "Huber", np.where(miss <= 1, miss**2 / 2, miss - 0.5).mean()
    if scale == "logit":
        yield "cross-entropy", np.mean(np.logaddexp(0, guess) - guess * y)
    elif guess.shape[1] == 1:
        yield "cross-entropy", -np.mean(y * np.log(guess) + (1 - y) * np.log(1 - guess))
    elif scale != "value":
        logs = (
            guess - np.logaddexp.reduce(guess, axis=1, keepdims=True) if scale == "logits" else np.log(guess)
        )
        chosen = y if y.shape == guess.shape else y == np.arange(guess.shape[1])
        yield "cross-entropy", -np.mean(np.sum(chosen * logs, axis=1))


@np.errstate(all="ignore")
def as_line(graph: GraphLandscape, X: Array, classes: int) -> Callable[[Array], Array] | None:
    """θ → (w…, b), where the prediction, or the log-odds of the second of two classes, is Xw + b."""
    assert graph.roles
    score = graph.roles.prediction
    if classes and score.origin.op.type == "Sigmoid":
        score = score.origin.op.inputs[0]
    elif classes and graph.roles.scale != "logit":
        return None
    if not graph.precise or X.shape[1] > MAX_FEATURES or graph.layout.size > MAX_FEATURES + 1:
        return None
    X = np.nan_to_num(X[:50], posinf=0, neginf=0)
    sizes = np.abs(X).max(axis=0).clip(1)
    probes = np.vstack([np.diag(sizes), np.zeros(len(sizes))])

    def line(theta: Array) -> Array:
        *at_probes, b = _scores(graph, score, theta, probes)
        return np.append((np.array(at_probes) - b) / sizes, b)

    random = np.random.default_rng(0)
    for theta in graph.somewhere + random.normal(size=(2, graph.layout.size)):
        rows = np.vstack([X, -3 * X])
        real, (*w, b) = _scores(graph, score, theta, rows), line(theta)
        if not np.allclose(rows @ w + b, real, rtol=1e-9, atol=1e-9 * np.abs(real).max()) or not np.any(w):
            return None
    return line


def _scores(graph: GraphLandscape, score: Tensor, theta: Array, X: Array) -> Array:
    return graph.over_rows(score, theta, graph.inputs_for(X))[:, 0]
