import os
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from oracles import descend, learned, least_squares, path_of, table

import linreg_tb
from linreg_tb.core import batches as batching
from linreg_tb.core.batches import Batches
from linreg_tb.core.dataset import Dataset, Encoding, Feature
from linreg_tb.core.settings import CHOICES, Settings
from linreg_tb.tables.loading import load_dataset

VARIANTS = [each for each in CHOICES["variant"] if each != "v1-online"]  # which trains as v1-batch does
CASES = [
    *({"optimizer": optimizer, "batch_size": 7} for optimizer in CHOICES["optimizer"]),
    {"loss": "sse", "l2": 3.0, "lr": 1e-4},
    {"l2": 0.5, "intercept": False, "batch_size": 10},
]


@pytest.mark.parametrize("case", CASES, ids=str)
@pytest.mark.parametrize("variant", VARIANTS)
def test_every_step_matches_a_numpy_recurrence(variant, case, logs):
    X, y = table(rows=60)
    options = {"lr": 0.01, **case}
    run = linreg_tb.fit(
        X, y, variant=variant, epochs=6, scale="none", start="uniform", logdir=logs, **options
    )

    path = path_of(run)
    batches = Batches(60, 3, Settings(epochs=6, batch_size=options.pop("batch_size", None)))
    np.testing.assert_allclose(path, descend(X, y, path[0], batches, **options), rtol=1e-6, atol=1e-9)
    assert run.history["step"].tolist() == list(range(len(path)))

    errors = (path[:, :-1] @ X.T + path[:, -1:] - y) ** 2
    loss = errors.sum(axis=1) if case.get("loss") == "sse" else errors.mean(axis=1)
    np.testing.assert_allclose(
        run.history["loss"], loss + case.get("l2", 0) * (path[:, :-1] ** 2).sum(axis=1)
    )

    boxes = [box.label for box in run.snapshot.diagram.boxes]
    assert len(boxes) <= 12
    assert "w" in boxes
    assert ("b" in boxes) == case.get("intercept", True)
    assert any(("sum(r²)" if case.get("loss") == "sse" else "mean(r²)") in label for label in boxes)


@pytest.mark.parametrize("variant", VARIANTS)
def test_the_wires_hold_the_batch_that_the_step_used(variant, logs):
    X, y = table(rows=10, features=1)
    run = linreg_tb.fit(X, y, variant=variant, lr=0.02, epochs=400, batch_size=4, scale="none", logdir=logs)
    batches = list(Batches(10, 1, Settings(epochs=401, batch_size=4)))
    path = descend(X, y, [0, 0], batches, 0.02)

    assert max(run.snapshot.numbers) == run.steps == 1200
    for step, numbers in run.snapshot.numbers.items():
        rows, (w, b) = batches[step], path[step]
        residual = X[rows, 0] * w + b - y[rows]
        assert numbers["values"]["X"]["values"] == pytest.approx(X[rows, 0])
        assert numbers["gradients"]["w"]["values"] == pytest.approx([2 * np.mean(residual * X[rows, 0])])
        assert numbers["after"]["b"]["values"] == pytest.approx([path[step + 1, 1]])


@pytest.mark.parametrize("variant", VARIANTS)
def test_defaults_reach_least_squares_in_awkward_units(variant, logs):
    X, y = table(rows=200)
    X = X * [1e-4, 1, 1e5] + [0, 2020, 0]
    run = linreg_tb.fit(X, y, variant=variant, logdir=logs)
    exact = least_squares((X - [0, 2020, 0]) / [1e-4, 1, 1e5], y) / [1e-4, 1, 1e5, 1]
    exact[-1] -= 2020 * exact[1]
    assert run.verdict == "converged"
    np.testing.assert_allclose(learned(run), exact, rtol=1e-7)


def test_keras_tutorial(logs):
    run = linreg_tb.run("keras", logdir=logs)
    assert (run.steps, run.verdict) == (500, "stopped_early")
    assert 1.7e-5 < run.mse < 7.3e-5
    assert 18.975 < run.predict(10)[0] < 18.988
    assert "Dense" in run.model_summary


def test_module_tutorial(logs):
    run = linreg_tb.run("module", logdir=logs)
    assert (run.rows, run.test_rows, run.steps, run.verdict) == (125, 25, 400, "stopped_early")
    assert learned(run) == pytest.approx([2.03, 5.03, 1.2], abs=0.05)
    assert run.exact["b"] == pytest.approx(1.5) == run.truth["b"]


def test_v1_batch_tutorial_and_its_summed_loss_on_more_rows(logs):
    run = linreg_tb.run("v1-batch", logdir=logs)
    assert learned(run) == pytest.approx([run.exact["w"]["x"], run.exact["b"]], abs=0.01)

    x = np.random.default_rng(0).uniform(size=9000)
    more = linreg_tb.fit(x, 1.3 * x - 0.7, variant="v1-batch", loss="sse", lr=1e-4, scale="none", logdir=logs)
    assert more.verdict == "diverged"
    assert "summed over 9,000 rows" in more.findings[0]


def test_v1_online_tutorial_reports_dollars_and_years(logs):
    run = linreg_tb.run("v1-online", logdir=logs)
    assert (run.steps, run.verdict, round(run.mse, 2)) == (14_200, "stopped_early", 78.07)
    assert learned(run) == pytest.approx([6.37e-4, 59.57], rel=0.005)

    unscaled = linreg_tb.run("v1-online", scale="none", logdir=logs)
    assert unscaled.verdict == "diverged"
    assert unscaled.steps < 10
    data, each_row = load_dataset("gapminder"), [[row] for row in range(142)] * 30
    below, above = (
        descend(data.X, data.y, [0, 0], each_row, k * unscaled.lr_limit)[:, 0] for k in (0.5, 1.5)
    )
    assert np.abs(below).max() < 1 < np.abs(above).max()
    assert 'scale="standard"' in unscaled.findings[0]


def test_the_seed_decides_the_run(logs):
    first, again, other = (linreg_tb.run("module", epochs=3, seed=seed, logdir=logs) for seed in (1, 1, 2))
    assert path_of(first).tolist() == path_of(again).tolist() != path_of(other).tolist()


def test_keras_is_left_in_float32(logs):
    import keras

    linreg_tb.run("keras", epochs=1, logdir=logs)
    assert keras.config.floatx() == keras.layers.Dense(1).dtype == "float32"


def test_a_column_target_cannot_broadcast():
    with pytest.raises(ValueError, match=r"\(3, 1\)"):
        Dataset("", np.ones((3, 1)), np.ones((3, 1)), Encoding((Feature("x"),), Feature("y")))


@pytest.mark.parametrize("variant", ["xla", "module"])
def test_an_epoch_longer_than_a_block(variant, logs, monkeypatch):
    monkeypatch.setattr(batching, "BLOCK_CELLS", 60)
    X, y = table(rows=45)
    run = linreg_tb.fit(X, y, variant=variant, lr=0.01, epochs=3, batch_size=7, scale="none", logdir=logs)
    batches = Batches(45, 3, Settings(epochs=3, batch_size=7))
    np.testing.assert_allclose(path_of(run), descend(X, y, np.zeros(4), batches, 0.01), rtol=1e-9)


@given(st.integers(2, 40), st.integers(1, 45), st.integers(1, 9), st.sampled_from([1, 30_000, 500_000]))
def test_each_epoch_visits_every_row_once(rows, size, epochs, features):
    batches = Batches(rows, features, Settings(epochs=epochs, batch_size=size))
    each = [batch.tolist() for batch in batches]
    orders = np.concatenate(each).reshape(epochs, rows)
    assert (np.sort(orders) == np.arange(rows)).all()
    assert [len(batch) for batch in each] == [
        min(size, rows - start) for start in range(0, rows, size)
    ] * epochs
    assert [batch.tolist() for batch in batches.at(list(range(len(each))))] == each
    if rows > 12 and size < rows:
        assert len(np.unique(orders, axis=0)) == epochs


def test_keras_trains_on_tensorflow_whatever_the_environment_says(logs):
    steps = f"linreg_tb.run('keras', epochs=5, logdir={str(logs)!r}).steps"
    code = f"import linreg_tb, os; print({steps}, os.environ['KERAS_BACKEND'])"
    env = os.environ | {"KERAS_BACKEND": "jax", "TF_USE_LEGACY_KERAS": "1"}
    done = subprocess.run([sys.executable, "-c", code], env=env, capture_output=True, text=True)
    assert done.stdout.split() == ["5", "jax"], done.stderr


def test_a_long_run_of_mini_batches_takes_every_batch_in_order(logs, monkeypatch):
    monkeypatch.setattr(batching, "BLOCK_CELLS", 400)  # two epochs a block
    X, y = table(45)
    run = linreg_tb.fit(X, y, batch_size=7, epochs=37, lr=1e-4, scale="none", logdir=logs)
    batches = Batches(45, 3, Settings(epochs=37, batch_size=7))
    np.testing.assert_allclose(path_of(run), descend(X, y, np.zeros(4), batches, 1e-4), rtol=1e-9)
