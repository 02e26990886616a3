"""Read a whole column as numbers, or as the levels of a category."""

import contextlib
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from linreg_tb.core.dataset import Array
from linreg_tb.core.errors import InputError
from linreg_tb.tables import cells
from linreg_tb.tables.table import Column, Indices, Mask, Table, Text, fold, quote, tidy

SAMPLE_ROWS = 1_000


@dataclass(frozen=True)
class Numbers:
    values: Array  # NaN where the cell is missing or a word
    words: Mask | None = None  # the rows that hold something other than a number
    ambiguous: Mask | None = None  # the rows that the other decimal mark would change, if it is possible too
    note: str = ""


@dataclass(frozen=True)
class Category:
    levels: tuple[str, ...]
    codes: Indices  # into levels; -1 where the cell is missing

    def __getitem__(self, rows: Mask) -> "Category":
        return Category(self.levels, self.codes[rows])

    def without_unused_levels(self) -> "Category":
        used, codes = np.unique(self.codes, return_inverse=True)
        return Category(tuple(self.levels[code] for code in used), codes)


def is_missing(column: Array | Category) -> Mask:
    return column.codes < 0 if isinstance(column, Category) else np.isnan(column)


def sample(text: Text) -> Text:
    return text[:: max(1, len(text) // SAMPLE_ROWS)]


def holds_numbers(table: Table, name: str, na: Sequence[str]) -> bool:
    """Whether at least half of what the column holds is numbers."""
    column = table.columns[name]
    if not isinstance(column, Text):
        return True
    read = _parse(sample(column), table.decimal_marks, na)
    return read.words is None or bool(read.words.sum() <= np.count_nonzero(~np.isnan(read.values)))


def holds_dates(text: Text) -> bool:
    some = sample(text)
    is_date = np.array([cells.is_date(cell) for cell in some.values])
    return bool(is_date[some.codes].mean() > 0.5)


def read_numbers(table: Table, name: str, na: Sequence[str]) -> Numbers:
    """Every number in the column, whatever else it holds."""
    column = table.columns[name]
    read = _parse(column, table.decimal_marks, na) if isinstance(column, Text) else Numbers(column)
    values = read.values
    for mark in na:  # -200 also stands for -200.0
        with contextlib.suppress(ValueError):
            values = np.where(values == float(mark.replace(",", ".")), np.nan, values)
    return replace(read, values=values)


def trusted(table: Table, name: str, read: Numbers) -> Array:
    """The values of a column that must hold nothing but finite numbers and gaps."""
    column = table.columns[name]
    if read.words is not None and isinstance(column, Text):
        row, total = int(read.words.argmax()), int(read.words.sum())
        word = quote(column.cell(row).strip())
        raise InputError(
            f"Column {name!r} has {word} on {table.place(row)}, which is not a number like the rest"
            + (f" ({total:,} cells are not)" if total > 1 else "")
            + f". Mend it, or pass --na {word} if it means a missing value"
            + (
                ", or --skip-rows if a title passed for the header."
                if row < 2 and table.place_word == "line"
                else "."
            )
        )
    if read.ambiguous is not None and isinstance(column, Text):
        row = int(read.ambiguous.argmax())
        raise InputError(
            f"Column {name!r} has {quote(column.cell(row).strip())} on {table.place(row)}, and nothing shows "
            "whether that mark is a decimal or separates thousands. "
            "Save the table with no thousands separators, or with one more decimal place."
        )
    if (infinite := np.isinf(read.values)).any():
        raise InputError(
            f"Column {name!r} is infinite on {table.first_place(infinite)}. "
            f"Mend it, or pass --na={read.values[infinite][0]} to drop such rows."
        )
    if read.note:
        table.notes.append(f"Read {name!r} {read.note}.")
    return read.values


def _parse(text: Text, table_marks: str, na: Sequence[str]) -> Numbers:
    written = [cell.strip() for cell in text.values]
    missing = np.array([cell in na or cell.lower() in cells.NO_NUMBER for cell in written], dtype=bool)
    if all(gap or cell.lower() in cells.TRUTH_VALUES for cell, gap in zip(written, missing, strict=True)):
        truths = np.array([cells.TRUTH_VALUES.get(cell.lower(), np.nan) for cell in written])
        note = "" if missing.all() else "as 1 for true and 0 for false"
        return Numbers(np.where(missing, np.nan, truths)[text.codes], note=note)

    numbers = [None if gap else cells.parse_number(cell) for cell, gap in zip(written, missing, strict=True)]
    marks = cells.proven_mark(numbers) or table_marks
    # 5 kg beside 300 g, or $5 beside €6, is no column of numbers. A bare 6 beside $5 is.
    unit = _commonest([number.unit for number in numbers if number])
    currency = _commonest([number.currency for number in numbers if number and number.currency])
    values = np.full(len(written), np.nan)
    ambiguous = np.zeros(len(written), dtype=bool)
    note = ""
    for code, number in enumerate(numbers):
        if number is None or number.unit != unit or number.currency not in ("", currency):
            continue
        value = number.with_comma if marks == "," else number.with_point
        if value is None:
            continue
        values[code] = value
        ambiguous[code] = marks == ".," and number.with_point != number.with_comma
        if not note and (unit or currency or ("." if marks == "," else ",") in written[code]):
            note = f"with {quote(written[code])} as {value:.15g}"
    words = np.isnan(values) & ~missing
    return Numbers(values[text.codes], _rows_if_any(words, text), _rows_if_any(ambiguous, text), note)


def _rows_if_any(marked_values: Mask, text: Text) -> Mask | None:
    return marked_values[text.codes] if marked_values.any() else None


def _commonest(items: list[str]) -> str:
    return Counter(items).most_common(1)[0][0] if items else ""


def read_category(column: Column, na: Sequence[str], known: Sequence[str] = ()) -> Category:
    if not isinstance(column, Text):
        column = Text.of(f"{value:.15g}" for value in column)
    spellings = [tidy(cell) for cell in column.values]
    present = {level for level in spellings if level not in na and level.lower() not in cells.NO_LEVEL}
    # Among codes such as EU and AS, NA is North America, or Namibia.
    among_codes = len(present) > 1 and all(len(level) == 2 and level.isupper() for level in present)
    if "NA" in spellings and "NA" not in na and ("NA" in known if known else among_codes):
        present.add("NA")
    levels = tuple(sorted(present, key=lambda level: (fold(level), level)))
    code_of = {level: code for code, level in enumerate(levels)}
    codes = np.array([code_of.get(level, -1) for level in spellings], dtype=np.int32)
    return Category(levels, codes[column.codes])
