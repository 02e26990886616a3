"""Read a file of any supported format into a Table."""

import gzip
import io
import re
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import replace
from pathlib import Path
from typing import IO, cast

import chardet
import numpy as np
import polars as pl
from polars.selectors import matches, nested

from linreg_tb.core import limits
from linreg_tb.core.errors import InputError
from linreg_tb.tables import delimited, in_memory
from linreg_tb.tables.body import Body
from linreg_tb.tables.cells import NO_NUMBER
from linreg_tb.tables.page import PLACE, Page
from linreg_tb.tables.table import Column, Table, Text, check_size, fold, is_empty

ENCODING_SAMPLE_BYTES = 1 << 22
# A table of numbers has few letters to judge by, and among all encodings "Höhe" passes for Chinese.
ENCODINGS = ["ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be"]
ENCODINGS += ["cp1252", "cp1251", "gb18030", "cp932", "cp949"]
_PARQUET, _ZIP, _OLD_EXCEL = b"PAR1", b"PK\x03\x04", b"\xd0\xcf\x11\xe0"


def read_file(
    content: Path | bytes,
    na: Collection[str],
    sheet: str | None,
    skip_rows: int,
    as_text: Collection[str] | None,
) -> Table:
    with _open(content) as stream:
        start = stream.read(ENCODING_SAMPLE_BYTES)  # a file's first bytes are more honest than its extension
    if start.startswith((_ZIP, _OLD_EXCEL)):
        from linreg_tb.tables.workbook import read_sheet

        page, notes = read_sheet(content, sheet, skip_rows)
        table = _read_page(lambda: nullcontext(page), na, as_text)
        return replace(table, notes=notes + table.notes)
    if sheet is not None:
        raise InputError("--sheet applies only to a workbook, and this file is not one.")
    if start.startswith(_PARQUET):
        return _read_parquet(content, skip_rows)
    return _read_page(lambda: _text_page(content, start, skip_rows), na, as_text)


@contextmanager
def _text_page(content: Path | bytes, start: bytes, skip_rows: int) -> Iterator[Page]:
    encoding = chardet.detect(start, include_encodings=ENCODINGS, max_bytes=ENCODING_SAMPLE_BYTES)["encoding"]
    if encoding is None:
        raise InputError("The file is not a workbook, Parquet or text: it holds NUL or other control bytes.")
    # polars takes UTF-8 bytes with lines that end in \n, so most files need no decoding here.
    ready = encoding.lower() in ("ascii", "utf-8", "utf-8-sig") and not re.search(rb"\r[^\n]", start)
    try:
        with _open(content) as stream:
            utf8 = stream if ready else io.BytesIO(io.TextIOWrapper(stream, encoding).read().encode())
            yield delimited.read_page(utf8, skip_rows)
    except UnicodeError:
        raise InputError(f"Only the start of the file is {encoding} text. Save it as UTF-8.") from None


def _read_page(
    open_page: Callable[[], AbstractContextManager[Page]],
    na: Collection[str],
    as_text: Collection[str] | None,
) -> Table:
    text_columns = set(map(fold, as_text or ()))
    while True:  # twice, if a column of numbers turns out to hold text further down
        with open_page() as page:
            body = Body(page)
            if as_text is None:
                text_columns.update(map(fold, body.names))
            if (
                table := _gather(body, na, text_columns, _verbatim if as_text is None else _text)
            ) is not None:
                return table


def _open(content: Path | bytes) -> IO[bytes]:
    if isinstance(content, bytes):
        return io.BytesIO(content)
    return cast(IO[bytes], gzip.open(content)) if content.suffix == ".gz" else content.open("rb")


def _read_parquet(content: Path | bytes, skip_rows: int) -> Table:
    try:
        lazy = pl.scan_parquet(content, glob=False).slice(skip_rows)
        check_size(lazy.select(pl.len()).collect().item(), 1)
        # pandas stores its index as a last column, which would pass for the target.
        frame = lazy.select(~(matches(r"^__index_level_\d+__$") | nested())).collect()
    except pl.exceptions.PolarsError as error:
        raise InputError(f"The Parquet file is damaged ({str(error).splitlines()[0]}).") from None
    return in_memory.read_object(frame)


def _gather(
    body: Body, na: Collection[str], text_columns: set[str], as_text: Callable[[pl.Series], Text]
) -> Table | None:
    """Join the blocks. Plain numbers become floats at once, so a large file is never held as text.

    Adds to `text_columns` each that holds anything else. If rows of it were floats by then, returns None.
    """
    keys = {str(position): name for position, name in enumerate(body.names)}
    texts: dict[str, list[pl.Series]] = {key: [] for key, name in keys.items() if fold(name) in text_columns}
    # A bytearray grows in place, and each goes back to the system as soon as X has its column.
    floats = {key: bytearray() for key in keys if key not in texts}
    places, rows, complete = [], 0, True
    for block in body.blocks(allow_floats=not texts):
        numbers = _plain_numbers(block.select(list(floats)), body.decimal_marks, na)
        for key in [key for key in floats if key not in numbers]:
            complete &= not floats.pop(key)
            text_columns.add(fold(keys[key]))
            texts[key] = []
        for series in numbers:
            for chunk in series.get_chunks():
                floats[series.name] += chunk.to_numpy().data
        for key, pieces in texts.items():
            complete &= block[key].dtype == pl.String
            pieces.append(block[key])
        places.append(block[PLACE].to_numpy().copy())
        rows += block.height
        check_size(rows, min(body.width - 1, limits.MAX_FEATURES))
    if not complete:
        return None

    columns: dict[str, Column] = {
        name: np.frombuffer(floats[key]) if key in floats else as_text(pl.concat(texts.pop(key)))
        for key, name in keys.items()
    }
    index = body.names[0] if body.header and not body.header[0].strip() else None
    for position, name in enumerate(body.names):  # what a separator at the end of each line leaves
        unnamed = not "".join(body.header[position : position + 1]).strip()
        if unnamed and rows and is_empty(columns[name]):
            del columns[name]
    word, marks = body.page.place_word, body.decimal_marks
    return Table("", columns, np.concatenate(places), word, marks, bool(body.header), index, notes=body.notes)


def _plain_numbers(block: pl.DataFrame, marks: str, na: Collection[str]) -> pl.DataFrame:
    """As floats, the columns in which every cell is a plain number or a gap."""

    def as_floats(cells: pl.Expr) -> pl.Expr:
        if marks != ".":  # then a point may group thousands, and only the whole column can tell
            cells = cells.str.replace(".", "?", literal=True)
        if marks == ",":
            cells = cells.str.replace(",", ".", literal=True)
        return cells.cast(pl.Float64, strict=False)

    if pl.String not in block.dtypes:
        return block
    numbers = block.select(as_floats(pl.all()))
    if failed := [key for key in block.columns if numbers[key].null_count() > block[key].null_count()]:
        cells = pl.col(failed).str.strip_chars()
        is_gap = cells.is_null() | cells.str.to_lowercase().is_in(NO_NUMBER) | cells.is_in(list(na))
        plain = block.select((as_floats(cells).is_not_null() | is_gap).all()).row(0, named=True)
        numbers = numbers.with_columns(block.select(as_floats(cells)))
        numbers = numbers.drop(key for key in failed if not plain[key])
    return numbers


def _text(cells: pl.Series) -> Text:
    cells = cells.fill_null("")
    values = cells.unique(maintain_order=True)
    return Text(values.to_list(), cells.cast(pl.Enum(values)).to_physical().to_numpy())


def _verbatim(cells: pl.Series) -> Text:
    """For cells that are only copied out again, and so need not be sorted into distinct values."""
    return Text(cast(Sequence[str], cells.fill_null("")), np.arange(len(cells)))
