"""The outlook of one of the kit's own squared-error runs, on the very batches that it draws."""

import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from linreg_tb.core.batches import Batches
from linreg_tb.core.dataset import Array
from linreg_tb.models.squared import SquaredProblem
from linreg_tb.quadratic.outlook import Outlook, stepping_of
from linreg_tb.quadratic.stability import STEPS, MiniBatches
from linreg_tb.quadratic.tuning import batch_share

EPOCHS_TO_KNOW = 4
STEEP_ROWS = 8


def outlook_of(problem: SquaredProblem) -> Outlook:
    settings = problem.settings
    return Outlook(
        problem.bowl,
        stepping_of(settings),
        settings.lr,
        settings.momentum,
        batch_share(settings, problem.rows),
        _OwnBatches(problem) if settings.batch_size else None,
    )


class _OwnBatches(MiniBatches):
    def __init__(self, problem: SquaredProblem) -> None:
        self._problem = problem
        super().__init__(self._in_order())

    def limit(self, momentum: float, full_limit: float) -> float:
        found = super().limit(momentum, full_limit)
        if len(self.followed) >= EPOCHS_TO_KNOW * self._problem.batches_per_epoch:
            return found
        return min(found, self._limit_of_rare_rows(momentum))

    def _limit_of_rare_rows(self, momentum: float) -> float:
        """The steps that are followed may miss a few very steep rows, such as those of a rare category.

        Along such a row, the mean squared error stays bounded while 1/rate is over
        mean/(2 + 2β) + variance/(2·mean·(1 − β)), of the batches' curvatures.
        """
        X, size = self._problem.train.X, self._problem.settings.batch_size or 1
        chunks = np.array_split(X, 1 + X.size // 2**20)
        lengths = np.concatenate([np.sum(self._rows(chunk) ** 2, axis=1) for chunk in chunks])
        longest = np.argpartition(-lengths, min(STEEP_ROWS, len(X) - 1))[:STEEP_ROWS]
        directions = self._rows(X[longest]).T / np.sqrt(lengths[longest])
        curvatures = (2 * (self._rows(chunk) @ directions) ** 2 for chunk in chunks)
        sums = [[each.sum(axis=0), (each**2).sum(axis=0)] for each in curvatures]
        mean, square = np.sum(sums, axis=0) / len(X)
        variance = (square - mean**2) * (1 - size / len(X)) / size
        inverse = mean / (2 + 2 * momentum) + variance / (2 * mean * (1 - momentum))
        return float(1 / inverse.max() / (size if self._problem.settings.loss == "sse" else 1))

    def _rows(self, X: Array) -> Array:
        settings = self._problem.settings
        design = np.full((len(X), X.shape[1] + 1), float(settings.intercept))
        design[:, :-1] = self._problem.bowl.scaling.apply(X)
        return math.sqrt(settings.gain) * design

    def _in_order(self) -> Iterator[Array]:
        problem, settings, X = self._problem, self._problem.settings, self._problem.train.X
        enough = replace(settings, epochs=math.ceil(STEPS / problem.batches_per_epoch))
        ridge = math.sqrt(settings.l2 * batch_share(settings, problem.rows)) * problem.bowl.scaling.matrix
        ridge = np.pad(ridge, ((0, 0), (0, 1)))
        for rows in Batches(len(X), X.shape[1], enough):
            design = self._rows(X[rows]) / math.sqrt(1 if settings.loss == "sse" else len(rows))
            yield np.vstack([design, ridge]) if settings.l2 else design
