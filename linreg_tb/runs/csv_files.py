"""Write CSV files. No text from a user's table may run as a formula when a spreadsheet opens one."""

import csv
import io
import re
from collections.abc import Callable, Mapping
from typing import Any, TextIO

import numpy as np

from linreg_tb.core.dataset import Array, Encoding
from linreg_tb.tables.predicting import encode_table
from linreg_tb.tables.sources import locate, read_table
from linreg_tb.tables.table import Column, Reading, Text, column_names

Columns = Mapping[str, Array | list[str | None]]
FORMULA = r"^(\s*[-+=@]|[\t\r])"
SIGNED_NUMBER = r"^\s*[-+][0-9.,]*([eE][-+]?[0-9]+)?%?\s*$"


def defuse(text: str) -> str:
    """A leading apostrophe makes a spreadsheet show the cell as text. Numbers stay numbers."""
    return f"'{text}" if re.search(FORMULA, text) and not re.search(SIGNED_NUMBER, text) else text


def as_csv(columns: Columns) -> bytes:
    table = csv.writer(text := io.StringIO(), lineterminator="\n")
    table.writerow(map(defuse, columns))
    cells = (
        [cell and defuse(cell) for cell in column] if isinstance(column, list) else column.tolist()
        for column in columns.values()
    )
    table.writerows(zip(*cells, strict=True))
    return text.getvalue().encode()


def write_predictions(
    encoding: Encoding, source: Any, predict: Callable[[Array], Columns], out: TextIO, /, **layout: Any
) -> Columns:
    """Write the source's columns and the predicted ones as CSV, and return the predicted ones.

    A row that lacks a needed value gets an empty cell, and NaN in the result.
    """
    import polars as pl

    source = locate(source)
    predictions = predict(encode_table(encoding, source, **layout))
    # As text, so that a postcode keeps its zeros and a long identifier its digits.
    table = read_table(source, Reading(**layout), as_text=None)

    def defused(column: Column | list[str | None]) -> pl.Series:
        if isinstance(column, list):
            return pl.Series([cell and defuse(cell) for cell in column], dtype=pl.String)
        if not isinstance(column, Text):
            return pl.Series(np.asarray(column), nan_to_null=True)
        cells = pl.Series(column.values, dtype=pl.String).replace("", None)
        risky = cells.str.contains(FORMULA) & ~cells.str.contains(SIGNED_NUMBER)
        return ("'" + cells).zip_with(risky.fill_null(False), cells).gather(column.codes)

    header = [*table.columns, *predictions]
    names = column_names(map(defuse, header), [])
    frame = pl.DataFrame(
        dict(zip(names, map(defused, [*table.columns.values(), *predictions.values()]), strict=True))
    )
    for part, rows in enumerate(frame.iter_slices(100_000) if frame.height else [frame]):
        out.write(rows.write_csv(include_header=part == 0))
    return predictions
