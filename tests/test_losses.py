"""Other losses and the L1 penalty, held to the conditions that only an optimum meets."""

from itertools import combinations

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from oracles import events_of, learned, logistic_fit, path_of, series, table

import linreg_tb
from linreg_tb.core.settings import CHOICES
from linreg_tb.models.problems import problem_of
from linreg_tb.tables.loading import load_dataset

UNITS = [1e-3, 1, 1e4]


def with_ones(X):
    return np.column_stack([X, np.ones(len(X))])


def spoilt(seed=0, rows=60):
    X, y = table(rows, seed=seed)
    y[:4] += 100
    return X, y


def two_classes(seed=0, rows=60):
    X, y = table(rows, seed=seed, noise=0)
    return X, 1.0 * ((y - y.mean()) / y.std() > np.random.default_rng(seed).logistic(size=rows))


def slopes(loss, score, y, delta=None):
    if loss == "logistic":
        return 1 / (1 + np.exp(-score)) - y
    return np.clip(score - y, -delta, delta) if loss == "huber" else 2 * (score - y)


def unbalanced(X, y, line, loss, delta=None, l1=0.0, l2=0.0):
    """How far the gradient is from zero, or for a weight at 0 from what the L1 penalty can hold."""
    pulls, w = slopes(loss, with_ones(X) @ line, y, delta), line[:-1]
    gradient = (X - X.mean(axis=0)).T @ pulls / len(y) + 2 * l2 * w
    left = np.where(w == 0, np.maximum(np.abs(gradient) - l1, 0), gradient + l1 * np.sign(w))
    return np.abs([*left / X.std(axis=0), pulls.mean()]).max() / pulls.std()


def least_absolute_loss(X, y):
    """Some best line passes through as many rows as it has parameters."""
    design, rows = with_ones(X), np.array([*combinations(range(len(y)), X.shape[1] + 1)])
    lines = np.linalg.solve(design[rows], y[rows, None])[..., 0]
    return np.abs(lines @ design.T - y).mean(axis=1).min()


def kinds(run):
    return [finding["kind"] for finding in run.diagnosis]


def test_huber_reaches_its_optimum_in_awkward_units(logs):
    X, y = spoilt()
    X = X * UNITS + [0, 2020, 0]
    run = linreg_tb.fit(X, y, loss="huber", logdir=logs)
    delta, inside = run.settings["delta"], np.abs(run.predict(X) - y) <= run.settings["delta"]
    # Given which rows lie within δ, the optimum solves a linear system.
    Z, pulls = with_ones((X - X.mean(axis=0)) / UNITS), delta * np.sign(run.predict(X) - y)
    exact = np.linalg.solve(Z[inside].T @ Z[inside], y[inside] @ Z[inside] - pulls[~inside] @ Z[~inside])
    w = exact[:-1] / UNITS
    assert learned(run) == pytest.approx([*w, exact[-1] - w @ X.mean(axis=0)], rel=1e-6)
    assert (run.verdict, run.findings) == ("converged", [])
    assert delta == pytest.approx(1.345 * 0.3, rel=0.4)
    assert f"δ {delta:g}" in " ".join(run.facts)


def test_mae_reaches_the_least_loss_and_logs_its_falling_rate(logs):
    X, y = spoilt(rows=20)
    run = linreg_tb.fit(X, y, loss="mae", logdir=logs)
    assert run.verdict == "converged"
    assert np.abs(run.predict(X) - y).mean() == pytest.approx(least_absolute_loss(X, y), rel=1e-6)
    rates = series(events_of(run.path), "lr")
    assert rates[0] == pytest.approx(run.lr) and rates[run.steps] < run.lr / 100


def test_two_words_are_classified(logs):
    X, y = two_classes()
    X, words = X * UNITS, np.where(y, "yes", "no")
    run = linreg_tb.fit({"a": X[:, 0], "b": X[:, 1], "c": X[:, 2], "sick": words}, logdir=logs)
    exact, covariance = logistic_fit(X / UNITS, y)
    assert (run.verdict, run.settings["loss"]) == ("converged", "logistic")
    assert learned(run) == pytest.approx(exact / [*UNITS, 1], rel=1e-6)
    assert [*run.stderr["w"].values(), run.stderr["b"]] == pytest.approx(
        np.diag(covariance) ** 0.5 / [*UNITS, 1]
    )

    score = with_ones(X / UNITS) @ exact
    assert run.predict(X) == pytest.approx(1 / (1 + np.exp(-score)), rel=1e-5)
    assert run.classify(X) == np.where(score > 0, "yes", "no").tolist()
    assert run.confusion == [
        [np.sum((y == true) & ((score > 0) == said)) for said in (0, 1)] for true in (0, 1)
    ]
    assert run.accuracy == np.mean((score > 0) == y)
    reach = 1.959964 * np.einsum("ij,jk,ik->i", with_ones(X / UNITS), covariance, with_ones(X / UNITS)) ** 0.5
    assert run.interval(X) == pytest.approx(
        1 / (1 + np.exp(-score[:, None] + np.outer(reach, [1, -1]))), rel=1e-5
    )


def test_separable_classes_are_named_and_the_cure_converges(logs):
    X, y = two_classes()
    run = linreg_tb.fit(X, 1.0 * (X[:, 0] > 0), loss="logistic", logdir=logs)
    assert (run.verdict, kinds(run), run.exact, run.stderr) == ("no_optimum", ["separable"], {}, {})
    assert "are separable" in run.findings[0]
    cured = linreg_tb.fit(X, 1.0 * (X[:, 0] > 0), loss="logistic", logdir=logs, **run.diagnosis[0]["options"])
    assert cured.verdict == "converged"

    X[:, 2] = np.cumsum(y) * y == 1
    X[np.flatnonzero(y)[:5], 2] = 1
    assert (
        "x3 can tell the class of 5 of the 60"
        in linreg_tb.fit(X, y, loss="logistic", logdir=logs).findings[0]
    )


@pytest.mark.parametrize("options", [{}, {"l2": 0.1}, {"loss": "huber"}, {"momentum": 0.5}], ids=str)
def test_l1_reaches_its_optimum_with_exact_zeros(options, logs):
    data = load_dataset("curve", poly=7)
    run = linreg_tb.fit("curve", poly=7, l1=0.01, logdir=logs, **options)
    loss = {name: run.settings[name] for name in ("loss", "delta", "l1", "l2")}
    assert run.verdict == "converged"
    assert unbalanced(data.X, data.y, learned(run), **loss) < 1e-6
    assert 0 < [*run.w.values()].count(0) == [*run.exact["w"].values()].count(0)
    weights = path_of(run)[:, :-1]
    penalty = 0.01 * np.abs(weights).sum(axis=1) + loss["l2"] * (weights**2).sum(axis=1)
    assert run.history["loss"] - run.history["loss_train"] == pytest.approx(penalty)


@settings(max_examples=40)
@given(
    st.integers(0, 10**6),
    st.sampled_from(["mse", "huber", "logistic"]),
    st.sampled_from([0.003, 0.1, 3]),
    st.sampled_from([0, 0.05]),
)
def test_the_exact_answer_is_an_optimum(seed, loss, l1, l2):
    X, y = (two_classes if loss == "logistic" else spoilt)(seed)
    X = np.column_stack([X, X[:, 0] + 1e-3 * X[:, 1] ** 2]) * [*UNITS, 1]
    problem = problem_of(load_dataset(X, y), {"loss": loss, "l1": l1, "l2": l2})
    assert unbalanced(X, y, problem.optimum.line, loss, problem.settings.delta, l1, l2) < 1e-8


@settings(max_examples=20)
@given(st.integers(0, 10**6), st.booleans())
def test_the_exact_absolute_loss_is_the_least(seed, ties):
    X, y = spoilt(seed, rows=12)
    y = y.round() if ties else y
    problem = problem_of(load_dataset(X, y), {"loss": "mae"})
    assert problem.optimum.loss == pytest.approx(least_absolute_loss(X, y), rel=1e-9)


@pytest.mark.parametrize(
    ("variant", "loss"), [("keras", "huber"), ("v1-batch", "logistic"), ("module", "mae"), ("xla", "huber")]
)
def test_every_step_follows_the_gradient_at_the_scheduled_rate(variant, loss, logs):
    X, y = two_classes() if loss == "logistic" else spoilt()
    options = {"loss": loss, "lr": 0.05, "epochs": 8, "scale": "none", "schedule": "cosine", "decay": 0.1}
    run = linreg_tb.fit(X, y, variant=variant, logdir=logs, **options)
    path, rates = path_of(run), 0.005 + 0.045 * (1 + np.cos(np.pi * np.arange(9) / 8)) / 2
    scores = path @ with_ones(X).T
    pulls = np.sign(scores - y) if loss == "mae" else slopes(loss, scores, y, run.settings["delta"])
    assert run.history["lr"] == pytest.approx(rates)
    assert path[1:] == pytest.approx((path - rates[:, None] * pulls @ with_ones(X) / 60)[:-1], rel=1e-6)


@pytest.mark.parametrize("schedule", CHOICES["schedule"][1:])
def test_each_schedule_falls_to_its_last_rate(schedule, logs):
    rates = linreg_tb.fit("line", lr=0.2, epochs=30, schedule=schedule, logdir=logs).history["lr"]
    assert rates[[0, -1]] == pytest.approx([0.2, 0.002])
    assert (np.diff(rates) <= 0).all()


@pytest.mark.parametrize(
    ("options", "verdict", "kind"),
    [
        ({"lr": 30.0}, "erratic", "rate-too-high"),
        ({"lr": 1e-4, "epochs": 200}, "stopped_early", "rate-too-low"),
        ({"epochs": 5}, "stopped_early", "too-few-steps"),
        ({"scale": "none", "epochs": 300}, "stopped_early", "unscaled-features"),
        ({"loss": "mae", "lr": 0.3}, "noise_floor", "jitter"),
    ],
    ids=str,
)
def test_advice_converges_when_it_is_taken(options, verdict, kind, logs):
    X, y = spoilt()
    options = {"loss": "huber", "logdir": logs, **options}
    run = linreg_tb.fit(X * [1, 1, 1e3], y, **options)
    assert (run.verdict, kinds(run)[0]) == (verdict, kind)
    assert linreg_tb.fit(X * [1, 1, 1e3], y, **options | run.diagnosis[0]["options"]).verdict == "converged"


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("line --loss logistic", "two classes, and 'y' has 6 values"),
        ("line --loss mse --delta 1", "--delta goes with --loss huber"),
        ("line --activation relu", "--activation goes with --hidden"),
        ("line --patience 5", "--test-fraction"),
        ("line --l1 1 --hidden 4", "use --l2"),
        ("line --l1 1 --loss mae", "--loss huber"),
        ("line --l1 1 --optimizer adam", "not adam"),
        ("line --l1 1 --scale whiten", "--scale standard"),
        ("line --l1 1 --variant keras", "xla or module"),
        ("line --hidden 4 --no-intercept", "biases"),
        ("line --hidden 4,0", "such as 16"),
        ("line --hidden 513", "512 units"),
        ("line --hidden 512,512", "limit is 100,000"),
    ],
)
def test_what_cannot_be_trained_is_refused_in_one_line(arguments, words, cli, logs):
    done = cli("fit", *arguments.split())
    assert (done.status, done.err.count("\n"), logs.exists()) == (2, 1, False)
    assert words in done.err


@pytest.mark.parametrize(("loss", "variant"), [("huber", "xla"), ("logistic", "keras"), ("mae", "module")])
def test_the_graph_of_a_long_table_has_the_loss_and_gradient_of_all_rows(loss, variant, logs, monkeypatch):
    X, y = (two_classes if loss == "logistic" else spoilt)(rows=3_000)
    options = dict(loss=loss, variant=variant, epochs=3, logdir=logs)
    whole = linreg_tb.fit(X, y, **options).snapshot.numbers[2]
    monkeypatch.setattr("linreg_tb.train.task.SHOWN_ROWS", 2_500)
    cut = linreg_tb.fit(X, y, **options).snapshot
    assert "first 2,000" in cut.graph_note
    for section in ("values", "gradients", "after"):
        assert cut.numbers[2][section].keys() == whole[section].keys()
        for symbol, tensor in cut.numbers[2][section].items():
            assert tensor["shape"] == whole[section][symbol]["shape"]
            assert tensor.get("values") == pytest.approx(whole[section][symbol].get("values"))


@pytest.mark.parametrize("loss", ["huber", "logistic"])
def test_a_long_table_logs_the_loss_of_all_its_rows_at_every_step(loss, logs):
    X, y = (two_classes if loss == "logistic" else spoilt)(rows=400_000)
    run = linreg_tb.fit(X, y, loss=loss, logdir=logs)
    scores, delta = path_of(run) @ with_ones(X).T, run.settings["delta"]
    if loss == "huber":
        sizes = np.abs(scores - y)
        each_row = np.where(sizes <= delta, sizes**2 / 2, delta * (sizes - delta / 2))
    else:
        each_row = np.logaddexp(0, scores) - y * scores
    assert (run.verdict, run.history["step"].tolist()) == ("converged", list(range(run.steps + 1)))
    np.testing.assert_allclose(run.history["loss"], each_row.mean(axis=1), rtol=1e-10)
    assert np.abs(slopes(loss, scores[-1], y, delta) @ with_ones(X)).max() < 1e-5 * len(y)


def test_a_long_table_stops_where_it_blows_up(logs):
    run = linreg_tb.fit(*spoilt(rows=400_000), loss="huber", l2=10, lr=50, epochs=10, logdir=logs)
    first, *_, before, last = run.history["loss"]
    assert run.verdict == "diverged" and before < 1e13 * first and last > 1e11 * first
