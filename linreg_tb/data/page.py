"""A page of cells, from a text file or a sheet, cut down to its header and its rows of data."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import chain
from statistics import mode

import polars as pl

from linreg_tb.data.cells import decimal_marks, is_number, is_word
from linreg_tb.data.layout import Row, filled, find_layout, footer_length
from linreg_tb.data.table import column_names, count, quote
from linreg_tb.errors import InputError

HEAD_ROWS = 300  # the layout is judged from these
TAIL_ROWS = 60  # and the footer from these
# A block is a frame of text columns "0", "1", …, with these two beside them.
PLACE, CELLS = "place", "cells"
_RULE = re.compile(r"[\s\x1a]*|[-=:+ ]*(---|===)[-=:+ ]*")  # a blank row, or a line drawn across the table


@dataclass(frozen=True)
class Page:
    head: list[tuple[int, Row]]  # the first rows, each with its place
    rest: Callable[[int], Iterator[pl.DataFrame]]  # the others, in blocks of the given width
    place_word: str
    separator: str = ""


def text_schema(width: int) -> dict[str, type[pl.String]]:
    return {str(column): pl.String for column in range(width)}


def with_places(frame: pl.DataFrame, first: int) -> pl.DataFrame:
    return frame.with_columns(pl.lit(frame.width, pl.Int64).alias(CELLS)).with_row_index(PLACE, first)


def block_of(rows: list[tuple[int, Row]], width: int) -> pl.DataFrame:
    """Pad or cut each row to the width. CELLS keeps how many it had, not counting blanks past the width."""
    rows = [(place, row) for place, row in rows if not _is_blank(row)]
    even = [row if len(row) == width else (row + [""] * width)[:width] for _, row in rows]
    columns = list(zip(*even, strict=True)) or [()] * width
    return pl.DataFrame(
        [
            pl.Series(PLACE, [place for place, _ in rows], pl.get_index_type()),
            *(
                pl.Series(str(column), cells, pl.String).replace("", None)
                for column, cells in enumerate(columns)
            ),
            pl.Series(
                CELLS,
                [len(row) if filled(row[width:]) else min(len(row), width) for _, row in rows],
                pl.Int64,
            ),
        ]
    )


def _is_blank(row: Row) -> bool:
    return _RULE.fullmatch("".join(row)) is not None and (
        not filled(row) or any(len(cell) > 2 for cell in row)
    )


class Body:
    """The table on a page. Its notes are complete once all its blocks have been read."""

    def __init__(self, page: Page) -> None:
        self.page = page
        self.notes: list[str] = []
        head = [(place, row) for place, row in page.head if not _is_blank(row)]
        if not head:
            raise InputError("The file is empty, or --skip-rows skips all of it.")
        # numpy writes its header as a comment: "# x y".
        rows = [_uncommented(row, page.separator) for _, row in head]
        self.layout = layout = find_layout(rows)
        self.head = head[layout.start :]
        data = [row for _, row in self.head if not _is_comment(row)]
        width = mode(map(len, data)) if data else 0

        position = layout.header
        if position is not None and _is_comment(head[position][1]) and len(rows[position]) != width:
            position = None
        self.header = [] if position is None else rows[position]
        if self.header and len(self.header) == width - 1 and page.separator != ",":
            if all(row[-1].strip() for row in data):
                self.header = ["", *self.header]  # R gives its column of row names no cell in the header
        if page.separator.startswith(" ") and len(self.header) > width > 0:
            raise InputError(
                f"The header has {len(self.header)} words over {width} columns. Put names with spaces in quotes."
            )
        self.width = len(self.header) or width or 1
        self.names = column_names(self.header or [""] * self.width, self.notes)
        self.decimal_marks = decimal_marks(
            (cell for row in data[: 1 + 5_000 // self.width] for cell in row), page.separator
        )

        self._skipped: dict[str, list[tuple[int, str]]] = {}
        for place, row in (each for at, each in enumerate(head[: layout.start]) if at != position):
            self._skip("above the data", place, row)
        if position is None:
            self.notes.append("There is no header, so the columns are called col1, col2, ….")
        elif any(map(is_number, self.header)):
            self.notes.append(f"Took {page.place_word} {head[position][0]} as the header, numbers and all.")

    def blocks(self) -> Iterator[pl.DataFrame]:
        """The rows of data. The last few are held back until it is known whether they are the footer."""
        held = block_of([], self.width)
        for block in chain([block_of(self.head, self.width)], self.page.rest(self.width)):
            block = pl.concat([held, self._without_clutter(block)])
            held = block.tail(TAIL_ROWS)
            yield self._checked(block.head(block.height - held.height))
        tail = _rows(held)
        kept = len(tail) - footer_length([row for _, row in tail], self.layout.numeric)
        for place, row in tail[kept:]:
            self._skip("below the data", place, row)
        yield self._checked(held.head(kept))

        word = self.page.place_word
        for what, ((place, text), *others) in self._skipped.items():
            which = f"{count(len(others) + 1, word)} {what}, from" if others else f"one {word} {what},"
            verb = "Filled with empty cells" if what == "short of cells" else "Skipped"
            self.notes.append(f"{verb} {which} {word} {place}: {quote(text)}.")

    def _skip(self, what: str, place: int, row: Row) -> None:
        self._skipped.setdefault(what, []).append((place, " ".join(filter(None, row))))

    def _without_clutter(self, block: pl.DataFrame) -> pl.DataFrame:
        """Drop blank rows, comments and repeats of the header. The first cell gives most rows away."""
        first = pl.col("0")
        suspect = first.is_null() | first.str.starts_with("#") | first.str.starts_with("//")
        suspect |= first.str.starts_with(" ") | first.str.ends_with("".join(self.header[:1]) or "\n")
        # In a row of data, the last column of numbers nearly always holds one.
        for column in [column for column in self.layout.numeric if column < self.width][-1:]:
            suspect &= pl.col(str(column)).str.strip_chars().cast(pl.Float64, strict=False).is_null() | (
                pl.col(str(column)) == "".join(self.header[column : column + 1])
            )
        header = [cell.strip() for cell in self.header]
        dropped = []
        for place, row in _rows(block.filter(suspect)):
            if [cell.strip("\ufeff ") for cell in row] == header:
                self._skip("repeating the header", place, row)
            elif _is_comment(row) and not any(map(is_number, row[1:])):
                self._skip("of comment", place, row)
            elif not _is_blank(row):
                continue
            dropped.append(place)
        return block.filter(~pl.col(PLACE).is_in(dropped)) if dropped else block

    def _checked(self, block: pl.DataFrame) -> pl.DataFrame:
        ragged = block.filter(pl.col(CELLS) != self.width)
        for (place, row), cells in zip(_rows(ragged), ragged[CELLS], strict=True):
            # With no sign between cells, a gap anywhere in the row shifts all that follows.
            if cells > self.width or self.page.separator.startswith(" "):
                raise InputError(
                    f"Line {place} has {count(cells, 'cell')}, but the table has {count(self.width, 'column')}. "
                    "Put cells that hold the separator in quotes, write NA for a gap, "
                    "or pass over a title with --skip-rows."
                )
            self._skip("short of cells", place, row)
        return block


def _rows(block: pl.DataFrame) -> list[tuple[int, Row]]:
    return [(place, [cell or "" for cell in row]) for place, *row, _ in block.iter_rows()]


def _is_comment(row: Row) -> bool:
    return row[0].lstrip().startswith(("#", "//")) and is_word(row[0])


def _uncommented(row: Row, separator: str) -> Row:
    if row[0] == "#" and separator == " ":
        return row[1:] or row
    return [row[0].removeprefix("# "), *row[1:]]
