"""Tell a script's test rows: those on which it works out its loss, and never trains."""

from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from itertools import permutations
from typing import Any

import numpy as np

from linreg_tb.core.dataset import Array
from linreg_tb.graphs.feeding import Arrays, length
from linreg_tb.graphs.landscape import GraphLandscape
from linreg_tb.graphs.ops import Op
from linreg_tb.graphs.replay import ReplayError
from linreg_tb.watching.replaying.pool import row_hashes

MOST_ARRAYS = 4  # behind one number: each order of them is tried
MOST_SINGLE_ROWS = 1_000
MOST_SHARED = 0.3  # of a batch's rows: real data repeat some rows by chance


class HeldOut:
    def __init__(self, training: GraphLandscape) -> None:
        self._training = training
        self._seen: set[int] = set()  # among the test rows so far
        self.batches: list[Arrays[Op]] = []

    @cached_property
    def graph(self) -> GraphLandscape:
        """The loss as it is when nothing is trained."""
        return replace(self._training, dropout=False)

    def take_if_new(self, batch: Arrays[Op]) -> None:
        if self._is_stacked(batch):  # the script trains on one row at a time, and tests on many at once
            for row in zip(*(batch[op][:MOST_SINGLE_ROWS] for op in self.graph.table), strict=False):
                self.take_if_new(batch | dict(zip(self.graph.table, map(np.asarray, row), strict=True)))
        elif self._is_new(batch):
            self.batches.append(batch)
            self._seen |= set(row_hashes(self.graph.row_layout.rows_of(batch)).tolist())

    def take_if_scored(self, scores: list[float], arrays: list[Any], theta: Array) -> None:
        """The arrays are X and y, in some order, if the loss on them is one of the script's own numbers."""
        graph, usual = self.graph, self.graph.batches[0]
        for order in permutations(arrays, len(graph.table)) if len(arrays) <= MOST_ARRAYS else ():
            batch = usual | dict(zip(graph.table, order, strict=True))
            with suppress(ReplayError):
                if self._is_new(batch):
                    rows = graph.row_layout.rows_of(batch)
                    mean = graph.on(rows).loss(theta)
                    summed = mean * length(rows) / graph.row_layout.count(usual)
                    if np.isclose([[mean], [summed]], scores, rtol=1e-4, atol=0).any():
                        self.take_if_new(batch)

    def _known(self, hashes: Any) -> Any:
        return np.isin(hashes, self._trained_on) | [each in self._seen for each in hashes.tolist()]

    @cached_property
    def _trained_on(self) -> Any:
        return row_hashes(self._training.table)

    def _is_stacked(self, batch: Arrays[Op]) -> bool:
        axes = self.graph.row_layout.axes
        return bool(axes) and all(
            axes[op] is None and op in batch and batch[op].ndim == rows.ndim
            for op, rows in self.graph.table.items()
        )

    def _is_new(self, batch: Arrays[Op]) -> bool:
        table = self.graph.table
        with suppress(KeyError, TypeError, ValueError):
            rows = self.graph.row_layout.rows_of(batch)
            alike = all(each.shape == (length(rows), *table[op].shape[1:]) for op, each in rows.items())
            return bool(rows and alike and self._known(row_hashes(rows)).mean() < MOST_SHARED)
        return False
