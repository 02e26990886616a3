"""A data set, split and measured, with the settings to train on it."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np

from linreg_tb.core.dataset import Array, Dataset
from linreg_tb.core.errors import InputError
from linreg_tb.core.settings import Settings
from linreg_tb.quadratic.bowl import Bowl
from linreg_tb.quadratic.moments import Moments
from linreg_tb.quadratic.tuning import tune

SAMPLE_ROWS = 10_000
SAMPLE_CELLS = 2_000_000


@dataclass(frozen=True, eq=False)
class Part:
    """The training rows, or the test rows."""

    X: Array
    y: Array

    @cached_property
    def moments(self) -> Moments:
        return Moments.of(self.X, self.y)

    @cached_property
    def sample(self) -> "Part":
        return self.at_most(min(SAMPLE_ROWS, SAMPLE_CELLS // self.X.shape[1]))

    def at_most(self, rows: int) -> "Part":
        if len(self.y) <= rows:
            return self
        chosen = np.sort(np.random.default_rng(0).choice(len(self.y), rows, replace=False))
        return Part(self.X[chosen], self.y[chosen])


def split(data: Dataset, test_fraction: float, seed: int) -> tuple[Part, Part | None]:
    rows = len(data.y)
    if rows < 2:
        raise InputError("There is only one usable row, and a line needs at least two.")
    if not test_fraction:
        return Part(data.X, data.y), None
    held_out = round(rows * test_fraction)
    if not 1 <= held_out <= rows - 2:
        raise InputError(
            f"--test-fraction {test_fraction:g} of {rows} rows leaves {held_out} to test and "
            f"{rows - held_out} to train. There must be at least 1 and 2."
        )
    is_test = np.random.default_rng([seed, 1]).permutation(rows) < held_out
    return Part(data.X[~is_test], data.y[~is_test]), Part(data.X[is_test], data.y[is_test])


@dataclass(frozen=True, eq=False)
class Problem:
    data: Dataset
    train: Part
    test: Part | None
    settings: Settings
    bowl: Bowl

    @classmethod
    def of(cls, data: Dataset, given: dict[str, Any], parts: tuple[Part, Part | None] | None = None) -> Self:
        train, test = parts or split(data, given.get("test_fraction", 0), given.get("seed", 0))
        return cls(data, train, test, *tune(given, train.moments, train.X))

    @property
    def rows(self) -> int:
        return len(self.train.y)

    @property
    def batches_per_epoch(self) -> int:
        return self.settings.batches_per_epoch(self.rows)

    @cached_property
    def start(self) -> Array:
        """The first (w…, b) for the scaled features. Drawn here, so that every variant starts alike."""
        random, size = np.random.default_rng(self.settings.seed), self.train.X.shape[1] + 1
        start = np.zeros(size)
        if self.settings.start == "uniform":
            start = random.uniform(0, 1, size)
        elif self.settings.start == "normal":  # truncated at two standard deviations
            draws = random.normal(size=4 * size + 50)
            start = draws[np.abs(draws) < 2][:size]
        elif self.settings.start == "glorot":  # as Keras starts a Dense layer
            start[:-1] = random.uniform(-1, 1, size - 1) * np.sqrt(6 / size)
        start[-1] *= self.settings.intercept
        return start

    @np.errstate(all="ignore")
    def test_loss(self, seen: Array) -> Array:
        """The same kind of loss as in training, with no penalty."""
        assert self.test
        weight = len(self.test.y) if self.settings.loss == "sse" else 1
        return weight * self.test.moments.mse(self.bowl.scaling.to_units(seen))
