"""Read one sheet of an Excel or OpenDocument workbook as a page of cells."""

from pathlib import Path

import fastexcel
import polars as pl

from linreg_tb.core.errors import InputError, unknown
from linreg_tb.tables.page import HEAD_ROWS, Page, column_keys, with_places


def read_sheet(content: Path | bytes, sheet: str | None, skip_rows: int) -> tuple[Page, list[str]]:
    """The named sheet, or else the first that holds a table, with a note if there was a choice."""
    try:
        book = fastexcel.read_excel(content if isinstance(content, bytes) else content.read_bytes())
        if sheet is not None and sheet not in book.sheet_names:
            raise unknown("sheet", str(sheet), book.sheet_names)
        for name in book.sheet_names if sheet is None else [sheet]:
            cells = _cells(book, name).slice(skip_rows)
            if cells.width > 1 and cells.height > 1:
                break
    except fastexcel.FastExcelError as error:
        reason = str(error).splitlines()[0]
        raise InputError(
            f"The file is damaged, locked, or an archive and not a workbook ({reason})."
        ) from None
    head = [[cell or "" for cell in row] for row in cells.head(HEAD_ROWS).iter_rows()]
    rest = with_places(cells.slice(HEAD_ROWS), skip_rows + HEAD_ROWS + 1)
    page = Page(list(enumerate(head, skip_rows + 1)), lambda *_: iter([rest]), "row")
    chose = sheet is None and len(book.sheet_names) > 1
    return page, [f"Read the sheet {name!r}, of {len(book.sheet_names)}; --sheet picks another."] * chose


def _cells(book: fastexcel.ExcelReader, name: str) -> pl.DataFrame:
    # As text, fastexcel rounds a number to nine decimals, so the digits come from a second reading.
    texts = book.load_sheet(name, header_row=None, skip_rows=0, dtypes="string").to_polars()
    numbers = book.load_sheet(name, header_row=None, skip_rows=0, dtypes="float").to_polars()
    columns = []
    for text, number in zip(texts, numbers, strict=True):
        rounded = text.cast(pl.Float64, strict=False) != number
        columns.append(number.cast(pl.String).zip_with(rounded.fill_null(False), text))
    cells = pl.DataFrame(dict(zip(column_keys(len(columns)), columns, strict=True)))
    if not cells.width or not cells.select(pl.any_horizontal(pl.all().str.contains(r"\d,\d").any())).item():
        return cells
    # Beside text with decimal commas, the number 1.234 would pass for 1234, which 1.2340 cannot.
    # Only a cell that really holds a number has a truth value.
    truths = book.load_sheet(name, header_row=None, skip_rows=0, dtypes="boolean").to_polars()
    return pl.DataFrame(
        column.str.replace(r"^-?\d+\.\d{3}$", "${0}0").zip_with(truth.is_not_null(), column)
        for column, truth in zip(cells, truths, strict=True)
    )
