"""Read a file of any supported format into a Table."""

import codecs
import gzip
import io
import json
import locale
import math
import re
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import IO, Any, cast

import numpy as np
import polars as pl
from charset_normalizer import from_bytes
from polars.selectors import matches, nested

from linreg_tb.core import limits, stored
from linreg_tb.core.errors import InputError
from linreg_tb.tables import in_memory, workbook
from linreg_tb.tables.body import Body
from linreg_tb.tables.cells import NO_NUMBER
from linreg_tb.tables.delimited import PLACE, Page
from linreg_tb.tables.table import Column, Reading, Table, Text, check_size, fold, is_empty

SAMPLE_BYTES = 1 << 22
_PARQUET, _ZIP, _OLD_EXCEL = b"PAR1", b"PK\x03\x04", b"\xd0\xcf\x11\xe0"
_WEB_PAGE = re.compile(r"\W*<(!doctype html|html|head|body|table)\b", re.IGNORECASE)


def read_file(content: Path | bytes, reading: Reading, as_text: Collection[str] | None) -> Table:
    notes: list[str] = []
    separator, word = "", "line"
    with _open(content) as stream:
        start = stream.read(SAMPLE_BYTES)  # a file's first bytes are more honest than its extension
        if start.startswith((_ZIP, _OLD_EXCEL)):
            content = workbook.read_sheet(start + stream.read(), reading.sheet, notes)
            separator, word = "\t", "row"
        elif reading.sheet is not None:
            raise InputError("--sheet applies only to a workbook, and this file is not one.")
        elif start.startswith(_PARQUET):
            return _read_parquet(content, reading.skip_rows)
        else:
            content = _as_utf8(content, start, reading.encoding, notes)
    text_columns = set(map(fold, as_text or ()))
    while True:  # twice, if a column of numbers turns out to hold text further down
        with _open(content) as stream:
            body = Body(Page(stream, reading.skip_rows, separator), word, notes)
            table = _gather(body, reading.na, text_columns, verbatim=as_text is None)
        if table is not None:
            return table


def _as_utf8(content: Path | bytes, start: bytes, encoding: str | None, notes: list[str]) -> Path | bytes:
    """As Excel reads it: Unicode, or else this computer's code page. Numbers give nothing to guess from."""
    if encoding is None:
        page = codecs.lookup(locale.getencoding()).name
        page = "cp1252" if page in ("utf-8", "ascii") else page
        cut = start.rfind(b"\n") if len(start) == SAMPLE_BYTES else len(start)
        choices = [json.detect_encoding(start).removesuffix("-sig"), page]
        # A letter must not be cut in two. However odd the text looks, it only has to decode.
        valid = from_bytes(start[: cut + cut % 2], 1, 1, math.inf, choices, preemptive_behaviour=False)
        encoding = min((each.encoding for each in valid), key=lambda name: name[:3] != "utf", default=page)
        if not encoding.startswith("utf"):
            notes.append(f"Read the text as {page}. If letters are wrong, choose with --encoding.")
    try:
        text = start.decode(encoding, "replace")
    except LookupError:
        raise InputError(f"There is no encoding {encoding!r}. Give one such as utf-8 or cp1250.") from None
    if 100 * text.rstrip("\0").count("\0") > len(text):
        raise InputError("The file is not a workbook, Parquet or text: it holds NUL bytes.")
    if _WEB_PAGE.match(text):
        raise InputError("The file is a web page. Download the table itself: on GitHub, with Raw.")
    # polars takes UTF-8 bytes with lines that end in \n, so most files need no decoding here.
    if codecs.lookup(encoding).name == "utf-8" and not re.search(rb"\r[^\n]", start):
        return content
    with _open(content) as stream:
        return io.TextIOWrapper(stream, encoding).read().encode()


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


def _gather(body: Body, na: Collection[str], text_columns: set[str], verbatim: bool) -> Table | None:
    """Join the blocks. Plain numbers become floats at once, so a large file is never held as text.

    Adds to `text_columns` each that holds anything else. If rows of it were floats by then, returns None.
    """
    keys = {str(position): name for position, name in enumerate(body.names)}
    text_columns.update(map(fold, body.names if verbatim else ()))
    texts: dict[str, list[pl.Series]] = {key: [] for key, name in keys.items() if fold(name) in text_columns}
    # A bytearray grows in place. Once the table proves long, each moves to a temporary file.
    floats: dict[str, Any] = {key: bytearray() for key in keys if key not in texts}
    places, rows, complete = [], 0, True
    for block in body.blocks(allow_floats=not texts):
        numbers = _plain_numbers(block.select(list(floats)), body.decimal_marks, na)
        for key in [key for key in floats if key not in numbers]:
            complete &= not floats.pop(key)
            text_columns.add(fold(keys[key]))
            texts[key] = []
        for series in numbers:
            for chunk in series.get_chunks():
                floats[series.name].extend(chunk.to_numpy().data)
        for key, pieces in texts.items():
            complete &= block[key].dtype == pl.String
            pieces.append(block[key])
        places.append(block[PLACE].to_numpy().copy())
        if rows <= stored.HELD_ROWS < rows + block.height and body.width <= stored.MOST_FILES:
            floats = {key: stored.StoredColumn(np.frombuffer(held)) for key, held in floats.items()}
        rows += block.height
        check_size(rows, min(body.width - 1, limits.MAX_FEATURES))
    if not complete:
        return None

    floats |= {key: np.frombuffer(held) for key, held in floats.items() if isinstance(held, bytearray)}
    columns: dict[str, Column] = {
        name: floats[key] if key in floats else _text(pl.concat(texts.pop(key)), verbatim)
        for key, name in keys.items()
    }
    index = body.names[0] if body.header and not body.header[0].strip() else None
    for position, name in enumerate(body.names):  # what a separator at the end of each line leaves
        unnamed = not "".join(body.header[position : position + 1]).strip()
        if unnamed and rows and is_empty(columns[name]):
            del columns[name]
    word, marks = body.place_word, body.decimal_marks
    return Table(columns, np.concatenate(places), word, marks, bool(body.header), index, notes=body.notes)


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


def _text(cells: pl.Series, verbatim: bool) -> Text:
    cells = cells.fill_null("")
    if verbatim:  # cells that are only copied out again need not be sorted into distinct values
        return Text(cast(Sequence[str], cells), np.arange(len(cells)))
    values = cells.unique(maintain_order=True)
    return Text(values.to_list(), cells.cast(pl.Enum(values)).to_physical().to_numpy())
