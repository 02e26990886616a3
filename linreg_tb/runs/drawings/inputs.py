"""Whether a model's features all come from one or two inputs, over which it can then be drawn."""

from dataclasses import dataclass
from itertools import combinations
from typing import Self

import numpy as np

from linreg_tb.core.dataset import Array

MOST_FEATURES = 45  # every product of two inputs, up to the eighth power
CURVE_POINTS = 120
MAP_NUMBERS = 3_200  # for all the classes together
MARGIN = 0.06


@dataclass(frozen=True, eq=False)
class Inputs:
    columns: list[int]  # of X
    powers: Array  # (inputs, features): a feature is the product of the inputs to these powers
    values: Array  # (rows, inputs)

    @classmethod
    def of(cls, X: Array) -> Self | None:
        """Found from the numbers, as a script makes its x² and x·y without saying so."""
        features, X = X.shape[1], X[np.isfinite(X).all(axis=1)]
        if features > MOST_FEATURES or not len(X):
            return None
        logs = np.log(np.abs(X[(X != 0).all(axis=1)][:50]))
        # Powers and products are sums among the logarithms, so these have no more directions than inputs.
        if len(logs) > 2 and np.linalg.matrix_rank(logs, tol=1e-4) <= 2:
            for columns in map(list, [*combinations(range(features), 1), *combinations(range(features), 2)]):
                powers = np.linalg.lstsq(logs[:, columns], logs)[0].round()
                found = cls(columns, powers, X[:, columns])
                if powers.min() >= 0 and np.allclose(found.features(found.values), X, rtol=1e-5, atol=0):
                    return found
        return cls(list(range(features)), np.eye(features), X) if features <= 2 else None

    def features(self, values: Array) -> Array:
        return np.prod(values[:, :, None] ** self.powers, axis=1)

    def along(self, points: int = CURVE_POINTS) -> Array:
        """Rows of X that cross each input's range in turn, with the other input at its mean."""
        lines = []
        for index, ticks in enumerate(self._ticks(points)):
            lines.append(np.tile(self.values.mean(axis=0), (points, 1)))
            lines[-1][:, index] = ticks
        return self.features(np.vstack(lines))

    def over(self, side: int) -> Array:
        """Rows of X on a square grid over two inputs. The first changes fastest."""
        return self.features(np.column_stack([each.ravel() for each in np.meshgrid(*self._ticks(side))]))

    def _ticks(self, count: int) -> Array:
        low, high = self.values.min(axis=0), self.values.max(axis=0)
        margin = MARGIN * np.where(high > low, high - low, np.abs(high) + 1)
        return np.linspace(low - margin, high + margin, count).T
