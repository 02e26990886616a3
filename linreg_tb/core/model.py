"""What the kit trains, in numpy: a line, which may stand on hidden layers. It predicts without TensorFlow."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from linreg_tb.core.dataset import Array
from linreg_tb.core.landscape import Layout

CHUNK_CELLS = 2**16  # a layer's values for a chunk of rows stay in the processor's cache


def sigmoid(score: Array) -> Array:
    with np.errstate(over="ignore"):
        return 1 / (1 + np.exp(-score))


def softmax(scores: Array) -> Array:
    """Along the last axis."""
    powers = np.exp(scores - scores.max(axis=-1, keepdims=True))
    return powers / powers.sum(axis=-1, keepdims=True)


ACTIVATIONS: dict[str, Callable[[Array], Array]] = {
    "tanh": np.tanh,
    "relu": lambda values: np.maximum(values, 0),
    "sigmoid": sigmoid,
    "linear": lambda values: values,
}


def on_line(X: Array, line: Array) -> Array:
    """Xw + b, for a line (w…, b)."""
    return X @ line[:-1] + line[-1]


def layout_of(features: int, hidden: Sequence[int] = ()) -> Layout:
    """W1 and b1, W2 and b2, and so on for the hidden layers, and then the line's own w and b."""
    widths, shapes = [features, *hidden], dict[str, tuple[int, ...]]()
    for layer, (inputs, units) in enumerate(pairwise(widths), 1):
        shapes |= {f"W{layer}": (inputs, units), f"b{layer}": (units,)}
    return Layout({**shapes, "w": (widths[-1],), "b": ()})


@dataclass(frozen=True, eq=False)
class Model:
    parameters: Mapping[str, Array]  # as in `layout_of`. With one more axis in front, they are many models.
    activation: str = "linear"
    logistic: bool = False  # then the score is the log-odds of the second class

    @property
    def depth(self) -> int:
        return len(self.parameters) // 2 - 1

    def layers(self, X: Array) -> list[Array]:
        """X, and then each hidden layer's values: (rows, units)."""
        values = [X.T]  # numpy is quickest along the last axis, so that is the long one until the end
        for layer in range(1, self.depth + 1):
            sums = self.parameters[f"W{layer}"].mT @ values[-1]
            sums += self.parameters[f"b{layer}"][..., None]
            values.append(ACTIVATIONS[self.activation](sums))
        return [each.mT for each in values]

    def score(self, X: Array) -> Array:
        """(rows,): ŷ, or the log-odds."""
        w, b = self.parameters["w"], self.parameters["b"]
        chunk = max(256, CHUNK_CELLS // max(X.shape[1], w.size))
        score = np.empty((*b.shape, len(X)))
        for start in range(0, len(X), chunk):
            rows = slice(start, start + chunk)
            score[..., rows] = (self.layers(X[rows])[-1] @ w[..., None])[..., 0] + b[..., None]
        return score

    def misses(self, X: Array, y: Array) -> Array:
        """(rows,): |ŷ − y|, in one array, since a long table's are large."""
        score = self.score(X)
        return np.abs(np.subtract(score, y, out=score), out=score)

    def predict(self, X: Array) -> Array:
        """(rows,): ŷ, or the probability of the second class."""
        return sigmoid(self.score(X)) if self.logistic else self.score(X)
