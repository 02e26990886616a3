"""Read one sheet of an Excel or OpenDocument workbook as tab-separated text."""

import csv
import io
import re
from datetime import timedelta

from python_calamine import CalamineError, SheetVisibleEnum, load_workbook

from linreg_tb.core.errors import InputError, unknown


def read_sheet(content: bytes, wanted: str | None, notes: list[str]) -> bytes:
    """The named sheet, or else the first visible one that holds a table."""
    is_ods = b"opendocument" in content[:100]  # whose merged cells calamine cannot give
    try:
        book = load_workbook(io.BytesIO(content))
        if wanted is not None and wanted not in book.sheet_names:
            raise unknown("sheet", str(wanted), book.sheet_names)
        visible = [each.name for each in book.sheets_metadata if each.visible == SheetVisibleEnum.Visible]
        for name in [wanted] if wanted else visible or book.sheet_names:
            sheet = book.get_sheet_by_name(name, load_merged_cells=not is_ods)
            if sheet.width > 1 and sheet.height > 1:
                break
    except CalamineError as error:
        raise InputError(f"The file is damaged, locked, or an archive and no workbook ({error}).") from None
    if wanted is None and len(book.sheet_names) > 1:
        notes.append(f"Read the sheet {name!r}, of {len(book.sheet_names)}; --sheet picks another.")

    rows = sheet.to_python(skip_empty_area=False)
    for (top, left), (bottom, _) in [] if is_ods else sheet.merged_cell_ranges:
        for row in rows[top + 1 : bottom + 1]:
            row[left : left + 1] = rows[top][left : left + 1]
    first = sheet.start[1] if sheet.start else 0
    commas = any(isinstance(cell, str) and re.search(r"\d,\d", cell) for row in rows for cell in row)
    writer = csv.writer(text := io.StringIO(), delimiter="\t")
    writer.writerows([_text(cell, commas) for cell in row[first:]] for row in rows)
    return text.getvalue().encode()


def _text(cell: object, beside_commas: bool) -> str:
    cell = cell.total_seconds() if isinstance(cell, timedelta) else cell
    if not isinstance(cell, float):
        return " ".join(str(cell).split())
    text = repr(cell).removesuffix(".0")
    # Beside text with decimal commas, the number 1.234 would pass for 1234, which 1.2340 cannot.
    return f"{text}0" if beside_commas and text[-4:-3] == "." and "e" not in text else text
