"""Apply an encoding: from a table's columns to X and y. Fitting and predicting share this."""

from collections.abc import Sequence
from typing import cast

import numpy as np

from linreg_tb.core.dataset import Array, Feature
from linreg_tb.core.errors import InputError
from linreg_tb.core.stored import MOST_FILES, StoredColumn, StoredMatrix
from linreg_tb.tables.columns import Category
from linreg_tb.tables.table import Table, check_size


def build_matrix(features: Sequence[Feature], columns: dict[str, Array | Category], table: Table) -> Array:
    """One column for each feature. Empties `columns` as it goes, so a large table is never held twice."""
    check_size(len(table), len(features))
    if len(features) <= MOST_FILES and any(isinstance(each, StoredColumn) for each in columns.values()):
        return cast(Array, StoredMatrix(_values(each, columns[each.column], table) for each in features))
    X = np.empty((len(table), len(features)), order="F")
    last_use = {feature.column: position for position, feature in enumerate(features)}
    for position, feature in enumerate(features):
        X[:, position] = _values(feature, columns[feature.column], table)
        if position == last_use[feature.column]:
            del columns[feature.column]
    return X


def _values(feature: Feature, column: Array | Category, table: Table) -> Array:
    if isinstance(column, Category):
        code = column.levels.index(feature.level) if feature.level in column.levels else len(column.levels)
        return np.where(column.codes < 0, np.nan, column.codes == code)
    if feature.log:
        if (outside := np.less_equal(column, 0)).any():
            raise InputError(
                f"Cannot take the log of {feature.column!r}: it is {column[outside.argmax()]:g} on "
                f"{table.first_place(outside)}, and a log needs values above zero."
            )
        column = np.log(column)
    if feature.power > 1:
        # The C library's pow rounds once. Repeated products round at each step, which costs a
        # polynomial of high degree its last digits.
        with np.errstate(over="ignore"):
            column = np.float_power(column, feature.power)
        if (overflowed := np.isinf(column)).any():
            raise InputError(f"{feature.name!r} overflows on {table.first_place(overflowed)}. Lower --poly.")
    return column
