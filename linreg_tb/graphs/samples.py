"""How a tensor is kept in `Numbers`: whole if it is small, and otherwise as a summary and a part of it."""

import base64
import math
from itertools import compress
from typing import Any

import numpy as np
from numpy.typing import NDArray

SMALL = 6  # a tensor of up to this many numbers is kept whole
_SMALLEST_IMAGE = 8
_NUMBERS_A_STEP = 3_000  # in all the parts together, so that a hundred steps stay small


def part_side(boxes: int) -> int:
    """How many rows and columns to keep. Each box has a value and a gradient."""
    return min(16, max(2, math.isqrt(_NUMBERS_A_STEP // (2 * boxes or 1))))


def stored(tensors: NDArray[Any], side: int) -> list[dict[str, Any]]:
    """`tensors` is one tensor at each of several steps. One by one, they would take five times as long."""
    shape = list(tensors.shape[1:])
    flat = tensors.reshape(len(tensors), math.prod(shape)).astype(np.float64, copy=False)
    if flat.shape[1] <= SMALL:
        return [{"shape": shape, "values": values} for values in _listed(flat)]
    low, high, norm = flat.min(axis=1), flat.max(axis=1), np.sqrt(np.einsum("ij,ij->i", flat, flat))
    kept = [
        {"shape": shape, "min": each[0], "max": each[1], "mean": each[2], "norm": each[3]}
        for each in _listed(np.column_stack([low, high, flat.mean(axis=1), norm]))
    ]
    if side:
        largest = np.maximum(-low, high)
        overflows = (np.finfo(np.float32).max < largest) & (largest < np.inf)
        for summary, part in compress(zip(kept, _parts(tensors, side), strict=True), ~overflows):
            summary["part"] = part
    return kept


def safe(number: float) -> float | str:
    return number if math.isfinite(number) else str(number)


def _listed(table: NDArray[np.float64]) -> list[Any]:
    rows: list[Any] = table.tolist()
    return rows if np.isfinite(table).all() else [list(map(safe, row)) for row in rows]


def _parts(tensors: NDArray[Any], side: int) -> list[dict[str, Any]]:
    """A table's first rows, or evenly spread rows and columns of a wide one, as float32 in base 64."""
    axes = _shown_axes(tensors.shape[1:])
    tables = tensors[:, *(slice(None) if axis in axes else 0 for axis in range(tensors.ndim - 1))]
    tables = tables.reshape(*tables.shape[:2], -1)
    _, rows, columns = tables.shape
    strides = [math.ceil(rows / side), math.ceil(columns / side)] if columns > side else [1, 1]
    parts = tables[:, :: strides[0], :: strides[1]][:, : side if columns > 2 else 2 * side]
    place = {"axes": axes, "strides": strides, "columns": parts.shape[2]}
    return [{**place, "float32": base64.b64encode(each.tobytes()).decode()} for each in parts.astype("<f4")]


def _shown_axes(shape: tuple[int, ...]) -> list[int]:
    """Past two axes, those of the first example: an image's height and width, or else the two longest."""
    if len(shape) <= 2:
        return list(range(len(shape)))
    if len(shape) == 3 or shape[1] >= _SMALLEST_IMAGE:
        return [1, 2]
    return sorted(sorted(range(1, len(shape)), key=lambda axis: -shape[axis])[:2])
