"""Find the table on the page: below any titles, under its header, above any totals and footnotes."""

import re
from dataclasses import dataclass
from statistics import median_low

from linreg_tb.tables.cells import is_date, is_number, is_word

Row = list[str]
SAMPLE_ROWS = 40

_UNIT = re.compile(
    r"[(\[].*[)\]]|[-%$€£]|°.?|[kcmµ]?(m[23²³]?|g|s|l|w|pa)|\w+/\w+"
    r"|usd|eur|lbs?|ft|in|min|h|(year|day|hour|unit)s?|text|date",
    re.IGNORECASE,
)
_TOTAL = re.compile(
    r"((grand|sub)[ -]?)?(totals?|totale|totaal|sum|summe|suma|somme|gesamt|mean|average|avg|median"
    r"|итого|合计|合計|총계)( ?\(.*\))?:?",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Layout:
    header: int | None  # the position of the row of names
    start: int  # the position of the first row of data
    numeric: list[int]  # the columns that hold mostly numbers


def filled(row: Row) -> int:
    return sum(1 for cell in row if cell.strip())


def find_layout(rows: list[Row]) -> Layout:
    """`rows` are the first rows of the page that hold anything."""
    lower = rows[1:][-SAMPLE_ROWS:] or rows
    usual = median_low(map(filled, lower[len(lower) // 2 :]))
    numeric = [
        column
        for column in range(max(map(len, lower)))
        if _mostly_numbers([row[column] for row in lower if column < len(row)])
    ]

    # Walk down to the first complete row of data, sorting rows by what they hold in the numeric columns.
    only_words: list[int] = []
    mixed: list[int] = []
    only_numbers: list[int] = []
    for position, row in enumerate(rows):
        cells = [row[column] for column in numeric if column < len(row)]
        words, numbers = any(map(is_word, cells)), any(map(is_number, cells))
        size = filled(row) + (not row[0].strip())  # an index has no name
        wide = 2 * size > usual  # unlike a title
        if not numeric and wide:
            return Layout(position, position + 1, numeric)
        if numbers and not words:
            only_numbers.append(position)
            if size >= usual:
                break
        elif words and wide:
            (mixed if numbers else only_words).append(position)

    # The header is the last row of words, unless a fuller row with some numbers for names follows it.
    header = max(only_words[-1:] + mixed[-1:], key=lambda position: filled(rows[position]), default=None)
    if header is not None:
        if header - 1 in only_words and len(rows[header - 1]) == len(rows[header]):
            above, row = rows[header - 1], rows[header]
            if 2 * sum(1 for cell in row if _UNIT.fullmatch(cell.strip())) > filled(row) <= filled(above):
                return Layout(header - 1, header + 1, numeric)
            is_as_good = filled(above) >= filled(row) > 2 and len(set(above)) >= len(set(row))
            if is_as_good or _shares_text(row, rows[header + 1 :]):  # then it is data, with a word in it
                header -= 1
        return Layout(header, header + 1, numeric)
    if not only_numbers:
        return Layout(None, 0, numeric)
    first, complete = only_numbers[0], only_numbers[-1]
    if _numbers_are_names(rows[complete], rows[complete + 1 :][:SAMPLE_ROWS], numeric):
        return Layout(complete, complete + 1, numeric)
    # A header too narrow for its rows must not pass for a title: it shows that they were split wrongly.
    return Layout(first - 1 if first and filled(rows[first - 1]) > 1 else None, first, numeric)


def _mostly_numbers(cells: list[str]) -> bool:
    return sum(map(is_number, cells)) >= max(1, sum(map(is_word, cells)))


def _shares_text(row: Row, below: list[Row]) -> bool:
    return any(
        mine == theirs and is_word(mine)
        for other in below[:SAMPLE_ROWS]
        if other != row
        for mine, theirs in zip(row, other, strict=False)
    )


def _numbers_are_names(row: Row, below: list[Row], numeric: list[int]) -> bool:
    """Years above values that are no years, or pandas' 0, 1, 2 above values that are not whole."""
    named = [column for column in numeric if column < len(row) and row[column].strip()]
    names = [row[column].strip() for column in named]
    values = [other[column].strip() for other in below for column in named if column < len(other)]
    if not values or len(set(names)) < len(names):
        return False
    if all(map(_is_year, names)):
        return 2 * sum(map(_is_year, values)) < len(values)
    counting = len(names) > 1 and names == [str(position) for position in range(len(names))]
    return counting and not any(value.lstrip("-").isdigit() for value in values)


def _is_year(cell: str) -> bool:
    return re.fullmatch(r"(18|19|20)\d\d", cell) is not None


def footer_length(rows: list[Row], ragged: list[bool], numeric: list[int]) -> int:
    """How many of the last rows are totals or remarks."""
    usual = median_low(map(filled, rows)) if rows else 0
    for length, (row, is_ragged) in enumerate(zip(reversed(rows), reversed(ragged), strict=True)):
        label = next((cell.strip() for cell in row if cell.strip()), "")
        cells = [row[column] for column in numeric if column < len(row)]
        # "Total" or "Average" in several rows is a level of a category.
        is_total = _TOTAL.fullmatch(label) and sum(label in other for other in rows) <= 1
        # A name with nothing beside it is still a row of data.
        out_of_place = is_ragged or ":" in label or (filled(row) < usual and any(map(is_word, cells)))
        is_remark = (
            cells
            and out_of_place
            and is_word(label)
            and not is_date(label)
            and not any(map(is_number, cells))
        )
        if not (is_total or is_remark):
            return length
    return 0
