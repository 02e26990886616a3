"""What the kit trains, in numpy: a line, which may stand on hidden layers. It predicts without TensorFlow."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from linreg_tb.core.dataset import Array
from linreg_tb.core.landscape import Layout

CHUNK_CELLS = 2**16  # a layer's values for a chunk of rows stay in the processor's cache


def sigmoid(score: Array) -> Array:
    return np.asarray(1 / (1 + np.exp(np.minimum(-score, 700))))


ACTIVATIONS: dict[str, Callable[[Array], Array]] = {
    "tanh": np.tanh,
    "relu": lambda values: np.maximum(values, 0),
    "sigmoid": sigmoid,
    "linear": lambda values: values,
}


def layout_of(features: int, hidden: Sequence[int] = ()) -> Layout:
    """W1 and b1, W2 and b2, and so on for the hidden layers, and then the line's own w and b."""
    widths, shapes = [features, *hidden], dict[str, tuple[int, ...]]()
    for layer, (inputs, units) in enumerate(pairwise(widths), 1):
        shapes |= {f"W{layer}": (inputs, units), f"b{layer}": (units,)}
    return Layout({**shapes, "w": (widths[-1],), "b": ()})


@dataclass(frozen=True, eq=False)
class Model:
    parameters: Mapping[str, Array]  # as in `layout_of`
    activation: str = "linear"
    logistic: bool = False  # then the score is the log-odds of the second class

    @property
    def depth(self) -> int:
        return len(self.parameters) // 2 - 1

    def layers(self, X: Array) -> list[Array]:
        """X, and then each hidden layer's values: (rows, units)."""
        values = [X]
        for layer in range(1, self.depth + 1):
            sums = values[-1] @ self.parameters[f"W{layer}"]
            sums += self.parameters[f"b{layer}"]
            values.append(ACTIVATIONS[self.activation](sums))
        return values

    def score(self, X: Array) -> Array:
        """(rows,): ŷ, or the log-odds."""
        chunk = max(256, CHUNK_CELLS // max(X.shape[1], len(self.parameters["w"])))
        score = np.empty(len(X))
        for start in range(0, len(X), chunk):
            score[start : start + chunk] = self.layers(X[start : start + chunk])[-1] @ self.parameters["w"]
        return score + self.parameters["b"]

    def predict(self, X: Array) -> Array:
        """(rows,): ŷ, or the probability of the second class."""
        return sigmoid(self.score(X)) if self.logistic else self.score(X)
