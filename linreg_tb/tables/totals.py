"""Find the rows that add up other rows. One of them would bend the whole line."""

import re
from collections.abc import Sequence

import numpy as np

from linreg_tb.core.dataset import Array
from linreg_tb.tables.columns import SAMPLE_ROWS
from linreg_tb.tables.table import Mask, Table, Text

_LABEL = re.compile(r"\b(sub-?)?totals?\b|\bsumme?\b|\bgesamt", re.IGNORECASE)
NO_COINCIDENCE = 5  # rows: fewer small numbers can add up to the next by chance


def total_rows(table: Table, features: Sequence[Array], y: Array) -> Mask:
    """A label is not enough, since a firm can be called Total: the numbers must add up too."""
    labelled = np.zeros(len(y), dtype=bool)
    for column in table.columns.values():
        if isinstance(column, Text):
            codes = [code for code, value in enumerate(column.values[:SAMPLE_ROWS]) if _LABEL.search(value)]
            labelled |= np.isin(column.codes, codes)

    totals = np.zeros(len(y), dtype=bool)
    group = everything = 0.0  # the sums since the last total, and since the top
    start = 0
    for row in np.flatnonzero(labelled)[:SAMPLE_ROWS]:
        between = float(np.nansum(y[start:row]))
        group, everything = group + between, everything + between
        totals[row] = _equal(y[row], group) or _equal(y[row], everything)
        group, start = (0.0, row + 1) if totals[row] else (group, row)

    if len(y) > NO_COINCIDENCE and not totals.any():
        totals[-1] = all(_equal(column[-1], np.nansum(column[:-1])) for column in (y, *features))
    return totals


def _equal(value: float, total: float) -> bool:
    return bool(value and abs(value - total) <= 1e-4 * abs(value))
