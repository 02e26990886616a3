"""Read a whole column as numbers, or as the levels of a category."""

import contextlib
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from linreg_tb.core.dataset import Array
from linreg_tb.core.errors import InputError
from linreg_tb.core.stored import rows_where
from linreg_tb.core.wording import quote
from linreg_tb.tables import cells
from linreg_tb.tables.table import Indices, Mask, Table, Text, as_text, fold, tidy

MAX_STRAY_WORDS = 10
# Here letter case can be the whole difference, as in the genotypes Aa and AABB, or the ratings Aaa and AAA.
_SHORT_CODE = re.compile(r"(?!no|ok|ja|s[iíì]|[xyn]$)..?|((.)\2+)+")


@dataclass(frozen=True)
class Numbers:
    values: Array  # NaN where the cell is missing or a word
    words: Mask  # the rows that hold something other than a number
    ambiguous: Mask  # the rows that the other decimal mark would change, if it is possible too
    note: str = ""
    unit: str = ""


@dataclass(frozen=True)
class Category:
    levels: tuple[str, ...]
    codes: Indices  # into levels; -1 where the cell is missing

    def __getitem__(self, rows: Mask) -> "Category":
        return Category(self.levels, self.codes[rows])

    def with_blank(self) -> "Category":
        """A tick box: a blank cell is a level of its own, and the baseline."""
        return Category(("", *self.levels), self.codes + 1)


def is_missing(column: Array | Category) -> Mask:
    return column.codes < 0 if isinstance(column, Category) else rows_where(np.isnan, column)


def holds_numbers(table: Table, name: str) -> bool:
    """Whether at least half of what the column holds is numbers."""
    if not isinstance(column := table.columns[name], Text):
        return True
    some = column.sample()
    read = _parse(some, table)
    numbers = ~np.isnan(read.values)
    words = len(some[read.words].values)
    if not numbers.any():  # stars mark a gap among numbers, but alone they are a rating or a tick
        return not words and "*" not in "".join(some.values)
    is_code = read.unit and words >= len(set(read.values[numbers]))  # as 1Fam is, among Duplex and Twnhs
    return not is_code and bool(read.words.sum() <= numbers.sum())


def holds_dates(table: Table, name: str) -> bool:
    if not isinstance(column := table.columns[name], Text):
        return False
    filled = [cell for cell in column.sample().values if cell.strip().lower() not in cells.NO_NUMBER]
    return 2 * sum(map(cells.is_date, filled)) > len(filled)


def read_numbers(table: Table, name: str) -> Numbers:
    """Every number in the column, whatever else it holds."""
    column = table.columns[name]
    nowhere = np.zeros(len(column), dtype=bool)
    read = _parse(column, table) if isinstance(column, Text) else Numbers(column, nowhere, nowhere)
    values = read.values
    for mark in table.reading.na:  # -200 also stands for -200.0
        with contextlib.suppress(ValueError):
            values = np.where(np.equal(values, float(mark.replace(",", "."))), np.nan, values)
    return replace(read, values=values)


class MixedColumnError(InputError):
    """It holds so many different words among its numbers that they are codes, and no slips."""


def trusted(table: Table, name: str) -> Array:
    """The values of a column that must hold nothing but finite numbers and gaps."""
    read = read_numbers(table, name)

    def first(rows: Mask) -> str:
        return quote(as_text(table.columns[name]).cell(int(rows.argmax())).strip())

    if read.words.any():
        near_top = read.words.argmax() < 2 and table.place_word == "line"
        different = len(as_text(table.columns[name])[read.words].values)
        raise (MixedColumnError if different > MAX_STRAY_WORDS else InputError)(
            f"Column {name!r} has {first(read.words)} on {table.first_place(read.words)}, which is not a "
            f"number like the rest. Mend it, or pass --na {first(read.words)} if it means a missing value"
            + (", or --skip-rows if a title passed for the header." if near_top else ".")
        )
    if read.ambiguous.any():
        raise InputError(
            f"Column {name!r} has {first(read.ambiguous)} on {table.first_place(read.ambiguous)}, and "
            "nothing shows whether that mark is a decimal or separates thousands. "
            "Save the table with no thousands separators, or with one more decimal place."
        )
    if (infinite := rows_where(np.isinf, read.values)).any():
        raise InputError(
            f"Column {name!r} is infinite on {table.first_place(infinite)}. "
            f"Mend it, or pass --na={read.values[infinite.argmax()]} to drop such rows."
        )
    if read.note:
        table.notes.append(f"Read {name!r} {read.note}.")
    return read.values


def _parse(text: Text, table: Table) -> Numbers:
    written = [cell.strip() for cell in text.values]
    gaps = [cell in table.reading.na or cell.lower() in cells.NO_NUMBER for cell in written]
    filled = {code: cell for code, cell in enumerate(written) if not gaps[code]}
    note = ""
    if filled and all(cell.lower() in cells.TRUTH_VALUES for cell in filled.values()):
        filled = {code: cells.TRUTH_VALUES[cell.lower()] for code, cell in filled.items()}
        note = "as 1 for true and 0 for false"
    numbers = {code: number for code, cell in filled.items() if (number := cells.parse_number(cell))}
    marks = cells.proven_mark(numbers.values()) or table.decimal_marks
    # 5 kg beside 300 g, or $5 beside €6, is no column of numbers. A bare 6 beside $5 is, and 0 beside 5 kg.
    unit = _commonest([each.unit for each in numbers.values() if each.unit or each.with_point != 0])
    currency = _commonest([each.currency for each in numbers.values() if each.currency])
    values = np.full(len(written), np.nan)
    ambiguous = np.zeros(len(written), dtype=bool)
    for code, number in numbers.items():
        value = number.with_comma if marks == "," else number.with_point
        other_unit = number.unit != unit and (number.unit or value)
        if value is None or other_unit or number.currency not in ("", currency):
            continue
        values[code] = value
        ambiguous[code] = marks == ".," and number.with_point != number.with_comma
        if not note and (number.unit or currency or ("." if marks == "," else ",") in written[code]):
            note = f"with {quote(written[code])} as {value:.15g}"
    words = np.isnan(values) & ~np.array(gaps, dtype=bool)
    return Numbers(values[text.codes], words[text.codes], ambiguous[text.codes], note, unit)


def _commonest(items: list[str]) -> str:
    return Counter(items).most_common(1)[0][0] if items else ""


def level_key(level: str) -> str:
    """Equal for the spellings of one level, such as `North` and `north.`."""
    level = re.sub(r"(?<=\w)\.$", "", tidy(level))
    return level if _SHORT_CODE.fullmatch(fold(level)) else fold(level)


def read_category(table: Table, name: str, known: Sequence[str] = ()) -> Category:
    """Each level under its commonest spelling, or under the one that is `known`."""
    text, na = as_text(table.columns[name]), table.reading.na
    spellings = [tidy(cell) for cell in text.values]
    present: Counter[str] = Counter()
    for level, rows in zip(spellings, np.bincount(text.codes).tolist(), strict=True):
        if level not in na and (level == "NA" or level.lower() not in cells.NO_LEVEL):
            present[level] += rows
    # Among codes such as EU and AS, NA is North America, or Namibia.
    among_codes = len(present) > 2 and all(len(level) == 2 and level.isupper() for level in present)
    if not ("NA" in known if known else among_codes):
        del present["NA"]
    rarest_first = [level for level, _ in reversed(present.most_common())]
    usual = {level_key(level): level for level in [*rarest_first, *known]}
    named = {level: level if level in known else usual[level_key(level)] for level in present}
    levels = tuple(sorted(set(named.values()), key=lambda level: (fold(level), level)))
    code_of = {level: code for code, level in enumerate(levels)}
    codes = np.array([code_of[named[level]] if level in named else -1 for level in spellings], dtype=np.int32)
    return Category(levels, codes[text.codes])
