"""A long table waits in temporary files, and must give what it gives in memory."""

import tracemalloc
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl
import pytest

import linreg_tb
from linreg_tb.core import stored
from linreg_tb.quadratic.moments import Moments
from linreg_tb.tables import delimited
from linreg_tb.tables.loading import load_dataset

ROWS = 16_000


@pytest.fixture
def counts_as_long(monkeypatch):
    def from_now_on():
        monkeypatch.setattr(stored, "HELD_ROWS", 10_000)
        monkeypatch.setattr(stored, "BLOCK_CELLS", 4_000)
        monkeypatch.setattr(delimited, "BLOCK_BYTES", 50_000)

    return from_now_on


@pytest.fixture(scope="module")
def untidy(tmp_path_factory):
    random, path = np.random.default_rng(0), tmp_path_factory.mktemp("long") / "long.csv"
    size, age = random.uniform(1, 9, (2, ROWS)).round(3)
    town = random.choice(["Ayr", "Bath"], ROWS)
    price = 3 * size - age + (town == "Bath") + random.normal(size=ROWS)
    price[::100] += 90
    age[5_000], age[7_000] = np.nan, -99
    columns = dict(id=np.arange(ROWS), size=size, age=age, town=town, rooms=np.arange(ROWS) % 3, price=price)
    pl.DataFrame(columns).write_csv(path)
    return path


@pytest.mark.parametrize(
    "options",
    [
        {},
        dict(na="-99", log="size", poly=2, test_fraction=0.3),
        dict(where="rooms=1", drop="rooms", loss="huber"),
        dict(batch_size=500, epochs=2, scale="none"),
        dict(hidden=1, epochs=1, batch_size=4_000),
    ],
    ids=str,
)
def test_the_same_run(untidy, logs, counts_as_long, options):
    held = linreg_tb.fit(untidy, logdir=logs, **options)
    predicted = held.predict(untidy)
    counts_as_long()
    assert isinstance(load_dataset(untidy).X, stored.StoredMatrix)
    run = linreg_tb.fit(untidy, logdir=logs, **options)
    for name in ("verdict", "rows", "dropped_rows", "findings", "notes", "fingerprint"):
        assert getattr(run, name) == getattr(held, name)
    assert (run.loss, run.mae) == pytest.approx((held.loss, held.mae), rel=1e-8)
    np.testing.assert_allclose(run.predict(untidy), predicted, atol=1e-5)


def test_the_features_are_never_all_in_memory(tmp_path, logs, counts_as_long):
    numbers = np.random.default_rng(0).integers(0, 9, (200_000, 21))
    pl.DataFrame(numbers).write_csv(path := tmp_path / "long.csv")
    linreg_tb.fit(numbers[:99, 1:], numbers[:99, 0], logdir=logs)  # so that nothing is left to import
    counts_as_long()
    tracemalloc.start()
    try:
        run = linreg_tb.fit(path, logdir=logs)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < numbers.nbytes / 2
    exact = np.linalg.lstsq(np.column_stack([numbers[:, :-1], np.ones(len(numbers))]), numbers[:, -1])[0]
    np.testing.assert_allclose([*run.w.values(), run.b], exact, rtol=1e-6)


@pytest.mark.parametrize("apart", [1, 0.1, 1e-3, 1e-7])
def test_blocks_lose_no_digits_however_collinear(counts_as_long, apart):
    counts_as_long()
    first, second, y = np.random.default_rng(0).normal(size=(3, ROWS))
    table = np.column_stack([2000 + first, first + apart * second, y])
    exact = np.linalg.qr(table - table.mean(axis=0), mode="r") / np.sqrt(ROWS)
    factor = Moments.of(table[:, :2], y).factor
    np.testing.assert_allclose(np.abs(np.diag(factor)), np.abs(np.diag(exact)), rtol=1e-13 / apart)


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs a device that is always full")
def test_no_room_for_the_temporary_files(untidy, counts_as_long, monkeypatch):
    counts_as_long()
    monkeypatch.setattr(stored, "TemporaryFile", partial(open, "/dev/full", "r+b"))
    with pytest.raises(linreg_tb.InputError, match=r"no room.*TMPDIR"):
        load_dataset(untidy)
