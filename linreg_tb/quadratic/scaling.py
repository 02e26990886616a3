"""A change of coordinates that reshapes the loss surface, and leaves its lowest point where it is."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from linreg_tb.core.dataset import Array
from linreg_tb.core.landscape import Layout
from linreg_tb.core.stored import aligned_empty, row_blocks


@dataclass(frozen=True, eq=False)
class Scaling:
    """Descent sees the features Z = (X − centre)·matrix."""

    centre: Array  # (features,)
    matrix: Array  # (features, features); a column of zeros for each direction in which the data never vary

    @classmethod
    def none(cls, features: int) -> Self:
        return cls(np.zeros(features), np.eye(features))

    def apply(self, X: Array) -> Array:
        if len(X.shape) == 1:
            return (X - self.centre) @ self.matrix
        Z = aligned_empty(X.shape)
        for rows in row_blocks(X):
            np.matmul(X[rows] - self.centre, self.matrix, out=Z[rows])
        return Z

    def extended(self, intercept: bool) -> Array:
        """The matrix with a row and a column for b."""
        matrix = np.pad(self.matrix, (0, 1))
        matrix[-1, -1] = intercept
        return matrix

    def to_units(self, scaled: Array) -> Array:
        """(w…, b) for Z → (w…, b) for X, for one point or many."""
        w = scaled[..., :-1] @ self.matrix.T
        return np.concatenate([w, (scaled[..., -1] - w @ self.centre)[..., None]], axis=-1)

    def to_scaled(self, parameters: Array) -> Array:
        """The inverse of `to_units`."""
        w, diagonal = parameters[..., :-1], np.diag(self.matrix)
        if np.count_nonzero(self.matrix) == np.count_nonzero(diagonal):  # then a zero stays exactly zero
            scaled = w / np.where(diagonal, diagonal, np.inf)
        else:
            lengths = np.linalg.norm(self.matrix, axis=1)
            lengths[lengths == 0] = 1  # features in very different units must not look like a lost rank
            scaled = np.linalg.lstsq(self.matrix / lengths[:, None], (w / lengths).T)[0].T
        return np.concatenate([scaled, (parameters[..., -1] + w @ self.centre)[..., None]], axis=-1)


@dataclass(frozen=True, eq=False)
class NetworkScaling:
    """The network sees scaled features, and learns (y − centre) / spread."""

    features: Scaling
    centre: float = 0.0
    spread: float = 1.0

    def to_units(self, layout: Layout, path: Array) -> Array:
        """The parameters of the same network for the data as they are. Of one θ, or of many."""
        path = path.copy()
        scaled = layout.split(path)  # these are views of `path`
        scaled["W1"][...] = self.features.matrix @ scaled["W1"]
        scaled["b1"] -= self.features.centre @ scaled["W1"]
        scaled["w"] *= self.spread
        scaled["b"][...] = self.centre + self.spread * scaled["b"]
        return path

    def arrays(self) -> dict[str, Array]:
        target = np.array([self.centre, self.spread])
        return {"centre": self.features.centre, "matrix": self.features.matrix, "target_scaling": target}
