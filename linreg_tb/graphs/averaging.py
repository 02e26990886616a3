"""Get the loss over all the rows from a graph that was made for one batch, as a weighted sum of calls."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from linreg_tb.graphs.feeding import Arrays, RowLayout, length, picked
from linreg_tb.graphs.ops import Op

Weighted = list[tuple[Arrays[Op], float]]  # batches, each with the factor for its loss
Loss = Callable[[Arrays[Op], float], float]  # of a batch, with each parameter shifted by so much


def all_at_once(
    layout: RowLayout[Op], table: Arrays[Op], batches: Sequence[Arrays[Op]], loss: Loss
) -> Weighted | None:
    """If a trial shows that the graph takes any number of rows, and averages or adds up their losses."""
    size = layout.count(batches[0])

    def first_row(times: int) -> Arrays[Op]:
        return layout.batch_of(picked(table, np.zeros(times, int)), single=times == 1)

    # Of a sum, this leaves the part with no rows in it. Near the start a penalty may be too small to tell.
    penalty: Weighted = [(first_row(size), 2), (first_row(2 * size), -1)]
    if math.isclose(2 * loss(first_row(size), 1), loss(first_row(2 * size), 1), rel_tol=1e-6):
        penalty = []

    def as_a_mean(rows: Arrays[Op]) -> Weighted:
        return [(layout.batch_of(rows), 1.0)]

    def as_a_sum(rows: Arrays[Op]) -> Weighted:
        """A penalty does not grow with the rows, so it gets back what their share takes from it."""
        share = size / length(rows)
        return [(layout.batch_of(rows), share), *((each, (1 - share) * factor) for each, factor in penalty)]

    def total(parts: Weighted) -> float:
        return sum(factor * loss(batch, 0) for batch, factor in parts)

    alike = [each for each in batches[:3] if layout.count(each) == size]
    apart, usual = total([(each, 1 / len(alike)) for each in alike]), loss(first_row(size), 0)
    joined, stretched = layout.joined(alike + alike), picked(table, np.zeros(length(table), int))
    for weighted in (as_a_mean, as_a_sum):
        holds_for_few = math.isclose(total(weighted(joined)), apart, rel_tol=1e-4)
        if holds_for_few and math.isclose(total(weighted(stretched)), usual, rel_tol=1e-2):
            return weighted(table)
    return None


def batch_by_batch(layout: RowLayout[Op], table: Arrays[Op], size: int, mixes_rows: bool) -> Weighted:
    """`mixes_rows`: a row's loss depends on the others in its batch, as under batch normalisation."""
    rows = length(table)

    def part(chosen: Any, weight: float) -> tuple[Arrays[Op], float]:
        return layout.batch_of(picked(table, chosen), single=True), weight / rows

    left = rows % size
    parts = [part(slice(first, first + size), size) for first in range(0, rows - left, size)]
    if left and mixes_rows:
        parts.append(part(np.arange(rows - size, rows) % rows, left))
    elif left:  # the size may be built in, so the last batch is filled up with row 0, and that taken off
        parts.append(part(np.pad(np.arange(rows - left, rows), (0, size - left)), size))
        parts.append(part(np.zeros(size, int), left - size))
    return parts
