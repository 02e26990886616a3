"""Early stopping: watch the test loss after each epoch, and remember the best step."""

import math
from collections.abc import Callable

import numpy as np

from linreg_tb.core.dataset import Array

AT_ONCE = 64  # epochs whose test loss is worked out together


class Patience:
    def __init__(self, epochs: int, per_epoch: int, test_loss: Callable[[Array], Array]) -> None:
        self._steps, self._per_epoch, self._test_loss = epochs * per_epoch, per_epoch, test_loss
        self._least = math.inf
        self.best: tuple[int, Array] | None = None  # the step, and its θ
        self.ran_out = False

    @np.errstate(all="ignore")
    def cut(self, before: int, path: Array) -> Array:
        """`path` follows step `before`. Gives it up to where patience runs out."""
        ends = np.arange(-(before + 1) % self._per_epoch, len(path), self._per_epoch)
        for first in range(0, len(ends), AT_ONCE):
            some = ends[first : first + AT_ONCE]
            for end, loss in zip(some.tolist(), self._test_loss(path[some]).tolist(), strict=True):
                if self.best is None or loss < self._least:
                    self.best, self._least = (before + end + 1, path[end].copy()), loss
                elif before + end + 1 - self.best[0] >= self._steps:
                    self.ran_out = True
                    return path[: end + 1]
        return path
