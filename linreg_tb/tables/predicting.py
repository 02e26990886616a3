"""Turn new rows into X by a run's own encoding, and write a table back with its predictions."""

import re
import warnings
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any, TextIO

import numpy as np

from linreg_tb.core.dataset import Array, Encoding
from linreg_tb.core.errors import InputError, unknown
from linreg_tb.tables import formulas
from linreg_tb.tables.cells import parse_number
from linreg_tb.tables.columns import Category, read_category, read_numbers, trusted
from linreg_tb.tables.in_memory import is_single
from linreg_tb.tables.matrix import build_matrix
from linreg_tb.tables.sources import locate, read_table
from linreg_tb.tables.table import Column, Table, Text, column_names, count, find_column, fold, listing


def encode_values(encoding: Encoding, values: Sequence[str]) -> Array:
    """X for typed values: `10 20`, `1,2 3,4` or `1 2` in the order of the columns, or `age=30 smoker=yes`."""
    levels = {level for each in encoding.levels.values() for level in each}
    groups = [[value] if value in levels else value.strip(",").split(",") for value in values]
    if any("=" in cell and cell not in levels for group in groups for cell in group):
        typed = _by_name(encoding.columns, values)
    else:
        typed = _by_position(encoding.columns, groups)
    for name, cells in typed.items():
        for cell in cells if name not in encoding.levels else ():
            if (number := parse_number(cell)) and number.unit not in ("", "%"):  # 5k is not 5
                raise InputError(f"Give {name!r} as a plain number, not {cell!r}.")
    X = _encode(encoding, read_table(typed))
    if (gaps := np.isnan(X).any(axis=0)).any():
        raise InputError(f"The value for {encoding.features[gaps.argmax()].column!r} is missing.")
    return X


def _by_name(needed: list[str], values: Sequence[str]) -> dict[str, list[str]]:
    typed: dict[str, list[str]] = {}
    for pair in (pair for value in values for pair in re.split(r",(?=[^\d,][^,]*=)", value)):
        name, equals, cell = pair.partition("=")
        if not equals:
            raise InputError(f"Write every value as COLUMN=VALUE, or none. {pair!r} has no column.")
        typed.setdefault(find_column(name, needed), []).append(cell)
    return typed


def _by_position(needed: list[str], groups: list[list[str]]) -> dict[str, list[str]]:
    if len(needed) == 1 and (joined := [",".join(group) for group in groups if len(group) > 1]):
        raise InputError(
            f"{joined[0]!r} could be one number or several, and the run needs one, {needed[0]!r}. "
            "Put spaces between values, and write decimals with a point."
        )
    cells = [cell for group in groups for cell in group]
    uneven = len(cells) > len(needed) and any(len(group) not in (1, len(needed)) for group in groups)
    if not cells or len(cells) % len(needed) or uneven:
        raise InputError(
            f"Give {count(len(needed), 'value')} for each row, in the order {listing(needed, 20)}, "
            "or COLUMN=VALUE pairs."
        )
    return {name: cells[position :: len(needed)] for position, name in enumerate(needed)}


def encode_table(encoding: Encoding, source: Any, *, sheet: str | None = None, skip_rows: int = 0) -> Array:
    """X for a file, frame, dict, array, list or scalar. A row that lacks a value stays, with NaN in it."""
    if isinstance(source, list | tuple | np.ndarray) and len(encoding.columns) > 1 and _is_flat(source):
        source = [list(source)]  # one row, as a model of several columns has no use for one column
    # A level such as 01 must stay text, in a file with a header or without.
    unnamed = [f"col{at}" for at, name in enumerate(encoding.columns, 1) if name in encoding.levels]
    table = read_table(
        source, na=encoding.na, sheet=sheet, skip_rows=skip_rows, as_text=[*encoding.levels, *unnamed]
    )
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
                f"The run needs {count(len(needed), 'column')}, {listing(needed, 20)}, "
                f"and these rows have {len(table.columns)} with no names."
            )
        table = replace(table, columns=dict(zip(needed, table.columns.values(), strict=True)))
    present = set(map(fold, table.columns))
    if absent := [name for name in needed if fold(name) not in present]:
        raise InputError(f"The run also needs {listing(absent)}. The input has {listing(table.columns)}.")

    columns: dict[str, Array | Category] = {}
    for name in needed:
        found = table.find(name)
        if name in encoding.levels:
            columns[name] = category = read_category(table.columns[found], encoding.na, encoding.levels[name])
            known = set(encoding.levels[name])
            for code, level in enumerate(category.levels):
                if level not in known:
                    error = unknown("level", level, encoding.levels[name])
                    raise InputError(f"Column {name!r}, {table.first_place(category.codes == code)}: {error}")
        else:
            columns[name] = trusted(table, found, read_numbers(table, found, encoding.na))
    return build_matrix(encoding.features, columns, table)


def write_predictions(
    encoding: Encoding,
    source: Any,
    predict: Callable[[Array], Array],
    out: TextIO,
    *,
    sheet: str | None = None,
    skip_rows: int = 0,
) -> Array:
    """Write the source's columns and `predicted_<target>` as CSV, and return the predictions.

    A row that lacks a needed value gets an empty cell, and NaN in the result.
    """
    import polars as pl

    source = locate(source)
    predictions = predict(encode_table(encoding, source, sheet=sheet, skip_rows=skip_rows))
    # As text, so that a postcode keeps its zeros and a long identifier its digits.
    table = read_table(source, sheet=sheet, skip_rows=skip_rows, as_text=None)

    def defused(column: Column) -> pl.Series:
        if not isinstance(column, Text):
            return pl.Series(column, nan_to_null=True)
        cells = pl.Series(column.values, dtype=pl.String).replace("", None)
        risky = cells.str.contains(formulas.FORMULA) & ~cells.str.contains(formulas.SIGNED_NUMBER)
        return ("'" + cells).zip_with(risky.fill_null(False), cells).gather(column.codes)

    header = [*table.columns, f"predicted_{encoding.target.column}"]
    names = column_names(map(formulas.defuse, header), [])
    frame = pl.DataFrame(dict(zip(names, map(defused, [*table.columns.values(), predictions]), strict=True)))
    for part, rows in enumerate(frame.iter_slices(100_000) if frame.height else [frame]):
        out.write(rows.write_csv(include_header=part == 0))
    return predictions
