"""Find the table on the page: below any titles, under its header, above any totals and footnotes."""

import re
from dataclasses import dataclass
from statistics import median_low

from linreg_tb.data.cells import is_number, is_word, parse_number

Row = list[str]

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
    lower = rows[len(rows) // 2 :][:50]
    usual = median_low(map(filled, lower))
    numeric = [
        column
        for column in range(max(map(len, lower)))
        if _mostly_numbers([cell for row in rows[1:][-50:] or rows for cell in row[column : column + 1]])
    ]

    # Walk down to the first complete row of data. What is wide and has words over the numbers is a header.
    wordy: list[int] = []
    mixed: list[int] = []
    clean: list[int] = []
    for position, row in enumerate(rows):
        cells = [row[column] for column in numeric if column < len(row)]
        words, numbers = any(map(is_word, cells)), any(map(is_number, cells))
        wide = 2 * (filled(row) + (not row[0].strip())) > usual  # an index has no name
        if not numeric and wide:
            return Layout(position, position + 1, numeric)
        if numbers and not words:
            clean.append(position)
            if filled(row) >= usual:
                break
        elif words and wide and not (clean and row[0].startswith("#")):
            (mixed if numbers else wordy).append(position)

    if wordy:
        last = wordy[-1]
        above = last - 1
        if above in wordy and _is_below_header(rows[last], rows[above], rows[last + 1 :]):
            is_data = _shares_text(rows[last], rows[last + 1 :])
            return Layout(above, last if is_data else last + 1, numeric)
        if not (mixed and mixed[-1] > last and filled(rows[mixed[-1]]) > filled(rows[last])):
            return Layout(last, last + 1, numeric)
    if mixed:
        return Layout(mixed[-1], mixed[-1] + 1, numeric)
    if clean and _numbers_are_names(rows[clean[-1]], rows[clean[-1] + 1 :][:50], numeric):
        return Layout(clean[-1], clean[-1] + 1, numeric)
    if clean and clean[0] and len(rows[clean[0] - 1]) == len(rows[clean[0]]) == filled(rows[clean[0] - 1]):
        return Layout(clean[0] - 1, clean[0], numeric)  # names such as "Na", which also mean "missing"
    return Layout(None, clean[0] if clean else 0, numeric)


def _mostly_numbers(cells: list[str]) -> bool:
    return sum(map(is_number, cells)) >= max(1, sum(map(is_word, cells)))


def _is_below_header(row: Row, above: Row, below: list[Row]) -> bool:
    """Whether `above` is the header, and `row` only its units, or data with a word in it."""
    units = sum(1 for cell in row if _UNIT.fullmatch(cell.strip()))
    return filled(above) >= filled(row) and (
        filled(above) > filled(row) or 2 * units > filled(row) or _shares_text(row, below)
    )


def _shares_text(row: Row, below: list[Row]) -> bool:
    return any(
        mine == theirs and is_word(mine)
        for other in below[:50]
        if other != row
        for mine, theirs in zip(row, other, strict=False)
    )


def _numbers_are_names(row: Row, below: list[Row], numeric: list[int]) -> bool:
    """Years above values that are no years, or pandas' 0, 1, 2 above values that are not whole."""
    names = [row[column].strip() for column in numeric if column < len(row) and row[column].strip()]
    values = [
        other[column].strip() for other in below for column in numeric[-len(names) :] if column < len(other)
    ]
    if not values or len(set(names)) < len(names):
        return False
    if all(map(_is_year, names)):
        return 2 * sum(map(_is_year, values)) < len(values)
    counting = len(names) > 1 and names == [str(position) for position in range(len(names))]
    return counting and not any(value.lstrip("-").isdigit() for value in values)


def _is_year(cell: str) -> bool:
    return re.fullmatch(r"(18|19|20)\d\d", cell) is not None


def footer_length(rows: list[Row], numeric: list[int]) -> int:
    """How many of the last rows are totals or remarks."""
    usual = median_low(map(filled, rows)) if rows else 0
    for length, row in enumerate(reversed(rows)):
        label = next((cell.strip() for cell in row if cell.strip()), "")
        # "Total" or "Average" in several rows is a level of a category.
        is_total = _TOTAL.fullmatch(label) and sum(label in other for other in rows) <= 1
        has_numbers = any(parse_number(row[column]) for column in numeric if column < len(row))
        is_remark = numeric and not has_numbers and is_word(label) and not _shares_text(row, rows)
        if not (is_total or (is_remark and (filled(row) == 1 or filled(row) < usual or ":" in label))):
            return length
    return 0
