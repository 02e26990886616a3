"""A page of cells, as a text file and a workbook's sheet both give it."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import polars as pl

from linreg_tb.tables.layout import Row, filled

HEAD_ROWS = 300  # the layout is judged from these
# A block is a frame of the columns "0", "1", …, with each row's place before them and its length after.
PLACE, LENGTH = "place", "length"
_RULE = re.compile(r"[\s\x1a]*|[-=:+\s]*")


@dataclass(frozen=True)
class Page:
    head: list[tuple[int, Row]]  # the first rows, each with its place
    # The other rows, in blocks of text of the given width. If allowed, bare numbers may come as floats.
    rest: Callable[[int, bool], Iterator[pl.DataFrame]]
    place_word: str
    separator: str = ""


def column_keys(width: int) -> list[str]:
    return list(map(str, range(width)))


def with_places(frame: pl.DataFrame, first: int) -> pl.DataFrame:
    return frame.with_columns(pl.lit(frame.width, pl.Int64).alias(LENGTH)).with_row_index(PLACE, first)


def block_of(rows: list[tuple[int, Row]], width: int) -> pl.DataFrame:
    """Pad or cut each row to the width. Its length does not count blank cells past that."""
    rows = [(place, row) for place, row in rows if not is_blank(row)]
    even = [row if len(row) == width else (row + [""] * width)[:width] for _, row in rows]
    lengths = [width if len(row) > width and not filled(row[width:]) else len(row) for _, row in rows]
    columns = list(zip(*even, strict=True)) or [()] * width
    cells = pl.DataFrame(columns, dict.fromkeys(column_keys(width), pl.String), orient="col")
    places = pl.Series(PLACE, [place for place, _ in rows], pl.get_index_type())
    return cells.select(places, pl.when(pl.all() != "").then(pl.all()), pl.Series(LENGTH, lengths, pl.Int64))


def rows_of(block: pl.DataFrame) -> list[tuple[int, Row]]:
    return [(place, [cell or "" for cell in row]) for place, *row, _ in block.iter_rows()]


def is_blank(row: Row) -> bool:
    """Whether the row holds nothing, or only a line drawn across the table."""
    if not _RULE.fullmatch("".join(row)):
        return False
    return any("---" in cell or "===" in cell for cell in row) or not any("-" in cell for cell in row)
