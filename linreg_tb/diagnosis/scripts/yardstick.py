"""How well a model predicts, and how well these data can be predicted at all.

A *miss* is 0 for perfect predictions, and 1 for those no better than always giving the average.
"""

import numpy as np

from linreg_tb.core.dataset import Array

ROWS = 400
FEW_ROWS = 16  # too few to leave one out: a truth table, say
_WIDTHS = (2.0, 0.25, 0.02)  # of the typical squared distance between two rows
_RIDGES = (1e-4, 1e-2, 0.3, 10.0)


def right_share(predicted: Array, y: Array) -> float:
    """Both are (rows, classes) probabilities, or (rows, labels) for labels that may go together."""
    if y.shape[1] > 1 and np.allclose(y.sum(axis=1), 1, atol=1e-3):
        return float(np.mean(predicted.argmax(axis=1) == y.argmax(axis=1)))
    return float(np.mean((predicted > 0.5) == (y > 0.5)))


def unexplained(predicted: Array, y: Array) -> float:
    """1 − R². Where y never varies, its size stands in for its spread."""
    spread = np.mean((y - y.mean(axis=0)) ** 2) or np.mean(y**2) or 1.0
    return float(np.nan_to_num(np.mean((predicted - y) ** 2) / spread, nan=np.inf, posinf=np.inf))


def miss(predicted: Array, y: Array, classes: bool) -> float:
    """For classes, being sure counts as much as being right."""
    if not classes:
        return unexplained(predicted, y)
    wrong_by_guessing = 1 - right_share(np.broadcast_to(y.mean(axis=0), y.shape), y)
    wrong = (1 - right_share(predicted, y)) / max(wrong_by_guessing, 0.2)
    unsure = unexplained(predicted, y)
    if unsure > 0.99:  # at 0.5 all over, which side a row falls on is chance
        wrong = max(wrong, 1.0)
    return (unsure + wrong) / 2


def attainable(X: Array, y: Array, classes: bool, curved: bool = True) -> Array:
    """The best predictions of a plane or a smooth curve (kernel ridge), each made without its own row."""
    if curved and classes and len(y) <= FEW_ROWS:
        twins = (X[:, None] == X).all(axis=2)
        return twins @ y / twins.sum(axis=1, keepdims=True)
    Z = (X - X.mean(axis=0)) / np.where(X.std(axis=0) > 0, X.std(axis=0), 1) / np.sqrt(X.shape[1])
    products = Z @ Z.T
    distances = np.diag(products)[:, None] + np.diag(products) - 2 * products
    centred, candidates = y - y.mean(axis=0), [np.broadcast_to(y.mean(axis=0), y.shape)]
    for kernel in (products, *(np.exp(-distances / (2 * width)) for width in _WIDTHS if curved)):
        sizes, axes = np.linalg.eigh(kernel + 1)
        for ridge in _RIDGES:
            inverse = 1 / (sizes.clip(0) + ridge)
            left_out = axes @ (inverse[:, None] * (axes.T @ centred)) / (axes**2 @ inverse)[:, None]
            candidates.append((y - left_out).clip(0, 1) if classes else y - left_out)
    return min(candidates, key=lambda predicted: miss(predicted, y, classes))
