"""Find the rows that sum up other rows. One of them would bend the whole line."""

import numpy as np

from linreg_tb.core.dataset import Array
from linreg_tb.core.wording import counted
from linreg_tb.tables.cells import TOTAL
from linreg_tb.tables.columns import holds_numbers, read_numbers
from linreg_tb.tables.table import SAMPLE_ROWS, Table, Text

NO_COINCIDENCE = 5  # rows: fewer small numbers can add up to the next by chance


def without_totals(table: Table) -> Table:
    """A firm can be called Total, and a size average: the label and the numbers must both say so."""
    labels: dict[int, str] = {}
    for column in table.columns.values():
        if isinstance(column, Text):
            ends = [*column.values[:SAMPLE_ROWS], *column.values[-SAMPLE_ROWS:]]
            codes = [column.values.index(cell) for cell in set(ends) if TOTAL.search(cell)]
            for row in np.flatnonzero(np.isin(column.codes, codes))[:SAMPLE_ROWS].tolist():
                labels[row] = column.cell(row)
            if len(table) > NO_COINCIDENCE and not column.cell(-1).strip():  # AutoSum writes no label
                labels.setdefault(len(table) - 1, "")
    if not labels:
        return table

    numeric = [read_numbers(table, name).values for name in table.columns if holds_numbers(table, name)]
    totals = np.zeros(len(table), dtype=bool)
    start, convincing, levels = 0, False, set()
    for row in sorted(labels):
        for rows in (slice(start, row), slice(row)):  # since the last total, or since the top
            above = [np.asarray(column)[rows][~totals[rows]] for column in numeric]
            if _sums_up([column[row] for column in numeric], above, labels[row]):
                totals[row], start = True, row + 1
                convincing |= len(above[0]) > 1
                break
        else:
            levels.add(labels[row])  # it names a row of data here, and so everywhere
    totals[[row for row, label in labels.items() if label in levels]] = False
    if not (convincing and totals.any()):
        return table
    skipped, first = counted(int(totals.sum()), "row"), table.first_place(totals)
    table.notes.append(f"Skipped {skipped} of totals, which sum up the rows above (the first is {first}).")
    return table.only(~totals)


def _sums_up(row: list[float], above: list[Array], label: str) -> bool:
    """In most columns. Among many rows one sum is proof enough, as a total of rates or years is no sum."""
    is_sum = not label or any(found["sum"] for found in TOTAL.finditer(label))
    agreed, proven = [], False
    for value, column in zip(row, above, strict=True):
        if (column := column[np.isfinite(column)]).any() and np.isfinite(value):
            results = [column.sum()] if is_sum else [column.mean(), np.median(column)]
            rounded = [round(each, digits) for each in results for digits in (1, 2)]
            agreed.append(value in rounded or bool(np.isclose(value, results, rtol=0.005, atol=0).any()))
            proven |= agreed[-1] and is_sum and int(np.count_nonzero(column)) >= NO_COINCIDENCE
    return (proven or 2 * sum(agreed) > len(agreed)) if label else (proven and all(agreed))
