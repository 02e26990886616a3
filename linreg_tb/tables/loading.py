"""From a file, a frame or arrays to a Dataset: the steps in order."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import reduce
from itertools import pairwise
from numbers import Integral
from typing import Any

import numpy as np

from linreg_tb.core import limits
from linreg_tb.core.dataset import Array, Dataset, Encoding, Feature
from linreg_tb.core.errors import InputError
from linreg_tb.core.wording import counted, quote, quoted
from linreg_tb.tables import choosing
from linreg_tb.tables.columns import Category, holds_dates, is_missing
from linreg_tb.tables.matrix import build_matrix
from linreg_tb.tables.sources import read_table, synthetic_set
from linreg_tb.tables.table import Reading, Table, check_size, fold
from linreg_tb.tables.totals import NO_COINCIDENCE, without_totals

LARGE = 1e9  # a smaller number is no timestamp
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
    **layout: Any,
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

    table = read_table(source, Reading(marks, **layout), y)
    if not len(table):
        raise InputError("The table has no rows of data.")
    if y is not None:
        target = list(table.columns)[-1]
    as_it_is = not (features or drop or log or conditions or marks or poly > 1)
    dataset = _as_given(table, target) if as_it_is else None
    if dataset is None:
        table = choosing.choose_rows(without_totals(table), conditions)
        features = choosing.drop_columns(table, _strings(drop), features)
        dataset = _encode(table, None if target is None else str(target), features, log, poly)
    for position in np.flatnonzero(np.abs(dataset.X[0]) > LARGE):
        _check_digits(dataset.encoding.features[position], dataset.X[:, position])
    _check_digits(dataset.encoding.target, dataset.y)
    if made := synthetic_set(source):
        same = replace(dataset.encoding, na=()) == made.encoding
        return replace(dataset, notes=made.notes + dataset.notes, truth=made.truth if same else None)
    return dataset


def _strings(given: object) -> list[str]:
    if isinstance(given, Iterable) and not isinstance(given, str):
        return list(map(str, given))
    return [] if given is None else [str(given)]


def _conditions(where: Names | Mapping[str, object]) -> list[tuple[str, str]]:
    if isinstance(where, Mapping):
        return [(str(name), value) for name, values in where.items() for value in _strings(values)]
    if wrong := [condition for condition in _strings(where) if "=" not in condition]:
        raise InputError(f"--where takes COLUMN=VALUE, not {wrong[0]!r}.")
    return [condition.partition("=")[::2] for condition in _strings(where)]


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


def _encode(table: Table, target: str | None, features: list[str], log: list[str], poly: int) -> Dataset:
    logged, asked = ([table.find(name) for name in names] for names in (log, features))
    target, labels = choosing.choose_target(table, target)
    if target in asked:
        raise InputError(f"{target!r} cannot be both the target and a feature. Name another with --target.")
    columns = {name: choosing.read_feature(table, name) for name in asked}
    columns = columns or choosing.usable_features(table, [name for name in table.columns if name != target])
    dates = [name for name in columns if holds_dates(table, name)]
    columns[target] = labels
    for name in logged:
        if name in dates or isinstance(columns.get(name), Category | None):
            raise InputError(f"--log needs the target or a feature of numbers, and {name!r} is neither.")
    classes: tuple[str, ...] = ()
    if isinstance(labels, Category):
        classes = choosing.ordered_classes(labels.levels)
        columns[target] = np.where(labels.codes < 0, np.nan, labels.codes == labels.levels.index(classes[1]))
        table.notes.append(f"Read {target!r} as 1 for {quote(classes[1])} and 0 for {quote(classes[0])}.")
    table.columns.clear()  # from here on, `columns` alone keeps the values in memory
    rows_given = len(table)
    table, levels = _complete_rows(table, columns)

    chosen: list[Feature] = []
    for name in list(columns)[:-1]:
        if name in levels:
            chosen += [Feature(name, level=level) for level in levels[name][1:]]
            table.notes += _about_levels(name, levels[name])
        else:
            degree = poly if poly > 1 and _has_three_values(columns[name]) else 1
            powers = range(1, degree + 1)
            chosen += [Feature(name, name in logged, power, date=name in dates) for power in powers]
    encoding = Encoding(tuple(chosen), Feature(target, target in logged), levels, table.reading.na, classes)
    if not chosen:
        raise InputError(f"There is no column to predict {target!r} from. {' '.join(table.notes[-2:])}")
    if len(set(encoding.names)) < len(chosen):
        twice = next(name for name in encoding.names if encoding.names.count(name) > 1)
        raise InputError(f"Two features would be called {twice!r}. Rename that column, or leave it out.")

    X = build_matrix(chosen, columns, table)
    y = np.asarray(build_matrix([encoding.target], columns, table))[:, 0]
    if np.count_nonzero(y[:-1]) >= NO_COINCIDENCE and np.isclose(y[-1], y[:-1].sum(), rtol=1e-4, atol=0):
        table.notes.append(f"The last {target!r} is the sum of the others. If it is a total, delete its row.")
    notes = (_summary(encoding, len(y)), *table.notes)
    return Dataset(table.name, X, y, encoding, rows_given - len(y), notes)


def _complete_rows(table: Table, columns: Columns) -> tuple[Table, dict[str, tuple[str, ...]]]:
    """Drops the rows that lack a value, and gives the levels that each category has in the rest."""
    gaps = {name: missing for name, column in columns.items() if (missing := is_missing(column)).any()}
    incomplete = reduce(np.logical_or, gaps.values(), np.zeros(len(table), dtype=bool))
    worst_first = quoted(sorted(gaps, key=lambda name: -gaps[name].sum()))
    if incomplete.all():
        raise InputError(f"Every row lacks a value in {worst_first}. Choose other columns.")
    levels = {}
    for name, column in columns.items():
        if isinstance(column, Category):
            levels[name] = tuple(column.levels[code] for code in np.unique(column.codes[~incomplete]))
            if len(levels[name]) == 1:  # then its own gaps must cost no rows
                table.notes.append(f"Left out {name!r}: the same text in every row that is used.")
                del columns[name]
                return _complete_rows(table, columns)
    if not gaps:
        return table, levels
    table.notes.append(
        f"Dropped {counted(int(incomplete.sum()), 'row')} with a missing value in {worst_first} "
        f"(the first is {table.first_place(incomplete)})."
    )
    for name in columns:
        columns[name] = columns[name][~incomplete]
    return table.only(~incomplete), levels


def _about_levels(name: str, levels: Sequence[str]) -> Iterator[str]:
    baseline = quote(levels[0]) if levels[0] else "a blank cell"
    yield f"{name!r} is a category of {len(levels):,} levels, with {baseline} as the baseline."
    for pair in pairwise(levels):
        if fold(pair[0]) == fold(pair[1]):
            yield f"In {name!r}, {quoted(pair)} are different levels. If they are one, spell them alike."
            return


def _check_digits(feature: Feature, values: Array) -> None:
    """Timestamps in nanoseconds can differ only in digits that float64 rounds away."""
    size = abs(values[0])
    may_vary = LARGE < size < 2**64 and (size > 2**53 or np.ptp(values))
    if may_vary and (values - values[0]).std() < 1e-12 * size:
        raise InputError(
            f"The values of {feature.name!r} are near {size:.3g}, and differ only in their last digits, "
            "which are lost in rounding. Subtract the first value from them all, or leave the column out."
        )


def _has_three_values(column: Array | Category) -> bool:
    """A straight line passes through any two points, so the powers of a two-valued column add nothing."""
    values = np.asarray(column)
    return bool(((values > values.min()) & (values < values.max())).any())


def _summary(encoding: Encoding, rows: int) -> str:
    return f"Used {counted(rows, 'row')} to predict {encoding.target.name!r} from {quoted(encoding.columns)}."
