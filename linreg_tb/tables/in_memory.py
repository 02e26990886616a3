"""Make a Table from Python objects. Frames and tensors are known by what they can do, and never imported."""

from collections.abc import Mapping, Sequence, Sized
from itertools import islice
from typing import Any

import numpy as np
from numpy.typing import NDArray

from linreg_tb.core.errors import InputError
from linreg_tb.core.wording import counted
from linreg_tb.tables.cells import decimal_marks
from linreg_tb.tables.table import Column, Table, Text, check_size, column_names


def read_object(source: Any, y: Any = None) -> Table:
    """A frame, a dict of columns, a list of dicts, or an array. `y` becomes the last column."""
    if hasattr(type(source), "collect"):  # a lazy frame; a pandas frame has its columns as attributes
        source = source.collect()
    if isinstance(source, Sequence) and source and all(isinstance(row, Mapping) for row in source):
        source = {key: [row.get(key) for row in source] for key in source[0]}
    matrix, named = None, True
    if isinstance(source, Mapping):  # a single value stands for a whole column of it
        rows = max(
            (len(each) for each in source.values() if isinstance(each, Sized) and not is_single(each)),
            default=1,
        )
        given = [(name, [each] * rows if is_single(each) else each) for name, each in source.items()]
    elif hasattr(source, "iloc") and hasattr(source, "columns"):  # pandas
        given = list(source.items())
    elif hasattr(source, "get_columns"):  # polars
        given = [(series.name, series) for series in source.get_columns()]
    else:
        array = _array(source, "X")
        if array.ndim > 2:
            raise InputError(f"X must be (rows,) or (rows, features), not of shape {array.shape}.")
        array = array if array.ndim == 2 else array.reshape(-1, 1)
        check_size(*array.shape)
        if array.dtype.kind in "fiub":
            array = array.astype(np.float64, copy=False)
            matrix = array if y is not None else None
        name = _series_name(source)
        named = bool(name)
        names = [name or "x"] if array.shape[1] == 1 else [f"x{i + 1}" for i in range(array.shape[1])]
        given = list(zip(names, array.T, strict=True))
    if not given:
        raise InputError("The table has no columns.")
    if y is not None:
        given.append((_series_name(y) or "y", y))

    notes: list[str] = []
    names = column_names([str(name) for name, _ in given], notes)
    columns = {name: _column(values, name) for name, (_, values) in zip(names, given, strict=True)}
    rows = len(columns[names[0]])
    for name, column in columns.items():
        if len(column) != rows:
            raise InputError(f"{names[0]!r} has {counted(rows, 'value')}, but {name!r} has {len(column):,}.")
    texts = [column for column in columns.values() if isinstance(column, Text)]
    marks = decimal_marks(cell for text in texts for cell in islice(text.values, 200))
    return Table(columns, range(1, rows + 1), "row", marks, named, matrix=matrix, notes=notes)


def is_single(value: object) -> bool:
    return value is None or np.isscalar(value) or getattr(value, "ndim", None) == 0


def _series_name(values: Any) -> str:
    if hasattr(values, "columns") and len(values.columns) == 1:
        return str(values.columns[0])
    name = getattr(values, "name", None) if hasattr(values, "to_list") else None
    return "" if name is None else str(name)


def _array(values: Any, name: str) -> NDArray[Any]:
    if isinstance(values, np.ma.MaskedArray) and values.dtype.kind in "fiub":
        return np.where(np.ma.getmaskarray(values), np.nan, values.data)
    try:
        array = np.asarray(values)
    except ValueError:
        raise InputError(f"The rows of {name} differ in length.") from None
    except (TypeError, NotImplementedError, RuntimeError) as error:
        raise InputError(f"Cannot read {name} as an array: {str(error).splitlines()[0]}") from None
    strange = array.dtype.kind == "O" and array.ndim == 0 and not is_single(values)
    if strange or array.dtype.kind in "cV":
        kind = type(values).__name__ if strange else array.dtype.name
        raise InputError(
            f"Cannot read {kind} as {name}: give real numbers or text, in a list, array or frame."
        )
    return array


def _column(values: Any, name: str) -> Column:
    array = np.atleast_1d(_array(values, repr(name)))
    if array.shape[1:] not in ((), (1,)):
        raise InputError(f"{name!r} must have one value a row, not the shape {array.shape}.")
    array = array.reshape(-1)
    if array.dtype.kind in "fiub":
        return array.astype(np.float64, copy=False)
    if array.dtype.kind == "m":
        return array / np.timedelta64(1, "s")
    if array.dtype.kind == "M":
        array = array.astype(str)
    return Text.of(map(_cell, array.tolist()))


def _cell(value: object) -> str:
    if isinstance(value, bytes):  # as string tensors hold
        return value.decode(errors="replace")
    return "" if value is None else str(value)
