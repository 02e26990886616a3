"""Choose the rows, the target and the features, and note the reason for all that is left out."""

import re
from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from linreg_tb.core.dataset import Array
from linreg_tb.core.errors import InputError, unknown
from linreg_tb.core.wording import counted, quote, quoted
from linreg_tb.tables import cells, columns
from linreg_tb.tables.columns import (
    Category,
    holds_dates,
    holds_numbers,
    read_category,
    read_numbers,
    trusted,
)
from linreg_tb.tables.dates import read_dates
from linreg_tb.tables.table import Mask, Table, Text, as_text, is_empty

MAX_LEVELS = 52  # of a category that is used without being asked for
_DATES = "dates or times, which are used if --feature names them"
_INDEX_NAME = re.compile(r"unnamed: \d+|#|id|idx|index|no\.?|nr\.?|row|rownames|serial no\.?", re.IGNORECASE)
_YES = re.compile(r"y|yes|true|pos|positive|present|\+|ja|oui|s[iíì]m?|да", re.IGNORECASE)
NO = re.compile(r"(no|not|non|none|false|neg|negative|nein)(\b|_)", re.IGNORECASE)


def choose_rows(table: Table, where: Sequence[tuple[str, str]]) -> Table:
    """The rows that match in every named column. Several values for one column are alternatives."""
    wanted = defaultdict(list)
    for name, value in where:
        wanted[table.find(name)].append(value)
    for name, values in wanted.items():
        matching = np.logical_or.reduce([_rows_with(table, name, value) for value in values])
        condition = f"{name!r} is {' or '.join(map(quote, values))}"
        table.notes.append(f"Kept the {matching.sum():,} of {counted(len(table), 'row')} where {condition}.")
        table = table.only(matching)
    return table


def _rows_with(table: Table, name: str, value: str) -> Mask:
    column, key = table.columns[name], columns.level_key(value)
    written = column.values if isinstance(column, Text) else ()
    if codes := [code for code, cell in enumerate(written) if columns.level_key(cell) == key]:
        return np.isin(as_text(column).codes, codes)
    if number := cells.parse_number(cells.TRUTH_VALUES.get(value.lower(), value)):
        wanted = number.with_comma if number.with_point is None else number.with_point
        rows: Mask = np.asarray(read_numbers(table, name).values) == wanted
        if rows.any():
            return rows
    raise unknown(f"row where {name!r} is", value, written)


def drop_columns(table: Table, names: Sequence[str], features: Sequence[str]) -> list[str]:
    """Take the named columns out of the table. Gives the features that are left of those asked for."""
    dropped = list(dict.fromkeys(map(table.find, names)))
    left = [name for name in features if table.find(name) not in dropped]
    if features and not left:
        raise InputError("--drop leaves none of the columns that --feature names.")
    for name in dropped:
        del table.columns[name]
    if dropped:
        table.notes.append(f"Left out {quoted(dropped)}, as asked.")
    return left


def choose_target(table: Table, target: str | None) -> tuple[str, Array | Category]:
    filled = (name for name in reversed(table.columns) if not is_empty(table.columns[name]))
    name = next(filled, None) if target is None else table.find(target)
    if name is None:
        raise InputError("The table holds no values.")
    y = trusted(table, name) if holds_numbers(table, name) else read_category(table, name)
    if isinstance(y, Category) and (len(y.levels) != 2 or holds_dates(table, name)):
        numeric = [each for each in filled if holds_numbers(table, each)][::-1]
        are_classes = 2 < len(y.levels) <= MAX_LEVELS and not holds_dates(table, name)
        raise InputError(
            f"The {'last column' if target is None else 'target'}, {name!r}, holds text of "
            f"{counted(len(y.levels), 'level')}, and a target needs numbers or two classes. "
            + (f"Choose one of {quoted(numeric, 12)} with --target. " if numeric else "")
            + ("For more classes, write a script and use linreg-tb watch." if are_classes else "")
        )
    if target is None and columns.is_missing(y).mean() > 0.5:  # more likely a remark beside the table
        raise InputError(f"The last column, {name!r}, is empty in most rows. Name the target with --target.")
    return name, y


def ordered_classes(levels: Sequence[str]) -> tuple[str, ...]:
    """A target's two levels, the one that says no first. Otherwise they stay in alphabetical order."""
    return tuple(sorted(levels, key=lambda level: bool(_YES.fullmatch(level)) - bool(NO.match(level))))


def read_feature(table: Table, name: str) -> Array | Category:
    if holds_dates(table, name):
        return read_dates(table, name)
    column = table.columns[name]
    if isinstance(column, Text) and len(column.values) < MAX_LEVELS:
        ticks = read_category(table, name)
        word = ticks.levels[0] if len(ticks.levels) == 1 else ""
        if ticks.codes.min() < 0 and (cells.is_word(word) or "*" in word):
            is_remark = " " in word and np.sum(ticks.codes == 0) == 1
            return ticks if is_remark else ticks.with_blank()
    return trusted(table, name) if holds_numbers(table, name) else read_category(table, name)


def usable_features(table: Table, names: Sequence[str]) -> dict[str, Array | Category]:
    """Those of the columns that make sense as features. A date does only if nothing else does."""
    usable: dict[str, Array | Category] = {}
    left_out = defaultdict(list)
    for name in names:
        column = _feature_or_reason(table, name, has_others=len(names) > 1)
        if isinstance(column, str):
            left_out[column].append(name)
        else:
            usable[name] = column
    if not usable and len(left_out.get(_DATES, ())) == 1:
        (name,) = left_out.pop(_DATES)
        usable[name] = read_dates(table, name)
    reasons = [f"Left out {quoted(group)}: {reason}." for reason, group in left_out.items()]
    if not usable:
        advice = " ".join(reasons) or "The table has only that one column: is its separator an unusual one?"
        raise InputError(f"There is no column to predict the target from. {advice}")
    table.notes += reasons
    return usable


def _feature_or_reason(table: Table, name: str, has_others: bool) -> Array | Category | str:
    column, free_text = table.columns[name], "text with too many different values for a category"
    if holds_dates(table, name):
        return _DATES
    if name == table.index and has_others:
        return "an index with no name"
    if isinstance(column, Text) and len(column.values) > 20 * MAX_LEVELS and not holds_numbers(table, name):
        return free_text  # which spares the work on millions of distinct cells
    try:
        feature = read_feature(table, name)
    except columns.MixedColumnError:
        return "numbers mixed with text, first on " + table.first_place(read_numbers(table, name).words)
    filled = len(table) - int(np.count_nonzero(columns.is_missing(feature)))
    if not filled or (has_others and 2 * filled < len(table)):
        return "empty in most rows"
    if isinstance(feature, Category):
        if feature.levels[0] and len(feature.levels) > min(MAX_LEVELS, (filled + 1) // 2):
            return free_text
        never_changes = len(feature.levels) == 1
    else:
        values = np.asarray(feature)
        counts = name == table.index and not (values % 1).any() and values.min() < filled  # unlike years
        if counts or (_INDEX_NAME.fullmatch(name) and (np.diff(values) > 0).all()):
            return "it only numbers the rows"
        never_changes = has_others and filled < len(table) and np.nanmin(values) == np.nanmax(values)
    return "the same in every row that has a value" if never_changes else feature
