"""Split UTF-8 text into cells a block at a time, keeping each row's line number."""

import csv
import re
from collections import deque
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import chain, islice
from typing import IO

import polars as pl

from linreg_tb.core.errors import InputError
from linreg_tb.tables.layout import Row
from linreg_tb.tables.page import HEAD_ROWS, Page, block_of, column_keys, with_places
from linreg_tb.tables.separators import SPACES, find_separator, split

BLOCK_BYTES = 1 << 23
_COMMENT = re.compile(r"\s*(#\s|##|//)")


def read_page(stream: IO[bytes], skip_rows: int) -> Page:
    skipped = sum(1 for _ in islice(stream, skip_rows))
    lines = [line.decode().removeprefix("\ufeff") for line in islice(stream, HEAD_ROWS)]
    if lines and (declared := re.fullmatch(r'"?sep=([^"\r\n])"?[\s,;]*', lines[0])):  # Excel's convention
        separator, lines[0] = declared[1], "\n"
    else:
        separator = find_separator([line for line in lines if line.strip() and not _COMMENT.match(line)])
    head, after_head = _split_by_line(lines, stream, separator, skipped + 1)

    def rest(width: int, as_floats: bool) -> Iterator[pl.DataFrame]:
        line = after_head

        def quickly(block: bytes) -> pl.DataFrame | None:
            frame = _split_floats(block, separator, width) if as_floats else None
            return _split_regular(block, separator, width) if frame is None else frame

        for block, frame in _split_ahead(stream, quickly):
            if frame is None:
                lines = [each.decode() for each in block.splitlines(keepends=True)]
                rows, line = _split_by_line(lines, stream, separator, line)
                yield block_of(rows, width)
            else:
                yield with_places(frame, line)
                line += frame.height

    return Page(head, rest, "line", separator)


def _split_ahead(
    stream: IO[bytes], split_block: Callable[[bytes], pl.DataFrame | None]
) -> Iterator[tuple[bytes, pl.DataFrame | None]]:
    """Each block and its cells. Later blocks are split meanwhile, so that no core waits for Python."""
    ahead: deque[tuple[bytes, Future[pl.DataFrame | None]]] = deque()
    with ThreadPoolExecutor(2) as pool:
        while True:
            block = stream.read(BLOCK_BYTES) + stream.readline()
            if block:
                ahead.append((block, pool.submit(split_block, block)))
            # A quoted cell may run on past its block, so the stream must stay where that block ends.
            while len(ahead) > (3 if block and b'"' not in block else 0):
                done, cells = ahead.popleft()
                yield done, cells.result()
            if not block:
                return


def _split_by_line(
    lines: list[str], more: IO[bytes], separator: str, start: int
) -> tuple[list[tuple[int, Row]], int]:
    """Each row with its line, and the next line's number. A quoted cell may run on into `more`."""
    taken: list[str] = []

    def feed() -> Iterator[str]:
        for line in chain(lines, map(bytes.decode, more)):
            is_comment = not taken and _COMMENT.match(line)
            taken.append(line)
            yield line.replace('"', "") if is_comment else line

    rows = []
    reader = split(feed(), separator)
    while reader.line_num < len(lines):
        line = start + reader.line_num
        taken.clear()
        try:
            rows.append((line, next(reader)))
            if len(taken) > 1:  # a stray quote would swallow the rows below it without a word
                list(split(taken, separator, strict=True))
        except csv.Error:
            raise InputError(
                f'A cell on line {line} is huge, or opens a quote (") and never ends it.'
            ) from None
    return rows, start + reader.line_num


def _split_floats(block: bytes, separator: str, width: int) -> pl.DataFrame | None:
    """The quickest way, for a block of bare numbers with no gap."""
    if b'"' in block:
        return None
    frame = _split_fast(block, separator, dict.fromkeys(column_keys(width), pl.Float64))
    return None if frame is None or any(column.has_nulls() for column in frame) else frame


def _split_regular(block: bytes, separator: str, width: int) -> pl.DataFrame | None:
    """polars splits many times faster than Python, but is safe only with one full row on each line."""
    sign, quoted = separator.encode(), b'"' in block
    if quoted and (block.count(b'"') % 2 or sign + b' "' in block):
        return None
    frame = _split_fast(block, separator, dict.fromkeys(column_keys(width), pl.String))
    if frame is None:
        return None
    if separator == SPACES and (b"\t" in block or any(column.has_nulls() for column in frame)):
        return None
    if quoted or frame[:, -1].has_nulls():  # polars hides line breaks in cells, and fills short rows
        in_cells = pl.sum_horizontal(pl.all().str.count_matches(separator, literal=True).sum())
        between_cells = block.count(sign) - (frame.select(in_cells).item() if quoted else 0)
        lines = block.count(b"\n") + (not block.endswith(b"\n"))
        if frame.height != lines or between_cells != lines * (width - 1):
            return None
    return frame


def _split_fast(block: bytes, separator: str, schema: Mapping[str, type[pl.DataType]]) -> pl.DataFrame | None:
    if len(separator.encode()) > 1:
        return None
    try:
        return pl.read_csv(block, has_header=False, separator=separator, schema=schema)
    except pl.exceptions.PolarsError:
        return None
