"""The kit's own squared-error runs. Each finding is followed, as a user would type it."""

import json
import shlex

import numpy as np
import pytest
from oracles import learned, least_squares, table

import linreg_tb


def follow(finding, options):
    return options | eval(f"dict({finding['remedy']})")


def the_finding(run, words):
    (finding,) = [each for each in run.diagnosis if words in each["text"]]
    return finding


@pytest.fixture
def houses():
    random = np.random.default_rng(1)
    area, rooms = random.uniform(500, 3000, 120), random.integers(1, 6, 120)
    return {"area": area, "rooms": rooms, "price": 150 * area + 9000 * rooms + random.normal(5e4, 2e4, 120)}


@pytest.mark.parametrize(
    ("options", "verdict", "words"),
    [
        ({"scale": "none", "lr": 0.01}, "diverged", "largest stable rate"),
        ({"scale": "none", "lr": 0.01, "epochs": 30}, "diverged", "because area is not centred"),
        ({"lr": 1.2, "epochs": 8}, "diverged", "largest stable rate"),
        ({"lr": 1.0, "epochs": 3}, "stopped_early", "largest stable rate"),
        ({"lr": 1e300}, "diverged", "largest stable rate"),
        ({"lr": 3.0, "momentum": 0.9, "epochs": 50}, "diverged", "largest stable rate"),
        ({"lr": 0.1, "loss": "sse"}, "diverged", "summed over 120 rows"),
        ({"lr": 0.01, "epochs": 50}, "stopped_early", "more steps would close the gap"),
        ({"lr": 1e-9, "epochs": 50}, "stopped_early", "more steps would close the gap"),
        ({"scale": "none", "lr": 1e-7, "epochs": 2000}, "stopped_early", "more steps would close the gap"),
        ({"scale": "none", "lr": 1e-7, "epochs": 2000}, "stopped_early", "narrow valley"),
        ({"optimizer": "adam", "lr": 0.001, "epochs": 200}, "stopped_early", "where its optimum is"),
        ({"lr": 0.05, "batch_size": 4, "epochs": 60}, "noise_floor", "Each batch pulls"),
        ({"lr": 0.01, "batch_size": 4, "loss": "sse", "epochs": 60}, "noise_floor", "Each batch pulls"),
        ({"optimizer": "adam", "batch_size": 8}, "noise_floor", "Each batch pulls"),
        ({"optimizer": "rmsprop"}, "noise_floor", "does not shorten its steps"),
    ],
    ids=str,
)
def test_following_the_finding_converges(options, verdict, words, houses, logs):
    run = linreg_tb.fit(houses, logdir=logs, **options)
    assert run.verdict == verdict
    assert all(run.settings[option] == value for option, value in options.items())

    mended = linreg_tb.fit(houses, logdir=logs, **follow(the_finding(run, words), options))
    assert mended.verdict == "converged"
    exact = least_squares(np.column_stack([houses["area"], houses["rooms"]]), houses["price"])
    np.testing.assert_allclose(learned(mended), exact, rtol=2e-4)


def test_a_rate_that_only_single_rows_cannot_bear(houses, logs):
    options = {"lr": 0.7, "batch_size": 1}
    run = linreg_tb.fit(houses, logdir=logs, **options)
    assert (run.verdict, run.lr > run.lr_limit) == ("diverged", True)
    mended = linreg_tb.fit(houses, logdir=logs, **follow(the_finding(run, "for these batches"), options))
    assert mended.mse < 1.05 * mended.exact["mse"]


def test_slow_mini_batches_are_not_noise(houses, logs):
    assert linreg_tb.fit(houses, lr=1e-4, batch_size=4, epochs=20, logdir=logs).verdict == "stopped_early"


@pytest.mark.parametrize("scale", ["none", "standard"])
def test_years_in_small_batches_are_still_falling(scale, logs):
    years = np.arange(1960.0, 2020)
    run = linreg_tb.fit(
        years, 2 * (years - 1960) + noise[:, 0], batch_size=4, epochs=10, scale=scale, logdir=logs
    )
    assert (run.verdict, run.diagnosis[0]["options"]["epochs"] < 100) == ("stopped_early", True)


def test_overshoot_is_not_divergence(logs):
    run = linreg_tb.fit("line", scale="none", lr=0.34, momentum=0.95, epochs=4, logdir=logs)
    assert run.history["loss"][-1] > 10 * run.history["loss"][0]
    assert run.verdict == "stopped_early"


def test_the_count_of_steps_left_is_about_right(logs):
    left = linreg_tb.fit("line", scale="none", lr=0.01, epochs=100, logdir=logs).steps_left
    verdicts = [
        linreg_tb.fit("line", scale="none", lr=0.01, epochs=100 + int(share * left), logdir=logs).verdict
        for share in (0.85, 1)
    ]
    assert verdicts == ["stopped_early", "converged"]


@pytest.mark.parametrize("optimizer", ["sgd", "momentum", "adagrad", "adam"])
def test_an_optimiser_alone_gets_a_rate_that_works(optimizer, houses, logs):
    assert linreg_tb.fit(houses, optimizer=optimizer, logdir=logs).verdict == "converged"


def test_correlated_features_are_named_and_whitened(logs):
    X, y = table(rows=100)
    X[:, 2] = X[:, 0] + 1e-3 * X[:, 2]
    assert linreg_tb.fit(X, y, logdir=logs).settings["scale"] == "whiten"
    options = {"scale": "standard", "epochs": 300}
    finding = the_finding(linreg_tb.fit(X, y, logdir=logs, **options), "move almost together")
    assert [name in finding["cause"] for name in ("x1", "x2", "x3")] == [True, False, True]
    assert linreg_tb.fit(X, y, logdir=logs, **follow(finding, options)).verdict == "converged"


x = np.linspace(1, 50, 60)
noise = np.random.default_rng(0).normal(size=(60, 70))


@pytest.mark.parametrize(
    ("columns", "words", "cure"),
    [
        (
            {"x": x, "year of sale": 0 * x + 2020, "y": x + noise[:, 0]},
            "year of sale never changes",
            'drop=["year of sale"]',
        ),
        (
            {"c": x, "z": noise[:, 1], "f": 1.8 * x + 32, "y": x + noise[:, 0]},
            "c and f are collinear",
            'drop=["f"]',
        ),
        ({f"x{j}": noise[:, j] for j in range(70)}, "more parameters (70) than rows (60)", "l2="),
        ({"z": noise[:, 1], "x": x, "y": 9 * np.log(x) + noise[:, 0]}, "bend with x", 'log="x"'),
        ({"x": x, "y": (x - 20) ** 2 + noise[:, 0]}, "bend with x", "poly=2"),
        ({"x": x - 25, "y": (x - 25) ** 3 / 100 + noise[:, 0]}, "bend with x", "poly=3"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_faults_of_the_data(columns, words, cure, logs):
    run = linreg_tb.fit(columns, logdir=logs)
    assert run.verdict == "converged"
    assert the_finding(run, words)["remedy"].startswith(cure)
    mended = linreg_tb.fit(columns, logdir=logs, **follow(the_finding(run, words), {}))
    assert mended.verdict == "converged"
    assert {each["kind"] for each in mended.diagnosis} <= {"uncertain-weight"}  # z is noise


@pytest.mark.parametrize("seed", range(5))
def test_sound_data_draw_no_remark(seed, logs):
    assert linreg_tb.fit(*table(rows=12 + 40 * seed, seed=seed), logdir=logs).findings == []


@pytest.mark.parametrize(
    ("X", "y", "expected"),
    [
        ([1, 2, 3], [5, 5, 5], [0, 5]),
        ([1, 2, 3], [0, 0, 0], [0, 0]),
        ([4, 4, 4], [1, 2, 6], [0, 3]),
        ([0, 1], [1, 3], [2, 1]),
    ],
)
@pytest.mark.parametrize("options", [{}, {"scale": "whiten"}, {"optimizer": "momentum"}], ids=str)
def test_degenerate_tables(X, y, expected, options, logs):
    run = linreg_tb.fit(X, y, logdir=logs, **options)
    assert run.verdict == "converged"
    assert learned(run) == pytest.approx(expected, abs=1e-8)


def test_one_row_is_refused(logs):
    with pytest.raises(linreg_tb.InputError, match="only one usable row"):
        linreg_tb.fit([1, 2], [3, np.nan], logdir=logs)


def test_a_target_that_varies_only_in_its_last_digits(logs):
    assert linreg_tb.fit(1e6 + noise[:, 0], 1e6 + 1e-8 * noise[:, 1], logdir=logs).verdict == "converged"


def test_a_column_of_zeros_with_no_intercept(logs):
    run = linreg_tb.fit({"x": x, "zero": 0 * x, "y": 2 * x}, intercept=False, logdir=logs)
    assert learned(run) == pytest.approx([2, 0, 0])


def test_scores_for_train_and_test(logs):
    X, y = table(rows=50)
    run = linreg_tb.fit(X, y, test_fraction=0.2, logdir=logs)
    for rows, scores in ((run.snapshot.sample, vars(run)), (run.snapshot.sample_test, run.test)):
        mse = np.mean((run.predict(rows[:, :-1]) - rows[:, -1]) ** 2)
        expected = [mse, mse**0.5, 1 - mse / rows[:, -1].var()]
        assert [scores["mse"], scores["rmse"], scores["r2"]] == pytest.approx(expected)
    assert sorted([*run.snapshot.sample[:, -1], *run.snapshot.sample_test[:, -1]]) == sorted(y)
    assert (run.rows, run.test_rows) == (40, 10)


def test_the_limit_for_a_loss_summed_over_a_batch(logs):
    full, batched = (
        linreg_tb.fit("noisy-line", loss="sse", batch_size=size, logdir=logs) for size in (1000, 10)
    )
    assert batched.lr < 80 * full.lr_limit < batched.lr_limit <= 100.001 * full.lr_limit


def test_a_mark_for_missing_values(logs):
    columns = {"x": np.where(np.arange(60) % 9, x, -999), "y": x + noise[:, 0]}
    mended = linreg_tb.fit(
        columns, logdir=logs, **follow(the_finding(linreg_tb.fit(columns, logdir=logs), "-999"), {})
    )
    assert (mended.rows, mended.w["x"], mended.findings) == (53, pytest.approx(1, abs=0.05), [])


def test_advice_on_the_command_line_is_options_that_work(cli):
    """Giving a rate turns off the momentum that the kit chose, so the advice must name it."""
    X, y = table(rows=100)
    X[:, 2] = X[:, 0] + 1e-3 * X[:, 2]
    np.savetxt("near.csv", np.column_stack([X, y]), delimiter=",", header="a,b,c,y", comments="")
    command = ["fit", "near.csv", "--scale", "none", "--no-intercept", "--epochs", 50, "--json"]
    finding = json.loads(cli(*command).out)["diagnosis"][0]
    mended = json.loads(cli(*command, *shlex.split(finding["remedy"])).out)
    assert mended["verdict"] == "converged"


def test_converged_means_every_coefficient_however_shrunk(houses, logs):
    X, y = np.column_stack([houses["area"], houses["rooms"]]), houses["price"]
    verdicts = set()
    for epochs in (100, 1000, 3000, 10_000, None):
        run = linreg_tb.fit(X, y, l2=1e7, scale="whiten", lr=0.004, epochs=epochs, logdir=logs)
        centred = X - X.mean(axis=0)
        ridge = np.linalg.solve(centred.T @ centred / 120 + 1e7 * np.eye(2), centred.T @ y / 120)
        exact = np.append(ridge, y.mean() - ridge @ X.mean(axis=0))
        assert (run.verdict == "converged") == (np.abs(learned(run) / exact - 1).max() <= 1e-4)
        verdicts.add(run.verdict)
    assert verdicts == {"stopped_early", "converged"}


def test_the_limit_shown_is_that_of_the_runs_own_batches(logs):
    options = {"variant": "xla", "batch_size": 1, "shuffle": False, "epochs": 60, "logdir": logs}
    limit = linreg_tb.fit("gapminder", lr=0.01, **options).lr_limit
    verdicts = [linreg_tb.fit("gapminder", lr=share * limit, **options).verdict for share in (0.97, 1.25)]
    assert verdicts[0] != "diverged" == verdicts[1]


def test_the_limit_knows_of_rows_that_are_seldom_drawn(logs):
    X, y = table(rows=12_000)
    X[:, 2] = np.arange(12_000) < 3  # a rare category
    options = {"batch_size": 4, "epochs": 12, "logdir": logs}
    limit = linreg_tb.fit(X, y, **options).lr_limit
    verdicts = [linreg_tb.fit(X, y, lr=share * limit, **options).verdict for share in (0.9, 4)]
    assert verdicts[0] != "diverged" == verdicts[1]
