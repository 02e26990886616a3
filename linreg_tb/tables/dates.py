"""Read dates, with or without a time of day, as days since 1970-01-01."""

import re
from contextlib import suppress
from datetime import UTC, datetime, timedelta

import numpy as np
from dateutil import parser

from linreg_tb.core.dataset import Array
from linreg_tb.core.errors import InputError
from linreg_tb.core.wording import quote
from linreg_tb.tables.cells import NO_NUMBER, is_date
from linreg_tb.tables.table import Table, as_text

EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_ALL_DIGITS = re.compile(r"(?<!\d)(\d\d?)[-/.] ?(\d\d?)[-/.] ?(\d{2,4})")


class _AsExcel(parser.parserinfo):
    def convertyear(self, year: int, century_specified: bool = False) -> int:
        return year if century_specified or year > 99 else year + (1900 if year >= 30 else 2000)


_READER = parser.parser(_AsExcel())


def read_dates(table: Table, name: str) -> Array:
    text = as_text(table.columns[name])
    written = [cell.strip() for cell in text.values]
    day_first = _is_day_first(name, written, table.reading.day_first)
    days = np.full(len(written), np.nan)
    example = ""
    for code, cell in enumerate(written):
        if cell not in table.reading.na and cell.lower() not in NO_NUMBER:
            if (moment := _moment(cell, day_first)) is None:
                raise InputError(
                    f"Column {name!r} has {quote(cell)} on {table.first_place(text.codes == code)}, "
                    "which is no date. Write it as 2024-01-31, or pass it to --na."
                )
            days[code] = (moment.replace(tzinfo=moment.tzinfo or UTC) - EPOCH) / timedelta(days=1)
            example = example or f", with {quote(cell)} as {moment.date()}"
    table.notes.append(f"Read {name!r} as days since 1970-01-01{example}.")
    return days[text.codes]


def _moment(cell: str, day_first: bool) -> datetime | None:
    if not is_date(cell):  # dateutil would make a date of any number
        return None
    with suppress(ValueError):
        return datetime.fromisoformat(cell)  # far faster
    cell = re.sub(r"^([A-Za-z]{3})-(\d\d)$", r"1 \1 \2", cell)  # Excel's Jan-24 is a month
    with suppress(ValueError, OverflowError):
        day_first &= not cell[:4].isdigit()  # after the year comes the month, everywhere
        moment = _READER.parse(cell, datetime.min, dayfirst=day_first, tzinfos=lambda _, offset: offset)
        return moment if moment.year > 1 else None
    return None


def _is_day_first(name: str, written: list[str], wanted: bool | None) -> bool:
    """One date such as 31/01/2024 settles the order for the whole column."""
    dates = [found for cell in written if (found := _ALL_DIGITS.search(cell))]
    if not (telling := [date[0] for date in dates if int(date[1]) != int(date[2])]):
        return False
    first, second, last = ({int(date[part]) for date in dates} for part in (1, 2, 3))
    possible = {order for order, months in [(True, second), (False, first)] if max(months) <= 12}
    year_first = True in possible and max(last) <= 31 and len(last) > len(first)  # as 24-01-31 could be
    if wanted is None and len(possible) == 1 and not year_first:
        return possible.pop()
    if wanted in possible:
        return bool(wanted)
    raise InputError(
        f"Column {name!r} has dates such as {telling[0]!r}, and they do not settle which is the day and "
        "which the month. Write them as 2024-01-31, or say which with --day-first or --month-first."
    )
