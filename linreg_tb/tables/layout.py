"""Find the table on the page: below any titles, under its header, above any totals and footnotes."""

import re
from statistics import median_low

from linreg_tb.tables.cells import TOTAL, is_date, is_number, is_word

Row = list[str]
SAMPLE_ROWS = 40

_RULE = re.compile(r"[\s\x1a]*|[-=:+\s]*")
_YEAR = re.compile(r"(18|19|20)\d\d")
_UNIT = re.compile(
    r"[(\[].*[)\]]|[-%$€£]|°.?|[kcmµ]?(m[23²³]?|g|s|l|w|pa)|\w+/\w+"
    r"|usd|eur|lbs?|ft|in|min|h|(year|day|hour|unit)s?|text|date",
    re.IGNORECASE,
)


def filled(row: Row) -> int:
    return sum(1 for cell in row if cell.strip())


def is_blank(row: Row) -> bool:
    """Whether the row holds nothing, or only a line drawn across the table."""
    if not _RULE.fullmatch("".join(row)):
        return False
    return any("---" in cell or "===" in cell for cell in row) or not any("-" in cell for cell in row)


def find_layout(rows: list[Row]) -> tuple[int | None, int, list[int]]:
    """Among the first rows: the header's position, the first row of data's, and the columns of numbers."""
    lower = rows[1:][-SAMPLE_ROWS:] or rows
    usual = median_low(map(filled, lower[len(lower) // 2 :]))
    numeric = [column for column in range(max(map(len, lower))) if _mostly_numbers(lower, column)]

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
            return position, position + 1, numeric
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
            units = [cell for cell in row if cell.strip() and cell not in above]  # a merged name is in both
            if 2 * sum(1 for cell in units if _UNIT.fullmatch(cell.strip())) > len(units) <= filled(above):
                return header - 1, header + 1, numeric
            is_as_good = filled(above) >= filled(row) > 2 and len(set(above)) >= len(set(row))
            if is_as_good or _shares_text(row, rows[header + 1 :]):  # then it is data, with a word in it
                header -= 1
        return header, header + 1, numeric
    if not only_numbers:
        return None, 0, numeric
    first, complete = only_numbers[0], only_numbers[-1]
    if _numbers_are_names(rows[complete], rows[complete + 1 :][:SAMPLE_ROWS], numeric):
        return complete, complete + 1, numeric
    # A header too narrow for its rows must not pass for a title: it shows that they were split wrongly.
    return first - 1 if first and filled(rows[first - 1]) > 1 else None, first, numeric


def _mostly_numbers(rows: list[Row], column: int) -> bool:
    cells = [row[column] for row in rows if column < len(row)]
    return sum(map(is_number, cells)) >= max(1, sum(map(is_word, cells)))


def _shares_text(row: Row, below: list[Row]) -> bool:
    pairs = (pair for other in below[:SAMPLE_ROWS] if other != row for pair in zip(row, other, strict=False))
    return any(
        (mine == theirs and is_word(mine)) or (is_date(mine) and is_date(theirs)) for mine, theirs in pairs
    )


def _numbers_are_names(row: Row, below: list[Row], numeric: list[int]) -> bool:
    """Years above values that are no years, or pandas' 0, 1, 2 above values that are not whole."""
    named = [column for column in numeric if column < len(row) and row[column].strip()]
    names = [row[column].strip() for column in named]
    values = [other[column].strip() for other in below for column in named if column < len(other)]
    if not values or len(set(names)) < len(names):
        return False
    if all(map(_YEAR.fullmatch, names)):
        return 2 * sum(1 for value in values if _YEAR.fullmatch(value)) < len(values)
    counting = len(names) > 1 and names == [str(position) for position in range(len(names))]
    return counting and not any(value.lstrip("-").isdigit() for value in values)


def footer_length(rows: list[Row], ragged: list[bool], numeric: list[int]) -> int:
    """How many of the last rows cannot be data: remarks, and those with "Total" where a number belongs."""
    usual = median_low(map(filled, rows)) if rows else 0
    for length, (row, is_ragged) in enumerate(zip(reversed(rows), reversed(ragged), strict=True)):
        label = next((cell.strip() for cell in row if cell.strip()), "")
        cells = [row[column] for column in numeric if column < len(row)]
        # A name with nothing beside it is still a row of data.
        out_of_place = is_ragged or ":" in label or (filled(row) < usual and any(map(is_word, cells)))
        is_remark = cells and out_of_place and is_word(label) and not is_date(label)
        if not (any(map(TOTAL.search, cells)) or (is_remark and not any(map(is_number, cells)))):
            return length
    return 0
