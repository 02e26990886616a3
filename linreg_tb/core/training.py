"""All that is known of a training but its path. The kit's own trainers and watched scripts each make one."""

import hashlib
import math
from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from linreg_tb.core.dataset import Array
from linreg_tb.core.landscape import Landscape
from linreg_tb.core.settings import Settings
from linreg_tb.core.trace import Trace

SAMPLE_ROWS = 10_000
SAMPLE_CELLS = 2_000_000
SMALL_PARAMETER = 16  # numbers: up to this many, each gets a curve of its own
MOST_CURVES = 64
LISTED_PARAMETER = 100  # numbers: up to this many, `run.json` has their values


@dataclass(frozen=True, eq=False)
class Rows:
    """The training rows, or the test rows, in the data's own units."""

    X: Array  # (rows, features)
    y: Array  # (rows,); for classes, the class's number

    @cached_property
    def sample(self) -> Self:
        return self._drawn(self._sample_size)

    def at_most(self, rows: int) -> Self:
        """Picking rows out of a long table is slow, so a few are picked out of its sample."""
        return (self.sample if rows <= self._sample_size else self)._drawn(rows)

    @property
    def _sample_size(self) -> int:
        return int(min(SAMPLE_ROWS, SAMPLE_CELLS // self.X.shape[1]))

    def _drawn(self, rows: int) -> Self:
        if len(self.y) <= rows:
            return self
        chosen = some_rows(len(self.y), rows)
        return type(self)(self.X[chosen], self.y[chosen])


class Training(ABC):
    """`path` is many θ, one a row."""

    settings: Settings
    train: Rows | None  # None where the inputs are no table of X and y
    test: Rows | None

    @property
    @abstractmethod
    def landscape(self) -> Landscape: ...

    @abstractmethod
    def results(self, theta: Array, verdict: str) -> dict[str, Any]:
        """The fields of `run.json` that describe the data, and the model that ended at θ."""

    @abstractmethod
    def distributions(self, theta: Array) -> dict[str, Array]:
        """The numbers for each histogram."""

    def curves(self, trace: Trace) -> dict[str, Array]:
        """More curves that only the loop knows, such as `loss_test` and `lr`. NaN marks a gap."""
        return {}

    def scalars(self, path: Array) -> dict[str, Array]:
        """A curve for each number of the small parameters, under its own name."""
        layout, curves = self.landscape.layout, dict[str, Array]()
        for name, values in layout.split(path).items():
            size = int(np.prod(layout.shapes[name]))
            if size <= SMALL_PARAMETER and len(curves) + size <= MOST_CURVES:
                curves |= zip(layout.tags(name), values.reshape(len(path), size).T, strict=True)
        return curves

    def line(self, path: Array) -> Array | None:
        """(w…, b) in the data's units, where the model is linear in its features."""
        return None

    def arrays(self) -> dict[str, Array]:
        """What a run stores so that the views can rebuild an exact landscape, if there is one."""
        return {}


def some_rows(rows: int, count: int) -> NDArray[np.int64]:
    """Their numbers, in order. They are drawn at random, but the same every time."""
    return np.sort(np.random.default_rng(0).choice(rows, count, replace=False))


def line_tags(features: Iterable[str]) -> list[str]:
    return [*(f"w/{name}" for name in features), "b"]


def named_line(features: Iterable[str], line: Iterable[float]) -> dict[str, Any]:
    *w, b = map(float, line)
    return {"w": dict(zip(features, w, strict=True)), "b": b}


def small_values(parameters: Mapping[str, Array]) -> dict[str, Any]:
    """Every parameter's name, with None in place of the values of a large one."""
    return {
        name: each.tolist() if each.size <= LISTED_PARAMETER else None for name, each in parameters.items()
    }


def fingerprint(*arrays: Array) -> str:
    return hashlib.sha256(b"".join(each.tobytes() for each in arrays)).hexdigest()[:16]


def number_scores(mse: float, variance: float) -> dict[str, Any]:
    return {"mse": mse, "rmse": math.sqrt(mse), "r2": 1 - mse / variance if variance else math.nan}


def confusion_of(truth: NDArray[Any], chosen: NDArray[Any], classes: int) -> NDArray[np.intp]:
    """How many rows there are of each true class (down) that got each class (across)."""
    cells = (truth * classes + chosen).astype(np.intp)
    return np.bincount(cells, minlength=classes**2).reshape(classes, classes)
