"""Which rows each step uses. Every variant draws from here, so the same seed gives the same batches."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from linreg_tb.core.model import layout_of
from linreg_tb.core.settings import Settings

RowNumbers = NDArray[np.intp]
BLOCK_CELLS = 2**20  # few enough to fit in a cache, and for Ctrl-C to be felt at once


class Batches:
    """Each epoch visits every row once, in batches of `size`. Its last batch may be shorter."""

    def __init__(self, rows: int, features: int, settings: Settings) -> None:
        self.rows = rows
        self.size = min(settings.batch_size or rows, rows)
        self.fixed_size = None if rows % self.size else self.size  # of every batch, for a graph's shapes
        self.per_epoch = settings.batches_per_epoch(rows)
        self.epochs = settings.epochs
        self.shuffled = settings.shuffle and self.per_epoch > 1
        self._seed = settings.seed
        row_cells = max(features + 1, layout_of(features, settings.hidden).size // 8)
        self._block_rows = max(1, BLOCK_CELLS // (row_cells * self.size)) * self.size
        self.block_epochs = max(1, self._block_rows // rows)

    def blocks(self) -> Iterator[RowNumbers]:
        """Row numbers in bulk: several epochs (one a line), or a piece of one long epoch."""
        for first in range(0, self.epochs, self.block_epochs):
            order = self._order(first, min(self.block_epochs, self.epochs - first))
            for start in range(0, self.rows, self._block_rows):
                yield order[:, start : start + self._block_rows]

    def __iter__(self) -> Iterator[RowNumbers]:
        for block in self.blocks():
            for epoch in block:
                for start in range(0, len(epoch), self.size):
                    yield epoch[start : start + self.size]

    def at(self, steps: list[int]) -> Iterator[RowNumbers]:
        """The batch that moves the parameters on from each of these steps, which are in order."""
        first, order = -1, np.empty((0, 0), np.intp)
        for step in steps:
            epoch, batch = divmod(step, self.per_epoch)
            if first != epoch - epoch % self.block_epochs:
                first = epoch - epoch % self.block_epochs
                order = self._order(first, min(self.block_epochs, self.epochs + 1 - first))
            yield order[epoch - first, batch * self.size : (batch + 1) * self.size]

    def _order(self, first_epoch: int, epochs: int) -> RowNumbers:
        in_file_order = np.broadcast_to(np.arange(self.rows), (epochs, self.rows))
        if not self.shuffled:
            return in_file_order
        order = in_file_order.copy()
        return np.random.default_rng([self._seed, 2, first_epoch]).permuted(order, axis=1, out=order)
