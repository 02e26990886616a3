"""The numbers of a long table wait in temporary files, and only a block of rows is in memory at a time."""

import math
import weakref
from collections.abc import Iterable, Iterator
from tempfile import TemporaryFile, gettempdir
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from linreg_tb.core.dataset import Array
from linreg_tb.core.errors import InputError

ALIGNMENT = 64  # bytes
BLOCK_CELLS = 2**17  # a block stays in the processor's cache
HELD_ROWS = 2**20  # a column up to this long stays in memory
MOST_FILES = 100  # a wider table stays there too, since macOS lets a program open only 256 files


def row_blocks(X: "Array | StoredMatrix") -> Iterator[slice]:
    rows, features = X.shape
    size = max(BLOCK_CELLS // (features + 1), 8 * features)
    return (slice(start, start + size) for start in range(0, rows, size))


def aligned_empty(shape: tuple[int, ...]) -> Array:
    """An array that TensorFlow can use where it lies. Copying a long table takes as long as ten steps."""
    size = math.prod(shape)
    room = np.empty(size + ALIGNMENT // 8)
    return room[-room.ctypes.data % ALIGNMENT // 8 :][:size].reshape(shape)


def rows_where(is_odd: np.ufunc, column: "Array | StoredColumn") -> NDArray[np.bool_]:
    """`is_odd` is `np.isnan` or `np.isinf`. A stored column that has neither is not read again."""
    if isinstance(column, StoredColumn) and column.is_finite:
        return np.zeros(len(column), bool)
    return np.asarray(is_odd(column))


class StoredColumn:
    """numpy's functions take it for an array, which they map into memory only while they work on it."""

    def __init__(self, values: ArrayLike) -> None:
        self._file, self._rows = TemporaryFile(buffering=0), 0  # noqa: SIM115 (it is closed with the column)
        weakref.finalize(self, self._file.close)
        self.is_finite = True
        self.extend(values)

    def extend(self, values: ArrayLike) -> None:
        numbers = np.ascontiguousarray(values, np.float64)
        self._file.seek(numbers.itemsize * self._rows)
        try:
            numbers.tofile(self._file)
        except OSError:
            raise InputError(
                f"A table this long needs 8 bytes for each number in {gettempdir()}, and there is no room. "
                "Free some, or set TMPDIR to a folder on another disk."
            ) from None
        self._rows += len(numbers)
        self.is_finite &= bool(np.isfinite(numbers).all())

    def read(self, first_row: int, into: Array) -> None:
        self._file.seek(into.itemsize * first_row)
        self._file.readinto(into.data)

    def __len__(self) -> int:
        return self._rows

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        return np.array(np.memmap(self._file, np.float64, "r"), dtype, copy=copy)

    def __getitem__(self, rows: Any) -> Any:
        chosen = np.asarray(self)[rows]
        return StoredColumn(chosen) if chosen.size > HELD_ROWS else chosen


class StoredMatrix:
    """Stands in for X where only some rows are wanted at a time. `np.asarray` reads the whole of it."""

    def __init__(self, columns: Iterable[ArrayLike]) -> None:
        self._columns = [each if isinstance(each, StoredColumn) else StoredColumn(each) for each in columns]
        self.shape = (len(self._columns[0]), len(self._columns))
        self.size = self.shape[0] * self.shape[1]

    def __len__(self) -> int:
        return self.shape[0]

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        return np.asarray(self[:], dtype)

    def __getitem__(self, index: Any) -> Any:
        """`X[a:b]`, `X[rows]` or `X[rows, column]`."""
        if isinstance(index, tuple):
            return np.asarray(self._columns[index[1]])[index[0]]
        if isinstance(index, slice) and index.step is None:
            rows = range(len(self))[index]
            block = np.empty((len(rows), self.shape[1]), order="F")
            for column, values in zip(self._columns, block.T, strict=True):
                column.read(rows.start, into=values)
            return block
        chosen = [column[index] for column in self._columns]
        return StoredMatrix(chosen) if isinstance(chosen[0], StoredColumn) else np.stack(chosen, axis=-1)
