"""The rows that a step's graph was fed, and how to feed it others."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

import numpy as np
from numpy.typing import NDArray

from linreg_tb.core.training import some_rows

Key = TypeVar("Key")
Arrays = dict[Key, NDArray[Any]]


@dataclass(frozen=True)
class RowLayout(Generic[Key]):
    """Along which axis each input has its rows. None: the input is a single row, with no such axis."""

    axes: Mapping[Key, int | None]

    @classmethod
    def of(cls, batch: Mapping[Key, NDArray[Any]]) -> "RowLayout[Key]":
        """The rows are the size that X and y have in common. A lone number beside them is a setting."""
        shapes = {key: value.shape for key, value in batch.items() if value.ndim}
        largest = max(shapes.values(), key=math.prod, default=(1,))
        sizes = [size for size in (largest[0], largest[-1]) if size > 1]
        for rows in [*sizes, 1] if largest[0] == 1 else sizes:
            having = {key: shape for key, shape in shapes.items() if rows in (shape[0], shape[-1])}
            alone = len(shapes) == 1 and (len(batch) == 1 or math.prod(largest) > 64)
            if len(having) > 1 or alone:
                return cls({key: 0 if shape[0] == rows else len(shape) - 1 for key, shape in having.items()})
        return cls(dict.fromkeys(batch))

    def rows_of(self, batch: Mapping[Key, NDArray[Any]]) -> Arrays[Key]:
        """With the rows first."""
        return {
            key: batch[key][None] if axis is None else np.moveaxis(batch[key], axis, 0)
            for key, axis in self.axes.items()
        }

    def batch_of(self, rows: Mapping[Key, NDArray[Any]], single: bool = False) -> Arrays[Key]:
        """The inverse. Inputs with no axis for rows stay stacked, unless they are to be a `single` row."""
        return {
            key: np.moveaxis(values, 0, axis)
            if (axis := self.axes[key]) is not None
            else values[0 if single else slice(None)]
            for key, values in rows.items()
        }

    def count(self, batch: Mapping[Key, NDArray[Any]]) -> int:
        return next((1 if axis is None else batch[key].shape[axis] for key, axis in self.axes.items()), 0)

    def joined(self, batches: Sequence[Mapping[Key, NDArray[Any]]]) -> Arrays[Key]:
        parts = [self.rows_of(batch) for batch in batches]
        return {key: np.concatenate([part[key] for part in parts]) for key in self.axes}


def length(rows: Mapping[Any, NDArray[Any]]) -> int:
    return len(next(iter(rows.values()), ()))


def picked(rows: Mapping[Key, NDArray[Any]], which: Any) -> Arrays[Key]:
    return {key: values[which] for key, values in rows.items()}


def at_most(rows: Mapping[Key, NDArray[Any]], count: int) -> Arrays[Key]:
    if length(rows) <= count:
        return dict(rows)
    return picked(rows, some_rows(length(rows), count))
