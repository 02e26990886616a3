"""However rows are dealt into batches, the pool is the table that they came from."""

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from linreg_tb.graphs.feeding import RowLayout
from linreg_tb.watching.replaying.pool import Pool


def rows_in(table):
    return sorted(map(tuple, np.column_stack([table["X"], table["y"]]).tolist()))


@settings(max_examples=60)
@given(st.integers(8, 60), st.integers(2, 7), st.booleans(), st.booleans(), st.integers(0, 99))
def test_epochs_give_back_the_table(rows, size, shuffled, features_first, seed):
    random = np.random.default_rng(seed)
    X, y = random.integers(0, 4, (rows, 9)).astype(float), random.normal(size=rows)
    X[-2:], y[-2:] = X[:2], y[:2]  # real tables repeat rows
    orders = [random.permutation(rows) if shuffled else np.arange(rows) for _ in range(3)]
    chosen = [order[first : first + size] for order in orders for first in range(0, rows, size)]
    batches = [{"X": X[each].T if features_first else X[each], "y": y[each]} for each in chosen]
    pool = Pool.of(batches, RowLayout.of(batches[0]), ended=False)
    assert pool.whole
    assert rows_in(pool.table) == rows_in({"X": X, "y": y})


def test_part_of_a_long_epoch_is_not_taken_for_the_whole():
    X, y = np.random.default_rng(0).normal(size=(1_000, 2)), np.arange(1_000.0)
    batches = [{"X": X[first : first + 10], "y": y[first : first + 10]} for first in range(0, 400, 10)]
    layout = RowLayout.of(batches[0])
    assert not Pool.of(batches, layout, ended=False, named=[X, y]).whole
    assert len(Pool.of(batches, layout, ended=False, given=[X[:800], y[:800]]).table["y"]) == 800


def test_draws_from_part_of_an_array_leave_the_rest_out():
    random = np.random.default_rng(0)
    X, y = random.normal(size=(100, 2)), random.normal(size=100)
    batches = [{"X": X[each], "y": y[each]} for each in random.choice(80, (100, 20))]
    pool = Pool.of(batches, RowLayout.of(batches[0]), ended=True, named=[X, y])
    assert rows_in(pool.table) == rows_in({"X": X[:80], "y": y[:80]})
