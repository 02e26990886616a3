"""Turn new rows into X by a run's own encoding."""

import warnings
from dataclasses import replace
from typing import Any

import numpy as np

from linreg_tb.core.dataset import Array, Encoding
from linreg_tb.core.errors import InputError, unknown
from linreg_tb.core.wording import counted, quoted
from linreg_tb.tables.choosing import NO
from linreg_tb.tables.columns import Category, read_category, trusted
from linreg_tb.tables.dates import read_dates
from linreg_tb.tables.in_memory import is_single
from linreg_tb.tables.matrix import build_matrix
from linreg_tb.tables.sources import read_table
from linreg_tb.tables.table import Reading, Table, fold


def encode_table(encoding: Encoding, source: Any, /, **layout: Any) -> Array:
    """X for a file, frame, dict, array, list or scalar. A row that lacks a value stays, with NaN in it."""
    if isinstance(source, list | tuple | np.ndarray) and len(encoding.columns) > 1 and _is_flat(source):
        source = [list(source)]  # one row, as a model of several columns has no use for one column
    # A level such as 01 must stay text, in a file with a header or without.
    unnamed = [f"col{at}" for at, name in enumerate(encoding.columns, 1) if name in encoding.levels]
    table = read_table(source, Reading(encoding.na, **layout), as_text=[*encoding.levels, *unnamed])
    for note in table.notes:
        if "below the data" in note:  # it may be a row that was meant to get a prediction
            warnings.warn(note, stacklevel=3)
    return _encode(encoding, table)


def _is_flat(values: Any) -> bool:
    return getattr(values, "ndim", 1) == 1 and all(map(is_single, values))


def _encode(encoding: Encoding, table: Table) -> Array:
    needed = encoding.columns
    # A file with no header may still hold the target. An array with a column too many is a mistake.
    in_order = needed == list(table.columns)[: len(needed)] and not needed[0].startswith("col")
    if not table.named and (in_order or not set(needed) <= set(table.columns)):
        if len(table.columns) != len(needed):
            raise InputError(
                f"The run needs {counted(len(needed), 'column')}, {quoted(needed, 20)}, "
                f"and these rows have {len(table.columns)} with no names."
            )
        table = replace(table, columns=dict(zip(needed, table.columns.values(), strict=True)))
    present = set(map(fold, table.columns))
    if absent := [name for name in needed if fold(name) not in present]:
        raise InputError(f"The run also needs {quoted(absent)}. The input has {quoted(table.columns)}.")

    columns: dict[str, Array | Category] = {}
    dates = {feature.column for feature in encoding.features if feature.date}
    for name in needed:
        read = read_dates if name in dates else trusted
        if name in encoding.levels:
            columns[name] = _known_levels(table, table.find(name), encoding.levels[name])
        else:
            columns[name] = read(table, table.find(name))
    return np.asarray(build_matrix(encoding.features, columns, table))


def _known_levels(table: Table, name: str, known: tuple[str, ...]) -> Category:
    category, is_tick_box = read_category(table, name, known), known[0] == ""
    for code, level in enumerate(category.levels):
        if level not in known and not (is_tick_box and NO.fullmatch(level)):
            place = table.first_place(category.codes == code)
            raise InputError(f"Column {name!r}, {place}: {unknown('level', level, known)}")
    return category.with_blank() if is_tick_box else category
