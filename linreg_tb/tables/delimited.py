"""Split UTF-8 text into cells a block at a time, keeping each row's line number."""

import csv
import re
from collections import deque
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import chain, islice
from typing import IO

import polars as pl

from linreg_tb.core.errors import InputError
from linreg_tb.tables.layout import Row, filled, is_blank
from linreg_tb.tables.separators import SPACES, find_separator, split

HEAD_ROWS = 300  # the layout is judged from these
BLOCK_BYTES = 1 << 24
# A block is a frame of the columns "0", "1", …, with each row's place before them and its length after.
PLACE, LENGTH = "place", "length"
_COMMENT = re.compile(r"\s*(#\s|##|//)")


class Page:
    """The first rows as lists of cells, each with its place, and the rest on request."""

    def __init__(self, stream: IO[bytes], skip_rows: int, separator: str = "") -> None:
        self._stream, self._line = stream, 1 + sum(1 for _ in islice(stream, skip_rows))
        lines = [line.decode().removeprefix("\ufeff") for line in islice(stream, HEAD_ROWS)]
        if lines and (declared := re.fullmatch(r'"?sep=([^"\r\n])"?[\s,;]*', lines[0])):  # Excel's convention
            separator, lines[0] = declared[1], "\n"
        telling = [line for line in lines if line.strip() and not _COMMENT.match(line)]
        self.separator = separator or find_separator(telling)
        self.head = self._split_by_line(lines)

    def rest(self, width: int, as_floats: bool) -> Iterator[pl.DataFrame]:
        """Blocks of text or, if allowed, of bare numbers. Later ones are split while Python works."""
        ahead: deque[tuple[bytes, Future[pl.DataFrame | None]]] = deque()
        with ThreadPoolExecutor(2) as pool:
            while (block := self._stream.read(BLOCK_BYTES) + self._stream.readline()) or ahead:
                if block:
                    ahead.append((block, pool.submit(_split_fast, block, self.separator, width, as_floats)))
                # A quoted cell may run on past its block, so the stream must stay where that block ends.
                while len(ahead) > (3 if block and b'"' not in block else 0):
                    text, cells = ahead.popleft()
                    if (frame := cells.result()) is None:
                        lines = [line.decode() for line in text.splitlines(keepends=True)]
                        yield block_of(self._split_by_line(lines), width)
                    else:
                        length = pl.lit(width, pl.Int64).alias(LENGTH)
                        yield frame.with_columns(length).with_row_index(PLACE, self._line)
                        self._line += frame.height

    def _split_by_line(self, lines: list[str]) -> list[tuple[int, Row]]:
        """The rows that hold anything. A quoted cell may run on into the stream."""
        taken: list[str] = []

        def feed() -> Iterator[str]:
            for line in chain(lines, map(bytes.decode, self._stream)):
                is_comment = not taken and _COMMENT.match(line)
                taken.append(line)
                yield line.replace('"', "") if is_comment else line

        rows = []
        reader = split(feed(), self.separator)
        while reader.line_num < len(lines):
            taken.clear()
            try:
                rows.append((self._line, next(reader)))
                if len(taken) > 1:  # a stray quote would swallow the rows below it without a word
                    list(split(taken, self.separator, strict=True))
            except csv.Error:
                raise InputError(
                    f'A cell on line {self._line} is huge, or never ends its quote (").'
                ) from None
            self._line += len(taken)
        return [(place, row) for place, row in rows if not is_blank(row)]


def _split_fast(block: bytes, separator: str, width: int, as_floats: bool) -> pl.DataFrame | None:
    """polars splits many times faster than Python, but is safe only with one full row on each line."""
    sign, quoted = separator.encode(), b'"' in block
    if len(sign) > 1 or (quoted and (block.count(b'"') % 2 or sign + b' "' in block)):
        return None
    as_floats &= not quoted
    schema = dict.fromkeys(map(str, range(width)), pl.Float64 if as_floats else pl.String)
    try:
        frame = pl.read_csv(block, has_header=False, separator=separator, schema=schema)
    except pl.exceptions.PolarsError:
        frame = None
    if frame is None or ((as_floats or separator == SPACES) and any(each.has_nulls() for each in frame)):
        return _split_fast(block, separator, width, False) if as_floats else None
    if quoted or frame[:, -1].has_nulls():  # polars hides line breaks in cells, and fills short rows
        in_cells = pl.sum_horizontal(pl.all().str.count_matches(separator, literal=True).sum())
        between_cells = block.count(sign) - (frame.select(in_cells).item() if quoted else 0)
        lines = block.count(b"\n") + (not block.endswith(b"\n"))
        if frame.height != lines or between_cells != lines * (width - 1):
            return None
    return None if separator == SPACES and b"\t" in block else frame


def block_of(rows: list[tuple[int, Row]], width: int) -> pl.DataFrame:
    """Pad or cut each row to the width. Its length does not count blank cells past that."""
    even = [row if len(row) == width else (row + [""] * width)[:width] for _, row in rows]
    lengths = [width if len(row) > width and not filled(row[width:]) else len(row) for _, row in rows]
    columns = list(zip(*even, strict=True)) or [()] * width
    cells = pl.DataFrame(columns, dict.fromkeys(map(str, range(width)), pl.String), orient="col")
    places = pl.Series(PLACE, [place for place, _ in rows], pl.get_index_type())
    return cells.select(places, pl.when(pl.all() != "").then(pl.all()), pl.Series(LENGTH, lengths, pl.Int64))


def rows_of(block: pl.DataFrame) -> list[tuple[int, Row]]:
    return [(place, [cell or "" for cell in row]) for place, *row, _ in block.iter_rows()]
