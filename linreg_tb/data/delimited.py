"""Split text into cells: find the separator, then read a block at a time, keeping each row's line number."""

import _csv
import csv
import io
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from typing import TextIO

import polars as pl

from linreg_tb.data.cells import is_number, is_word
from linreg_tb.data.layout import Row
from linreg_tb.data.page import HEAD_ROWS, Page, block_of, text_schema, with_places
from linreg_tb.errors import InputError

BLOCK_CHARACTERS = 1 << 24
SPACES, WIDE_GAPS = " ", "  "  # any run of white space; only runs of two or more, so that cells hold spaces
SEPARATORS = ("\t", ";", "|", ",")  # the rarer a sign is inside a cell, the earlier
_WIDE_GAP = re.compile(r"\s{2,}|\t")
_COMMENT = re.compile(r"\s*(#(?![\w,;\t|])|#[a-z ]+$|//)", re.IGNORECASE)


def read_page(stream: TextIO, skip_rows: int) -> Page:
    skipped = sum(1 for _ in islice(stream, skip_rows))
    lines = list(islice(stream, HEAD_ROWS))
    if lines and (declared := re.fullmatch(r'"?sep=([^"\n])"?\s*', lines[0])):  # Excel's own convention
        separator, lines[0] = declared[1], "\n"
    else:
        separator = find_separator([line for line in lines if line.strip() and not _COMMENT.match(line)])
    head = list(_numbered_rows(lines, stream, separator, skipped + 1))

    def rest(width: int) -> Iterator[pl.DataFrame]:
        line = head[-1][1] + 1
        while block := stream.read(BLOCK_CHARACTERS):
            block += stream.readline()
            if (regular := _split_regular(block, separator, width)) is not None:
                yield with_places(regular, line)
                line += regular.height
            else:
                rows = list(_numbered_rows(list(io.StringIO(block)), stream, separator, line))
                yield block_of([(first, row) for first, _, row in rows], width)
                line = rows[-1][1] + 1

    return Page([(first, row) for first, _, row in head], rest, "line", separator)


def find_separator(lines: list[str]) -> str:
    """The sign that splits most lines into equally many cells, with numbers among them."""
    lines = lines[-60:]
    rows = {sign: _evenly_split(lines, sign) for sign in (*SEPARATORS, SPACES, WIDE_GAPS)}
    with_numbers = {sign: sum(any(map(is_number, row)) for row in rows[sign]) for sign in rows}
    spaces = WIDE_GAPS if len(rows[WIDE_GAPS]) > len(rows[SPACES]) else SPACES
    for sign in SEPARATORS:
        if 2 * with_numbers[sign] > max(with_numbers.values()):
            several_in_a_cell = sum(any(map(_is_several_numbers, row)) for row in rows[sign])
            aligned = 2 * several_in_a_cell > len(rows[sign]) and len(rows[spaces]) >= len(rows[sign])
            return spaces if aligned else sign
    best = max(SEPARATORS, key=lambda sign: len(rows[sign]))
    if with_numbers[spaces] and len(rows[spaces]) >= len(rows[best]):
        return spaces
    return best if rows[best] else ","


def _evenly_split(lines: list[str], separator: str) -> list[Row]:
    """The rows of the commonest width above one, if they are a fair share of the lines."""
    try:
        rows = [row for row in _reader(lines, separator) if len(row) > 1]
    except csv.Error:
        return []
    width, number = Counter(map(len, reversed(rows))).most_common(1)[0] if rows else (0, 0)
    return [row for row in rows if len(row) == width] if 4 * number > len(lines) else []


def _is_several_numbers(cell: str) -> bool:
    return is_word(cell) and all(map(is_number, cell.split()))


def _reader(lines: Iterable[str], separator: str) -> "_csv.Reader":
    if separator == SPACES:
        lines = (line.replace("\t", " ").strip() for line in lines)
    elif separator == WIDE_GAPS:
        lines, separator = (_WIDE_GAP.sub("\t", line.strip()) for line in lines), "\t"
    return csv.reader(lines, delimiter=separator, skipinitialspace=True)


def _numbered_rows(
    lines: list[str], more: TextIO, separator: str, start: int
) -> Iterator[tuple[int, int, Row]]:
    """Each row with its first and last line. A quoted cell may run on from `lines` into `more`."""
    taken: list[str] = []

    def feed() -> Iterator[str]:
        for line in chain(lines, more):
            is_comment = not taken and _COMMENT.match(line)
            taken.append(line)
            yield line.replace('"', "'") if is_comment else line

    reader = _reader(feed(), separator)
    while reader.line_num < len(lines):
        first = start + reader.line_num
        taken.clear()
        try:
            row = next(reader)
            if len(taken) > 1:  # a stray quote would swallow the rows below it without a word
                list(csv.reader(taken, delimiter=separator[0], skipinitialspace=True, strict=True))
        except csv.Error:
            raise InputError(
                f'A cell on line {first} is huge, or opens a quote (") that it never closes.'
            ) from None
        yield first, start + reader.line_num - 1, row


def _split_regular(block: str, separator: str, width: int) -> pl.DataFrame | None:
    """polars splits many times faster than Python, but only a block of one full row a line is safe with it."""
    quoted = '"' in block
    if (
        separator == WIDE_GAPS
        or not separator.isascii()
        or (quoted and (block.count('"') % 2 or f'{separator} "' in block))
    ):
        return None
    try:
        frame = pl.read_csv(block.encode(), has_header=False, separator=separator, schema=text_schema(width))
    except pl.exceptions.PolarsError:
        return None
    if separator == SPACES and ("\t" in block or any(column.has_nulls() for column in frame)):
        return None
    if quoted or frame[:, -1].has_nulls():  # polars hides line breaks in cells, and fills short rows
        inside = frame.select(
            pl.sum_horizontal(pl.all().str.count_matches(separator, literal=True).sum())
        ).item()
        lines = block.count("\n") + (not block.endswith("\n"))
        if frame.height != lines or block.count(separator) - inside != lines * (width - 1):
            return None
    return frame
