"""A table in memory, wherever it came from: named columns, and the place of each row in its source."""

import unicodedata
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from linreg_tb.core import limits
from linreg_tb.core.dataset import Array
from linreg_tb.core.errors import InputError, unknown
from linreg_tb.core.stored import rows_where

SAMPLE_ROWS = 1_000
Mask = NDArray[np.bool_]
Indices = NDArray[np.integer[Any]]


@dataclass(frozen=True)
class Text:
    """A column of text. Each distinct cell is kept once, so it is also parsed only once."""

    values: Sequence[str]
    codes: Indices  # row i holds values[codes[i]]

    @classmethod
    def of(cls, cells: Iterable[str]) -> Self:
        code_of: dict[str, int] = {}
        codes = np.array([code_of.setdefault(cell, len(code_of)) for cell in cells], dtype=np.intp)
        return cls(list(code_of), codes)

    def __len__(self) -> int:
        return len(self.codes)

    def __getitem__(self, rows: Mask | slice) -> "Text":
        present, codes = np.unique(self.codes[rows], return_inverse=True)
        return Text([self.values[code] for code in present.tolist()], codes)

    def sample(self) -> "Text":
        return self[:: max(1, len(self) // SAMPLE_ROWS)]

    def cell(self, row: int) -> str:
        return self.values[int(self.codes[row])]


Column = Array | Text  # in an Array, NaN is a missing value; a long one may be a StoredColumn


def as_text(column: Column) -> Text:
    return column if isinstance(column, Text) else Text.of(f"{value:.15g}" for value in np.asarray(column))


@dataclass(frozen=True)
class Reading:
    """What the user says about how a table is written."""

    na: tuple[str, ...] = ()
    sheet: str | None = None
    skip_rows: int = 0
    encoding: str | None = None
    day_first: bool | None = None


@dataclass
class Table:
    columns: dict[str, Column]
    places: Indices | range  # of each row in the source, counted from 1
    place_word: str = "row"  # "line" in a text file
    decimal_marks: str = "."  # ".", ",", or ".," while the table could mean either
    named: bool = True  # False if the names are ours: col1, col2, … or x1, x2, …
    index: str | None = None  # a first column with no name, as pandas and R write
    matrix: Array | None = None  # the caller's own X, to hand on without a copy
    notes: list[str] = field(default_factory=list)
    name: str = "data"
    reading: Reading = field(default_factory=Reading)

    def __len__(self) -> int:
        return len(self.places)

    def first_place(self, rows: Mask) -> str:
        return f"{self.place_word} {self.places[int(rows.argmax())]}"

    def find(self, name: str) -> str:
        return find_column(name, self.columns)

    def only(self, rows: Mask) -> Self:
        columns = {name: column[rows] for name, column in self.columns.items()}
        places = np.flatnonzero(rows) + 1 if isinstance(self.places, range) else self.places[rows]
        return replace(self, columns=columns, places=places, matrix=None)


def find_column(name: str, names: Collection[str]) -> str:
    """The column that the user means: letter case counts only where it tells two apart."""
    if name in names:
        return name
    alike = [each for each in names if fold(each) == fold(name)]
    if len(alike) != 1:
        raise unknown("column", name, names)
    return alike[0]


def is_empty(column: Column) -> bool:
    if isinstance(column, Text):
        return not any(map(str.strip, column.values))
    return bool(rows_where(np.isnan, column).all())


def tidy(text: str) -> str:
    """One spelling for text that looks the same: single spaces, and accents joined to their letters."""
    return unicodedata.normalize("NFC", " ".join(text.replace("\ufeff", "").replace("\0", "").split()))


def fold(text: str) -> str:
    return unicodedata.normalize("NFKC", tidy(text)).casefold()


def column_names(header: Iterable[str], notes: list[str]) -> list[str]:
    """A distinct name for each column: `col3` for a blank one, `x_2` for a second `x`."""
    given = [tidy(cell) or f"col{position}" for position, cell in enumerate(header, 1)]
    taken, copies = set(given), dict.fromkeys(given, 0)
    names = []
    for wanted in given:
        name = wanted
        copies[wanted] += 1
        if copies[wanted] > 1:
            while (name := f"{wanted}_{copies[wanted]}") in taken:
                copies[wanted] += 1
            taken.add(name)
            notes.append(f"Another column is also called {wanted!r}; it is {name!r} here.")
        names.append(name)
    return names


def check_size(rows: int, features: int) -> None:
    if rows > limits.MAX_ROWS:
        raise InputError(f"The table has more than {limits.MAX_ROWS:,} rows, the limit. Use a sample of it.")
    if features > limits.MAX_FEATURES:
        raise InputError(
            f"That makes {features:,} features, and the limit is {limits.MAX_FEATURES:,}. "
            "Choose fewer with --feature, or lower --poly."
        )
    if rows * features > limits.MAX_CELLS:
        raise InputError(
            f"{rows:,} rows × {features:,} features is over the limit of {limits.MAX_CELLS:,} values. "
            "Use fewer rows or features."
        )
