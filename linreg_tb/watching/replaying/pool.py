"""Work out a script's training rows from the batches that its steps were given."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import islice, product
from typing import Any

import numpy as np
from numpy.typing import NDArray

from linreg_tb.graphs.feeding import Arrays, RowLayout, length, picked

LARGE_INPUT = 64  # numbers: a larger array is data, even if it never changes
SURE_DRAWS = 30  # of each row, at random: a row that the data hold twice would stand out by then


@dataclass(frozen=True, eq=False)
class Pool:
    batches: Sequence[Arrays[Any]]  # one epoch, where there are epochs
    table: Arrays[Any]
    whole: bool  # these are all the rows that it trains on

    @classmethod
    def of(
        cls,
        batches: Sequence[Arrays[Any]],
        layout: RowLayout[Any],
        ended: bool,
        named: Sequence[Any] = (),
        given: Sequence[Any] = (),
    ) -> "Pool":
        """`ended`: the script has had no other batches, and will have none.

        The rows may have been drawn from arrays that the script has `named`, or has `given` to Keras.
        """
        if all(batch[key] is batches[0][key] for batch in batches for key in layout.axes) and (
            layout.axes or not changing(batches)
        ):
            return cls(batches[:1], layout.rows_of(batches[0]), True)
        try:
            table = layout.joined(batches)
            hashes = row_hashes(table)
        except (TypeError, ValueError):  # text, or sequences of unlike lengths
            return cls(batches, {}, False)
        ends = np.cumsum([layout.count(batch) for batch in batches])
        sums = np.cumsum(hashes)[ends - 1]  # the same for the same rows, in any order
        for epoch in range(1, len(batches) // 2 + 1):
            rounds = sums[epoch - 1 :: epoch]
            if (np.diff(rounds) == rounds[0]).all():
                return cls(batches[:epoch], picked(table, slice(ends[epoch - 1])), True)
        _, first, counts = np.unique(hashes, return_index=True, return_counts=True)
        sources = _sources(table, hashes, [*given, *named])
        for source in sorted(sources, key=lambda source: -_likelihood(hashes, source)):
            # Random draws leave some rows out. If far more are, the script trains on only a part.
            left_out = np.exp(-len(hashes) / length(source))
            covered = (
                len(hashes) > length(source)
                and np.isin(row_hashes(source), hashes).mean() > 0.95 - 1.1 * left_out
            )
            if covered or (given and length(source) == len(given[0])):
                return cls(batches, source, True)
        evenly = counts.max() <= counts.mean() + 4.5 * np.sqrt(counts.mean())
        if evenly and counts.mean() >= (1.5 if ended else SURE_DRAWS):  # drawn at random, again and again
            return cls(batches, picked(table, np.sort(first)), True)
        return cls(batches, table, ended)


def _sources(table: Arrays[Any], hashes: NDArray[np.uint64], things: Sequence[Any]) -> Iterator[Arrays[Any]]:
    """Tables made of the script's own arrays that hold all these rows."""
    arrays = {
        id(each): each
        for each in things
        if isinstance(each, np.ndarray) and each.ndim and each.dtype.kind in "biuf"
    }
    for rows in sorted({len(each) for each in arrays.values()} - {0}):
        choices = []
        for values in table.values():
            fitting = (
                each for each in arrays.values() if len(each) == rows and each[0].size == values[0].size
            )
            shaped = (each.reshape(rows, *values.shape[1:]).astype(values.dtype) for each in fitting)
            choices.append([each for each in shaped if np.isin(values[:5].ravel()[:5], each).all()][:3])
        for columns in islice(product(*choices), 9):
            if np.isin(hashes, row_hashes(source := dict(zip(table, columns, strict=True)))).all():
                yield source


def _likelihood(hashes: NDArray[np.uint64], source: Arrays[Any]) -> float:
    """Its log: that rows drawn at random from this table are the ones that were seen."""
    rows, counts = np.unique(row_hashes(source), return_counts=True)
    return float(np.log(counts[np.searchsorted(rows, hashes)] / length(source)).sum())


def row_hashes(rows: Arrays[Any]) -> NDArray[np.uint64]:
    cells = np.column_stack([each.reshape(length(rows), -1).astype(np.float64) for each in rows.values()])
    bits = np.ascontiguousarray(cells).view(np.uint64)
    factors = _odd_numbers(bits.shape[1])
    mixed = (bits ^ (bits >> np.uint64(32))) @ factors
    mixed ^= mixed >> np.uint64(29)
    return mixed * factors[0]


@lru_cache(maxsize=4)
def _odd_numbers(count: int) -> NDArray[np.uint64]:
    return np.random.default_rng(0).integers(0, 2**64, count, np.uint64) | np.uint64(1)


def shared(batch: Arrays[Any], earlier: Arrays[Any]) -> Arrays[Any]:
    """The batch, with the earlier one's own array wherever the two are equal. So `is` tells a change."""
    return {
        key: earlier[key] if key in earlier and same(value, earlier[key]) else value
        for key, value in batch.items()
    }


def same(one: NDArray[Any], other: NDArray[Any]) -> bool:
    """Of a large array, some thousands of numbers are compared: all would take as long as the step."""
    stride = 1 + one.size // 5_000
    return one.shape == other.shape and one.flat[::stride].tobytes() == other.flat[::stride].tobytes()


def changing(batches: Sequence[Arrays[Any]]) -> set[Any]:
    """The inputs that differ from step to step. Sizes that merely follow a short last batch do not count."""
    first, found = batches[0], set()
    for batch in batches:
        different = {key for key, value in batch.items() if key in first and value is not first[key]}
        reshaped = {key for key in different if batch[key].shape != first[key].shape}
        found |= reshaped or different
    return found
