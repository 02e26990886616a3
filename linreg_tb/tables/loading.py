"""From a file, a frame or arrays to a Dataset: the steps in order."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from numbers import Integral
from typing import Any

import numpy as np

from linreg_tb.core import limits
from linreg_tb.core.dataset import Array, Dataset, Encoding, Feature
from linreg_tb.core.errors import InputError
from linreg_tb.tables import choosing
from linreg_tb.tables.columns import Category, is_missing
from linreg_tb.tables.matrix import build_matrix
from linreg_tb.tables.sources import read_table, synthetic_set
from linreg_tb.tables.table import Mask, Table, check_size, count, listing, quote
from linreg_tb.tables.totals import total_rows

Names = str | Iterable[str]
Columns = dict[str, Array | Category]


def load_dataset(
    source: Any,
    y: Any = None,
    *,
    target: str | None = None,
    features: Names = (),
    drop: Names = (),
    where: Names | Mapping[str, object] = (),
    log: Names = (),
    poly: int = 1,
    na: Names = (),
    sheet: str | None = None,
    skip_rows: int = 0,
    encoding: str | None = None,
) -> Dataset:
    """Make X and y from a path, "-" (standard input), a bundled set's name, a frame, a dict, or arrays.

    The target defaults to `y`, or else the last column, and the features to all other usable columns.
    """
    if not isinstance(poly, Integral) or not 1 <= poly <= limits.MAX_POLY:
        raise InputError(f"--poly must be a whole number from 1 to {limits.MAX_POLY}, not {poly!r}.")
    if y is not None and target is not None:
        raise InputError("Give either y or the target's name, not both.")
    if isinstance(y, str):
        target, y = y, None
    features, log, conditions = _strings(features), _strings(log), _conditions(where)
    marks = tuple(mark.strip() for mark in _strings(na))

    table = read_table(source, y, na=marks, sheet=sheet, skip_rows=skip_rows)
    if not len(table):
        raise InputError("The table has no rows of data.")
    if y is not None:
        target = list(table.columns)[-1]
    as_it_is = not (features or drop or log or conditions or marks or poly > 1)
    if not (as_it_is and (dataset := _as_given(table, target))):
        table = choosing.choose_rows(table, conditions)
        features = choosing.drop_columns(table, _strings(drop), features)
        dataset = _encode(table, None if target is None else str(target), features, log, poly, marks)

    if made := synthetic_set(source):
        same = (dataset.encoding.features, dataset.encoding.target) == (
            made.encoding.features,
            made.encoding.target,
        )
        return replace(dataset, notes=made.notes + dataset.notes, truth=made.truth if same else None)
    return dataset


def _strings(given: object) -> list[str]:
    if given is None:
        return []
    return (
        list(map(str, given)) if isinstance(given, Iterable) and not isinstance(given, str) else [str(given)]
    )


def _conditions(where: Names | Mapping[str, object]) -> list[tuple[str, str]]:
    if isinstance(where, Mapping):
        return [(str(name), value) for name, values in where.items() for value in _strings(values)]
    conditions = []
    for condition in _strings(where):
        name, equals, value = condition.partition("=")
        if not equals:
            raise InputError(f"--where takes COLUMN=VALUE, not {condition!r}.")
        conditions.append((name, value))
    return conditions


def _as_given(table: Table, target: str | None) -> Dataset | None:
    """Clean arrays need no work, and so no copy."""
    *names, last = table.columns
    X, y = table.matrix, table.columns[last]
    if X is None or target not in (None, last) or not isinstance(y, np.ndarray):
        return None
    check_size(*X.shape)
    if not np.isfinite([X.min(), X.max(), y.min(), y.max()]).all():
        return None
    encoding = Encoding(tuple(map(Feature, names)), Feature(last))
    return Dataset(table.name, X, y, encoding, notes=(_summary(encoding, len(y)),))


def _encode(
    table: Table, target: str | None, features: list[str], log: list[str], poly: int, na: tuple[str, ...]
) -> Dataset:
    logged = [table.find(name) for name in log]
    target, columns = _choose_columns(table, target, features, na)
    for name in logged:
        if not isinstance(columns.get(name), np.ndarray):
            raise InputError(
                f"--log needs the target or a feature that holds numbers, and {name!r} is neither."
            )
    classes: tuple[str, ...] = ()
    if isinstance(labels := columns[target], Category):
        classes = choosing.ordered_classes(labels.levels)
        columns[target] = np.where(labels.codes < 0, np.nan, labels.codes == labels.levels.index(classes[1]))
        table.notes.append(f"Read {target!r} as 1 for {quote(classes[1])} and 0 for {quote(classes[0])}.")
    numeric = (column for name, column in columns.items() if name != target)
    totals = total_rows(
        table, [each for each in numeric if isinstance(each, np.ndarray)], np.asarray(columns[target])
    )
    table.columns.clear()  # from here on, `columns` alone keeps the values in memory
    if totals.any():
        rows, first = count(int(totals.sum()), "row"), table.first_place(totals)
        table.notes.append(f"Skipped {rows} of totals, which add up the rows above (the first is {first}).")
        table = _without(totals, table, columns)
    rows_given = len(table)
    table = _drop_incomplete(table, columns)

    levels = _settle_levels(table, columns)
    chosen: list[Feature] = []
    for name in [name for name in columns if name != target]:
        if name in levels:
            chosen += [Feature(name, level=level) for level in levels[name][1:]]
        else:
            degree = poly if poly > 1 and _has_three_values(columns[name]) else 1
            chosen += [Feature(name, name in logged, power) for power in range(1, degree + 1)]
    encoding = Encoding(tuple(chosen), Feature(target, target in logged), levels, na, classes)
    if not chosen:
        raise InputError(f"There is no column to predict {target!r} from. {table.notes[-1]}")
    if len(set(encoding.names)) < len(chosen):
        twice = next(name for name in encoding.names if encoding.names.count(name) > 1)
        raise InputError(f"Two features would be called {twice!r}. Rename that column, or leave it out.")

    X = build_matrix(chosen, columns, table)
    y = build_matrix([encoding.target], columns, table)[:, 0]
    notes = (_summary(encoding, len(y)), *table.notes)
    return Dataset(table.name, X, y, encoding, rows_given - len(y), notes)


def _choose_columns(
    table: Table, target: str | None, features: list[str], na: Sequence[str]
) -> tuple[str, Columns]:
    """The target's name, and the values of the features and the target."""
    asked = [table.find(name) for name in features]
    name, y = choosing.choose_target(table, target, na)
    if name in asked:
        raise InputError(f"{name!r} cannot be both the target and a feature. Name another with --target.")
    if asked:
        columns = {each: choosing.read_feature(table, each, na) for each in asked}
    else:
        columns = choosing.usable_features(table, [each for each in table.columns if each != name], na)
    return name, columns | {name: y}


def _drop_incomplete(table: Table, columns: Columns) -> Table:
    incomplete = np.zeros(len(table), dtype=bool)
    gaps = {}
    for name, column in columns.items():
        if (missing := is_missing(column)).any():
            gaps[name] = missing.sum()
            incomplete |= missing
    if not gaps:
        return table
    worst_first = listing(sorted(gaps, key=lambda name: -gaps[name]))
    if incomplete.all():
        raise InputError(f"Every row lacks a value in {worst_first}. Choose other columns.")
    table.notes.append(
        f"Dropped {count(int(incomplete.sum()), 'row')} with a missing value in {worst_first} "
        f"(the first is {table.first_place(incomplete)})."
    )
    return _without(incomplete, table, columns)


def _without(rows: Mask, table: Table, columns: Columns) -> Table:
    for name in columns:
        columns[name] = columns[name][~rows]
    return table.only(~rows)


def _settle_levels(table: Table, columns: Columns) -> dict[str, tuple[str, ...]]:
    """The levels that each category has in the rows that are left."""
    levels = {}
    for name, column in list(columns.items()):
        if isinstance(column, Category):
            columns[name] = column = column.without_unused_levels()
            if len(column.levels) == 1:
                table.notes.append(f"Left out {name!r}: the same text in every row.")
                del columns[name]
                continue
            levels[name] = column.levels
            table.notes.append(
                f"{name!r} is a category of {len(column.levels):,} levels, "
                f"with {listing(column.levels[:1])} as the baseline."
            )
            choosing.note_look_alikes(table, name, column.levels)
    return levels


def _has_three_values(column: Array | Category) -> bool:
    """A straight line passes through any two points, so the powers of a two-valued column add nothing."""
    return isinstance(column, np.ndarray) and bool(((column > column.min()) & (column < column.max())).any())


def _summary(encoding: Encoding, rows: int) -> str:
    return f"Used {count(rows, 'row')} to predict {encoding.target.name!r} from {listing(encoding.columns)}."
