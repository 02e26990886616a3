"""A change of coordinates that reshapes the loss surface, and leaves its lowest point where it is."""

from dataclasses import dataclass

import numpy as np

from linreg_tb.core.dataset import Array


@dataclass(frozen=True, eq=False)
class Scaling:
    """Descent sees the features Z = (X − centre)·matrix."""

    centre: Array  # (features,)
    matrix: Array  # (features, features); a column of zeros for each direction in which the data never vary

    def apply(self, X: Array) -> Array:
        return (X - self.centre) @ self.matrix

    def to_units(self, seen: Array) -> Array:
        """(w…, b) for Z → (w…, b) for X, for one point or many."""
        w = seen[..., :-1] @ self.matrix.T
        return np.concatenate([w, (seen[..., -1] - w @ self.centre)[..., None]], axis=-1)

    def to_seen(self, parameters: Array) -> Array:
        """The inverse of `to_units`, for one point."""
        w, b = parameters[:-1], parameters[-1]
        lengths = np.linalg.norm(self.matrix, axis=1)
        lengths[lengths == 0] = 1  # features in very different units must not look like a lost rank
        seen = np.linalg.lstsq(self.matrix / lengths[:, None], w / lengths)[0]
        return np.append(seen, b + w @ self.centre)
