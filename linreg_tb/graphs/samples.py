"""How a tensor is kept in `Numbers`: whole if it is small, and otherwise as a summary and a part of it."""

import base64
import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

SMALL = 6  # a tensor of up to this many numbers is kept whole
_SMALLEST_IMAGE = 8
_NUMBERS_A_STEP = 3_000  # in all the parts together, so that a hundred steps stay small


def part_side(boxes: int) -> int:
    """How many rows and columns to keep. Each box has a value and a gradient."""
    return min(16, max(2, math.isqrt(_NUMBERS_A_STEP // (2 * boxes or 1))))


def stored(array: NDArray[Any], side: int) -> dict[str, Any]:
    flat = array.astype(np.float64, copy=False).ravel()
    if flat.size <= SMALL:
        return {"shape": list(array.shape), "values": [safe(each) for each in flat.tolist()]}
    low, high = flat.min(), flat.max()
    summary = {
        "min": low,
        "max": high,
        "mean": flat.sum() / flat.size,
        "norm": math.sqrt(np.einsum("i,i", flat, flat)),
    }
    kept = {"shape": list(array.shape), **{key: safe(float(each)) for key, each in summary.items()}}
    overflows = np.finfo(np.float32).max < max(-low, high) < np.inf
    return kept | ({"part": _part(array, side)} if side and not overflows else {})


def safe(number: float) -> float | str:
    return number if math.isfinite(number) else str(number)


def _part(array: NDArray[Any], side: int) -> dict[str, Any]:
    """A table's first rows, or evenly spread rows and columns of a wide one, as float32 in base 64."""
    axes = _shown_axes(array.shape)
    table = array[tuple(slice(None) if axis in axes else 0 for axis in range(array.ndim))]
    table = table.reshape(len(table), -1)
    is_wide = table.shape[1] > side
    strides = [-(-size // side) if is_wide else 1 for size in table.shape]
    part = table[:: strides[0], :: strides[1]][: side if table.shape[1] > 2 else 2 * side]
    numbers = base64.b64encode(part.astype("<f4").tobytes()).decode()
    return {"axes": axes, "strides": strides, "columns": part.shape[1], "float32": numbers}


def _shown_axes(shape: tuple[int, ...]) -> list[int]:
    """Past two axes, those of the first example: an image's height and width, or else the two longest."""
    if len(shape) <= 2:
        return list(range(len(shape)))
    if len(shape) == 3 or shape[1] >= _SMALLEST_IMAGE:
        return [1, 2]
    return sorted(sorted(range(1, len(shape)), key=lambda axis: -shape[axis])[:2])
