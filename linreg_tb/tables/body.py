"""Cut a page down to its column names and its rows of data, and note every row that is passed over."""

from collections.abc import Iterator
from itertools import chain
from statistics import mode

import polars as pl

from linreg_tb.core.errors import InputError
from linreg_tb.core.wording import counted, quote
from linreg_tb.tables.cells import decimal_marks, is_number, is_word
from linreg_tb.tables.delimited import LENGTH, PLACE, Page, block_of, rows_of
from linreg_tb.tables.layout import Row, find_layout, footer_length, is_blank
from linreg_tb.tables.separators import SPACES, WIDE_GAPS
from linreg_tb.tables.table import column_names

TAIL_ROWS = 60  # the footer is judged from these
SAMPLE_CELLS = 5_000  # and the decimal mark from these


class Body:
    """The table on a page. Its notes are complete once all its blocks have been read."""

    def __init__(self, page: Page, place_word: str, notes: list[str]) -> None:
        self.page, self.place_word, self.notes = page, place_word, list(notes)
        self._remarked: dict[tuple[str, str], tuple[int, int, str]] = {}
        head = page.head
        if not head:
            raise InputError("The file is empty, or --skip-rows skips all of it.")
        rows = [_uncommented(row, page.separator) for _, row in head]  # numpy writes its header as "# x y"
        position, start, self._numeric = find_layout(rows)
        self._head = head[start:]
        data = [row for _, row in self._head if not _is_comment(row)]
        usual_width = mode(map(len, data)) if data else 0

        if position is not None and _is_comment(head[position][1]) and len(rows[position]) != usual_width:
            position = None
        self.header = [] if position is None else self._fitted(rows[position], data, usual_width)
        self.width = len(self.header) or usual_width or 1
        self.names = column_names(self.header or [""] * self.width, self.notes)
        sample = data[: 1 + SAMPLE_CELLS // self.width]
        self.decimal_marks = decimal_marks(chain.from_iterable(sample), page.separator)

        for above, (place, row) in enumerate(head[:start]):
            if above != position:
                self._remark("Skipped", "above the data", place, row)
        if position is None:
            self.notes.append("There is no header, so the columns are called col1, col2, ….")
        elif any(map(is_number, self.header)):
            self.notes.append(f"Took {place_word} {head[position][0]} as the header, numbers and all.")

    def _fitted(self, header: Row, data: list[Row], width: int) -> Row:
        if len(header) == width - 1 and self.page.separator != "," and all(row[-1].strip() for row in data):
            return ["", *header]  # R gives its column of row names no cell in the header
        if self.page.separator in (SPACES, WIDE_GAPS) and len(header) > width > 0:
            raise InputError(
                f"The header has {len(header)} words over {width} columns. Put names with spaces in quotes."
            )
        return header

    def blocks(self, allow_floats: bool) -> Iterator[pl.DataFrame]:
        """The rows of data. The last few are held back until it is known whether they are the footer."""
        allow_floats &= self.decimal_marks == "." and len(self._numeric) == self.width
        allow_floats &= not any(map(is_number, self.header))  # else a repeat of it would pass for data
        held = block_of([], self.width)
        for block in chain([block_of(self._head, self.width)], self.page.rest(self.width, allow_floats)):
            if block["0"].dtype.is_float():  # all numbers, so neither clutter nor a footer
                if held.height:
                    yield self._checked(held)
                    held = held.clear()
                yield block
            else:
                block = pl.concat([held, self._without_clutter(block)])
                held = block.tail(TAIL_ROWS)
                yield self._checked(block.head(block.height - held.height))
        tail = rows_of(held)
        ragged = list(held[LENGTH] != self.width)
        kept = len(tail) - footer_length([row for _, row in tail], ragged, self._numeric)
        for place, row in tail[kept:]:
            self._remark("Skipped", "below the data", place, row)
        yield self._checked(held.head(kept))

        word = self.place_word
        for (done, which), (number, place, text) in self._remarked.items():
            start = "starting with " if number > 1 else ""
            self.notes.append(
                f"{done} {counted(number, word)} {which}, {start}{word} {place}: {quote(text)}."
            )

    def _remark(self, done: str, which: str, place: int, row: Row) -> None:
        number, first, text = self._remarked.get((done, which)) or (0, place, " ".join(filter(None, row)))
        self._remarked[done, which] = number + 1, first, text

    def _without_clutter(self, block: pl.DataFrame) -> pl.DataFrame:
        """Drop blank rows, comments and repeats of the header."""
        header = [cell.strip() for cell in self.header]
        # Python need look only at rows that lack a plain number where rows of data have one.
        suspects = block
        column = min(self._numeric, default=self.width)
        if column < self.width:
            cell = pl.col(str(column))
            is_name = cell == header[column] if header else False
            suspects = suspects.filter(cell.cast(pl.Float64, strict=False).is_null() | is_name)
        first = pl.col("0").fill_null("").str.strip_chars("\ufeff \t\x1a")
        suspects = suspects.filter(first.is_in(["", *header[:1]]) | first.str.contains("^(#|//|---|===)"))

        dropped = []
        for place, row in rows_of(suspects):
            if [cell.strip("\ufeff ") for cell in row] == header:
                self._remark("Skipped", "repeating the header", place, row)
            elif _is_comment(row) and (0 in self._numeric or not any(map(is_number, row[1:]))):
                self._remark("Skipped", "of comment", place, row)
            elif not is_blank(row):
                continue
            dropped.append(place)
        return block.filter(~pl.col(PLACE).is_in(dropped)) if dropped else block

    def _checked(self, block: pl.DataFrame) -> pl.DataFrame:
        if (even := block[LENGTH] == self.width).all():
            return block
        ragged = block.filter(~even)
        for (place, row), length in zip(rows_of(ragged), ragged[LENGTH], strict=True):
            # With no sign between cells, a gap anywhere in the row shifts all that follows.
            if length > self.width or self.page.separator in (SPACES, WIDE_GAPS):
                mend = "Quote cells that hold the separator" if length > self.width else "Write NA in gaps"
                raise InputError(
                    f"Line {place} has {counted(length, 'cell')}, but the table has "
                    f"{counted(self.width, 'column')}. {mend}, or pass over a title with --skip-rows."
                )
            self._remark("Added empty cells to", "with too few", place, row)
        return block


def _is_comment(row: Row) -> bool:
    return row[0].lstrip().startswith(("#", "//")) and is_word(row[0])


def _uncommented(row: Row, separator: str) -> Row:
    if row[0] == "#" and separator == SPACES:
        return row[1:] or row
    return [row[0].removeprefix("# "), *row[1:]]
