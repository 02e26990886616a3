"""Tell what separates the cells of a line. Numbers decide it: the comma in `1,5;2,5` separates nothing."""

import _csv
import csv
import re
from collections import Counter
from collections.abc import Iterable

from linreg_tb.tables.cells import is_number, is_word
from linreg_tb.tables.layout import Row

SIGNS = ("\t", ";", "|", ",")  # the rarer a sign is inside a cell, the earlier
SPACES = " "  # any run of white space
WIDE_GAPS = "  "  # only runs of two or more, so that a cell can hold a space
_WIDE_GAP = re.compile(r"\s{2,}|\t")


def split(lines: Iterable[str], separator: str, strict: bool = False) -> "_csv.Reader":
    if separator == SPACES:
        lines = (line.replace("\t", " ").strip() for line in lines)
    elif separator == WIDE_GAPS:
        lines, separator = (_WIDE_GAP.sub("\t", line.strip()) for line in lines), "\t"
    return csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict)


def find_separator(lines: list[str]) -> str:
    """The sign that splits most lines into equally many cells, with numbers among them."""
    if lines[1:] and not set(SIGNS) & set(lines[0]) and all(map(is_number, lines[1:])) and is_word(lines[0]):
        return ";" if any("," in line for line in lines) else ","  # one name over one column
    lines = lines[:10] + lines[10:][-50:]
    rows = {sign: _evenly_split(lines, sign) for sign in (*SIGNS, SPACES, WIDE_GAPS)}
    with_numbers = {sign: sum(any(map(is_number, row)) for row in rows[sign]) for sign in rows}
    spaces = WIDE_GAPS if len(rows[WIDE_GAPS]) > len(rows[SPACES]) else SPACES
    for sign in SIGNS:
        if 2 * with_numbers[sign] > max(with_numbers.values()):
            several_in_a_cell = sum(any(map(_is_several_numbers, row)) for row in rows[sign])
            aligned = 2 * several_in_a_cell > len(rows[sign]) and len(rows[spaces]) >= len(rows[sign])
            return spaces if aligned else sign
    best = max(SIGNS, key=lambda sign: len(rows[sign]))
    if with_numbers[spaces] and len(rows[spaces]) >= len(rows[best]):
        return spaces
    return best if rows[best] else ","


def _evenly_split(lines: list[str], separator: str) -> list[Row]:
    """The rows of the commonest width above one, if they are a fair share of the lines."""
    try:
        rows = [row for row in split(lines, separator) if len(row) > 1]
    except csv.Error:
        return []
    width, number = Counter(map(len, reversed(rows))).most_common(1)[0] if rows else (0, 0)
    return [row for row in rows if len(row) == width] if 4 * number > len(lines) else []


def _is_several_numbers(cell: str) -> bool:
    return is_word(cell) and all(map(is_number, cell.split()))
