"""Choose the rows, the target and the features, and note the reason for all that is left out."""

import re
from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from linreg_tb.core.dataset import Array
from linreg_tb.core.errors import InputError, unknown
from linreg_tb.tables import cells
from linreg_tb.tables.columns import (
    Category,
    holds_dates,
    holds_numbers,
    is_missing,
    read_category,
    read_numbers,
    sample,
    trusted,
)
from linreg_tb.tables.table import Mask, Table, Text, count, fold, is_empty, listing, quote, tidy

MAX_LEVELS = 52  # of a category that is used without being asked for
MAX_STRAY_WORDS = 10  # a column with more distinct words than this holds codes, not mistyped numbers
_INDEX_NAME = re.compile(r"unnamed: \d+|#|id|idx|index|no\.?|nr\.?|row|rownames|serial no\.?", re.IGNORECASE)
_YES = re.compile(r"y|yes|true|pos|positive|present|\+|ja|oui|s[iíì]m?|да", re.IGNORECASE)
_NO = re.compile(r"(no|not|non|none|false|neg|negative|nein)(\b|_)", re.IGNORECASE)


def choose_rows(table: Table, where: Sequence[tuple[str, str]]) -> Table:
    """The rows that match in every named column. Several values for one column are alternatives."""
    wanted = defaultdict(list)
    for name, value in where:
        wanted[table.find(name)].append(value)
    for name, values in wanted.items():
        matching = np.logical_or.reduce([_rows_with(table, name, value) for value in values])
        condition = f"{name!r} is {' or '.join(map(quote, values))}"
        table.notes.append(f"Kept the {matching.sum():,} of {count(len(table), 'row')} where {condition}.")
        table = table.only(matching)
    return table


def _rows_with(table: Table, name: str, value: str) -> Mask:
    column = table.columns[name]
    rows = np.zeros(len(table), dtype=bool)
    if isinstance(column, Text):
        rows = np.array([tidy(cell) == tidy(value) for cell in column.values])[column.codes]
    if not rows.any():
        number = cells.parse_number(value)
        wanted = number.with_point if number else cells.TRUTH_VALUES.get(value.lower())
        if wanted is None and number:
            wanted = number.with_comma
        if wanted is not None:
            rows = read_numbers(table, name, ()).values == wanted
    if rows.any():
        return rows
    if isinstance(column, Text):
        raise unknown(f"row where {name!r} is", value, read_category(column, ()).levels)
    raise InputError(f"There is no row where {name!r} is {value!r}.")


def drop_columns(table: Table, names: Sequence[str], features: Sequence[str]) -> list[str]:
    """Take the named columns out of the table. Gives the features that are left of those asked for."""
    dropped = list(dict.fromkeys(map(table.find, names)))
    left = [name for name in features if table.find(name) not in dropped]
    if features and not left:
        raise InputError("--drop leaves none of the columns that --feature names.")
    for name in dropped:
        del table.columns[name]
    if dropped:
        table.notes.append(f"Left out {listing(dropped)}, as asked.")
    return left


def choose_target(table: Table, target: str | None, na: Sequence[str]) -> tuple[str, Array | Category]:
    filled = (name for name in reversed(table.columns) if not is_empty(table.columns[name]))
    name = next(filled, None) if target is None else table.find(target)
    if name is None:
        raise InputError("The table holds no values.")
    y: Array | Category
    if holds_numbers(table, name, na):
        y = trusted(table, name, read_numbers(table, name, na))
    elif len((y := read_category(table.columns[name], na)).levels) != 2:
        numeric = [
            each
            for each, column in table.columns.items()
            if not is_empty(column) and holds_numbers(table, each, na)
        ]
        raise InputError(
            f"The {'last column' if target is None else 'target'}, {name!r}, holds text of "
            f"{count(len(y.levels), 'level')}, and a target needs numbers or two levels. "
            + (f"Choose one of {listing(numeric, 12)} with --target. " if numeric else "")
            + "For more classes, write a script and use linreg-tb watch."
        )
    if target is None and 2 * is_missing(y).sum() > len(table):  # more likely a remark beside the table
        raise InputError(f"The last column, {name!r}, is empty in most rows. Name the target with --target.")
    return name, y


def ordered_classes(levels: Sequence[str]) -> tuple[str, ...]:
    """A target's two levels, the one that says no first. Otherwise they stay in alphabetical order."""
    return tuple(sorted(levels, key=lambda level: bool(_YES.fullmatch(level)) - bool(_NO.match(level))))


def read_feature(table: Table, name: str, na: Sequence[str]) -> Array | Category:
    """A column that the user asked for."""
    column = table.columns[name]
    if not isinstance(column, Text) or holds_numbers(table, name, na):
        return trusted(table, name, read_numbers(table, name, na))
    if holds_dates(column):
        raise InputError(
            f"Column {name!r} holds dates or times. Add a column of numbers, such as days since the first."
        )
    return read_category(column, na)


def usable_features(table: Table, names: Sequence[str], na: Sequence[str]) -> dict[str, Array | Category]:
    """Those of the columns that make sense as features."""
    usable: dict[str, Array | Category] = {}
    left_out = defaultdict(list)
    for name in names:
        column = _feature_or_reason(table, name, na, has_others=len(names) > 1)
        if isinstance(column, str):
            left_out[column].append(name)
        else:
            usable[name] = column
    reasons = [f"Left out {listing(group)}: {reason}." for reason, group in left_out.items()]
    if not usable:
        advice = " ".join(reasons) or "The table has only that one column: is its separator an unusual one?"
        raise InputError(f"There is no column to predict the target from. {advice}")
    table.notes += reasons
    return usable


def _feature_or_reason(
    table: Table, name: str, na: Sequence[str], has_others: bool
) -> Array | Category | str:
    column = table.columns[name]
    feature: Array | Category
    if name == table.index and has_others:
        return "an index with no name"
    if isinstance(column, Text) and not holds_numbers(table, name, na):
        if holds_dates(column):
            return "dates or times"
        # The sample alone shows most free text, and spares the work on millions of distinct cells.
        for part in sample(column), column:
            feature = read_category(part, na)
            if len(feature.levels) > min(MAX_LEVELS, (len(table) + 1) // 2):
                return "text with too many different values for a category"
    else:
        read = read_numbers(table, name, na)
        if (
            isinstance(column, Text)
            and read.words is not None
            and len(column[read.words].values) > MAX_STRAY_WORDS
        ):
            return f"numbers mixed with text, first on {table.first_place(read.words)}"
        feature = trusted(table, name, read)
        if has_others and _INDEX_NAME.fullmatch(name) and (np.diff(feature) > 0).all():
            return "it only numbers the rows"
    gaps = np.count_nonzero(is_missing(feature))
    if gaps == len(table):
        return "empty"
    return "empty in most rows" if has_others and 2 * gaps > len(table) else feature


def note_look_alikes(table: Table, name: str, levels: Sequence[str]) -> None:
    """`Aa` and `AA` can be different things, so such levels stay apart. Often one is a typing slip."""
    first_spelling: dict[str, str] = {}
    for level in levels:
        if (first := first_spelling.setdefault(fold(level).rstrip("."), level)) != level:
            table.notes.append(
                f"In {name!r}, {quote(first)} and {quote(level)} count as different levels. "
                "If they are one, spell them alike."
            )
            return
