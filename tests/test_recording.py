"""Loops as students write them, bugs included."""

import numpy as np
import pytest
from oracles import events_of, learned, least_squares, path_of, series, table

import linreg_tb
from linreg_tb.core.backend import tf
from linreg_tb.core.settings import Settings
from linreg_tb.core.trace import Trace
from linreg_tb.diagnosis.loops.losses import flattens
from linreg_tb.quadratic.moments import Moments
from linreg_tb.quadratic.table_bowl import TableBowl

x = np.random.default_rng(0).uniform(0, 2, 100)
y = 3 * x + 1 + np.random.default_rng(1).normal(0, 0.2, 100)


def tape_loop(logs, lr, loss_of, steps=300, column=False, **told):
    X = tf.constant(x[:, None] if column else x, tf.float32)
    Y = tf.constant(y, tf.float32)
    w, b = tf.Variable(0.1), tf.Variable(0.0)
    with linreg_tb.record(X, Y, lr=lr, logdir=logs, **told) as run:
        for _ in range(steps):
            with tf.GradientTape() as tape:
                loss = loss_of(tf.square(w * X + b - Y))
            dw, db = tape.gradient(loss, [w, b])
            w.assign_sub(lr * dw)
            b.assign_sub(lr * db)
            run.step(w, b)
    return run.result


def test_a_sound_loop_gets_the_same_logs(logs):
    run = tape_loop(logs, 0.2, tf.reduce_mean, start=(0.1, 0.0))
    assert (run.verdict, run.steps, run.lr, run.findings) == ("converged", 300, 0.2, [])
    np.testing.assert_allclose(learned(run), least_squares(x, y), rtol=1e-4)
    loss = series(events_of(run.path), "loss")
    assert (min(loss), max(loss)) == (0, 300)
    assert loss[0] == pytest.approx(np.mean((0.1 * x - y) ** 2))
    assert run.snapshot.numbers[0]["gradients"]["b"]["values"] == pytest.approx([2 * np.mean(0.1 * x - y)])


def test_a_rate_over_the_limit(logs):
    run = tape_loop(logs, 0.6, tf.reduce_mean)
    assert run.verdict == "diverged"
    assert "largest stable rate" in run.findings[0]
    better = float(run.findings[0].rpartition("a rate of ")[2].split()[0])
    assert tape_loop(logs, better, tf.reduce_mean).verdict == "converged"


@pytest.mark.parametrize("factor", [1, 0.5])
def test_a_summed_loss_with_a_means_rate(factor, logs):
    run = tape_loop(logs, 0.1, lambda squares: factor * tf.reduce_sum(squares))
    assert run.verdict == "diverged"
    assert f"{100 * factor:.0f} times as long" in run.findings[0]
    assert "summed over the rows" in run.findings[0]


def test_the_mean_alone_is_not_advised_where_it_would_diverge_too(logs):
    remedy = tape_loop(logs, 0.6, tf.reduce_sum, steps=20).diagnosis[0]["remedy"]
    rate = float(remedy.removeprefix("their mean, with a rate of "))
    assert tape_loop(logs, rate, tf.reduce_mean).verdict == "converged"


@pytest.mark.parametrize(("lr", "steps"), [(0.1, 300), (0.001, 20), (0.9, 50)])
def test_the_broadcast(lr, steps, logs):
    run = tape_loop(logs, lr, tf.reduce_mean, steps, column=True)
    assert "(n, 1)" in run.findings[0]


def test_half_the_mean_is_no_mistake(logs):
    run = tape_loop(logs, 0.6, lambda squares: tf.reduce_mean(squares) / 2, steps=10)
    assert run.verdict == "stopped_early"
    design = np.column_stack([x, np.ones(100)])
    assert (run.lr, run.lr_limit) == (0.6, pytest.approx(2 / np.linalg.eigvalsh(design.T @ design / 100)[-1]))


def test_numpy_with_momentum_and_no_stated_rate(logs):
    X, target = table()
    w, b, dw, db = np.zeros((3, 1)), np.zeros(1), 0, 0
    with linreg_tb.record(X, target[:, None], logdir=logs) as run:
        for _ in range(20):
            residual = X @ w + b - target[:, None]
            dw, db = 0.5 * dw + 2 * X.T @ residual / 40, 0.5 * db + 2 * residual.mean()
            w -= 0.02 * dw  # in place: the record must hold copies
            b -= 0.02 * db
            run.step(w, b)
    assert (run.result.lr, run.result.settings["momentum"]) == (pytest.approx(0.02), 0.5)
    assert len(np.unique(path_of(run.result), axis=0)) == 20


def test_mini_batches_with_a_summed_loss(logs):
    w = b = 0.0
    with linreg_tb.record(x, y, lr=0.1, batch_size=20, logdir=logs) as run:
        for start in [*range(0, 100, 20)] * 10:
            residual = w * x[start : start + 20] + b - y[start : start + 20]
            w, b = w - 0.1 * 2 * residual @ x[start : start + 20], b - 0.1 * 2 * residual.sum()
            run.step(w, b)
    assert "summed over the rows" in run.result.findings[0]


def test_what_it_has_is_kept_when_the_loop_raises(logs):
    with pytest.raises(ZeroDivisionError), linreg_tb.record(x, y, logdir=logs) as run:
        for step in range(1, 5000):
            run.step(step, 1 / (4321 - step))
    kept = linreg_tb.load(logdir=logs)
    assert (kept.verdict, kept.steps, kept.w) == ("interrupted", 4320, {"x": 4320})


def test_inside_a_v1_session(logs):
    v1 = tf.compat.v1
    with tf.Graph().as_default():
        w, b = v1.Variable(0.0), v1.Variable(0.0)
        train = v1.train.GradientDescentOptimizer(0.2).minimize(tf.reduce_mean(tf.square(w * x + b - y)))
        with v1.Session() as session, linreg_tb.record(x, y, lr=0.2, logdir=logs) as run:
            session.run(v1.global_variables_initializer())
            for _ in range(200):
                session.run(train)
                run.step(*session.run([w, b]))
    assert run.result.verdict == "converged"


@pytest.mark.parametrize("first", [np.nan, 1e200])
def test_a_loop_that_is_lost_from_its_first_step(first, logs):
    with linreg_tb.record(x, y, lr=0.1, logdir=logs) as run:
        run.step(first, 0)
        run.step(np.nan, 0)
    assert run.result.verdict == "diverged"


def test_misuse_is_named(logs):
    with pytest.raises(linreg_tb.InputError, match=r"\(2,\)"), linreg_tb.record(x, y, logdir=logs) as run:
        run.step([1, 2], 0)
    with (
        pytest.raises(linreg_tb.InputError, match="Nothing was recorded"),
        linreg_tb.record(x, y, logdir=logs),
    ):
        pass
    with (
        pytest.raises(linreg_tb.InputError, match="NaN"),
        linreg_tb.record([1, 2, np.nan], [1, 2, 3], logdir=logs),
    ):
        pass
    assert not logs.exists()


X10 = np.random.default_rng(0).uniform(0, 10, 100)
Y10 = 3 * X10 + 4 + np.random.default_rng(1).normal(size=100)
Z10 = (X10 - X10.mean()) / X10.std()


def numpy_loop(logs, x, rate, epochs, size=100, every=1, slopes=None, **told):
    slopes = slopes or (lambda r, x, w: (2 * np.mean(r * x), 2 * np.mean(r)))
    w = b = 0.0
    with linreg_tb.record(x, Y10, logdir=logs, lr=abs(rate), **told) as run:
        for count, start in enumerate([*range(0, 100, size)] * epochs, 1):
            rows = slice(start, start + size)
            dw, db = slopes(w * x[rows] + b - Y10[rows], x[rows], w)
            w, b = w - rate * dw, b - rate * db
            if count % every == 0:
                run.step(w, b)
    return run.result


@pytest.mark.parametrize(
    "loop",
    [
        dict(x=X10, rate=0.01, epochs=100, size=10, every=10, batch_size=10),
        dict(x=X10, rate=0.01, epochs=1000, every=100),
        dict(x=Z10, rate=0.001, epochs=500, every=10),
        dict(
            x=Z10, rate=0.1, epochs=300, slopes=lambda r, x, w: (2 * np.mean(r * x) + 0.2 * w, 2 * np.mean(r))
        ),
        dict(
            x=X10,
            rate=0.01,
            epochs=5000,
            slopes=lambda r, x, w: (np.mean(np.sign(r) * x), np.mean(np.sign(r))),
        ),
        dict(x=X10, rate=0.05, epochs=300, slopes=lambda r, x, w: (np.sign(r @ x), np.sign(r.sum()))),
        dict(x=Z10, rate=0.001, epochs=500, slopes=lambda r, x, w: (np.sign(r @ x), np.sign(r.sum()))),
    ],
)
def test_a_loop_that_theory_does_not_describe_is_accused_of_nothing(loop, logs):
    run = numpy_loop(logs, **loop)
    assert run.verdict != "diverged"
    assert not any(words in " ".join(run.findings) for words in ("(n, 1)", "stable rate", "summed", "epochs"))
    assert [each["kind"] for each in run.diagnosis if each["level"] == "fault"] == []


def test_a_wrong_sign(logs):
    run = numpy_loop(logs, X10, -0.001, 20)
    assert (run.verdict, "goes up the gradient" in run.findings[0]) == ("diverged", True)


def test_a_summed_loss_in_batches_that_nobody_mentioned(logs):
    run = numpy_loop(logs, X10, 0.01, 5, size=20, slopes=lambda r, x, w: (2 * r @ x, 2 * r.sum()))
    assert "summed over the rows" in run.findings[0]


@pytest.mark.parametrize("size", [20, 32])
def test_the_broadcast_in_mini_batches(size, logs):
    w, b, random = 0.0, 0.0, np.random.default_rng(0)
    with linreg_tb.record(X10, Y10, lr=0.01, logdir=logs) as run:
        for _ in range(300):
            for rows in np.array_split(random.permutation(100), range(size, 100, size)):
                column = X10[rows, None]
                residual = w * column + b - Y10[rows]
                w, b = w - 0.02 * np.mean(residual * column), b - 0.02 * np.mean(residual)
                run.step(w, b)
    assert "(n, 1)" in run.result.findings[0]


def test_one_vector_with_a_column_of_ones(logs, monkeypatch):
    logs.mkdir()
    monkeypatch.chdir(logs)
    design, theta = np.column_stack([np.ones(100), Z10]), np.zeros(2)
    with linreg_tb.record(design, Y10, lr=0.1) as run:
        for _ in range(200):
            theta -= 0.1 * design.T @ (design @ theta - Y10) / 100
            run.step(theta)
        monkeypatch.chdir(logs.parent)
    assert (run.result.verdict, run.result.findings, run.result.settings["intercept"]) == (
        "converged",
        [],
        False,
    )
    with pytest.raises(linreg_tb.InputError, match="closed"):
        run.step(theta)


WILD = Y10 + 60 * (np.arange(100) % 10 == 0)


def huber(prediction, y, delta=1.0):
    size = np.abs(prediction - y)
    return np.where(size <= delta, size**2 / 2, delta * (size - delta / 2))


def own_loop(logs, pull, x=Z10, y=WILD, rate=0.2, steps=600, size=100, bias=True, **told):
    """`pull` is the slope of each row's loss, from its prediction and its target."""
    w, b, random = 0.0, 0.0, np.random.default_rng(0)
    with linreg_tb.record(x, y, logdir=logs, **told) as run:
        for _ in range(steps):
            rows = random.permutation(100)[:size]
            slopes = pull(w * x[rows] + b, y[rows])
            w, b = w - rate * np.mean(slopes * x[rows]), b - rate * np.mean(slopes) * (bias is True)
            run.step(w, None if bias is None else b)
    return run.result


@pytest.mark.parametrize(("delta", "told"), [(1.0, {}), (2.5, {}), (2.5, {"loss": "huber"})])
def test_a_huber_loop_is_shown_its_own_loss(delta, told, logs):
    run = own_loop(logs, lambda p, y: np.clip(p - y, -delta, delta), **told)
    assert (run.verdict, run.loss_name, run.settings["delta"], run.findings) == (
        "converged",
        "Huber",
        delta,
        [],
    )
    assert run.loss == pytest.approx(huber(run.predict(Z10), WILD, delta).mean())
    assert (np.diff(run.history["loss"]) < 1e-12).all()


def test_a_logistic_loop_is_recognised(logs):
    classes = 1.0 * (Y10 + 6 * np.random.default_rng(2).normal(size=100) > 19)
    run = own_loop(logs, lambda p, y: 1 / (1 + np.exp(-p)) - y, y=classes, rate=2)
    assert (run.verdict, run.loss_name, run.findings) == ("converged", "log loss", [])


def test_a_loss_that_is_a_function_with_test_rows(logs):
    def pinball(prediction, y):
        return np.maximum(0.9 * (y - prediction), 0.1 * (prediction - y))

    run = own_loop(
        logs, lambda p, y: np.where(p < y, -0.9, 0.1), y=Y10, loss=pinball, test=(Z10[:7], Y10[:7] + 1)
    )
    assert (run.loss_name, run.exact, run.findings, run.rows, run.test_rows) == ("pinball", {}, [], 100, 7)
    assert run.loss == pytest.approx(pinball(run.predict(Z10), Y10).mean())
    assert run.history["loss_test"][-1] == pytest.approx(pinball(run.predict(Z10[:7]), Y10[:7] + 1).mean())
    with pytest.raises(linreg_tb.InputError, match=r"\(100, 100\)"):
        own_loop(logs, None, loss=lambda p, y: p[:, None] - y)


def test_of_an_unknown_loss_nothing_is_drawn_or_claimed(logs):
    run = own_loop(logs, lambda p, y: np.where(p < y, -0.95, 0.05), y=Y10, rate=1, size=20)
    assert (run.verdict, run.exact, run.findings) == ("ended", {}, [])
    assert np.isnan([*run.history["loss"], run.gap, run.lr, run.lr_limit]).all()
    assert "loss=" in run.notes[-1]
    assert len(run.facts) == 1  # the scores, and no method


def test_no_setting_is_made_up(logs):
    run = own_loop(logs, lambda p, y: p - y, size=10, optimizer="adam")
    assert (np.isnan(run.lr), run.settings["momentum"]) == (True, 0)
    assert "batch" not in " ".join(run.facts)


@pytest.mark.parametrize(("bias", "kind"), [(None, "no-intercept"), (False, "not-updated")])
def test_a_forgotten_bias(bias, kind, logs):
    run = own_loop(logs, lambda p, y: p - y, X10, Y10, rate=0.01, bias=bias)
    assert [(each["kind"], each["level"]) for each in run.diagnosis] == [(kind, "fault")]
    assert own_loop(logs, lambda p, y: p - y, X10, Y10 - 4, rate=0.01, bias=bias).findings == []


def batch_loop(seed, broadcast):
    """Whether a mini-batch loop is accused of a broadcast. A correct one gets awkward x."""
    random = np.random.default_rng(seed)
    rows, size = random.choice([64, 100, 400]), random.choice([16, 32])
    x = random.uniform(-1, 1, rows)
    y = 3 * x + random.choice([0, 5]) + 0.3 * random.normal(size=rows)
    x = x + random.choice([0, 1]) if broadcast else random.choice([1, 30]) * x + random.choice([0, 20, 1990])
    design, adam = np.column_stack([x, np.ones(rows)]), random.random() < 0.5
    rate = 10 ** random.uniform(-2 if broadcast else -3, -1) / (1 if adam else np.mean(x**2) + 1)
    path, velocity, squares = [np.array([random.normal(), 0])], 0, 0
    for count in range(1, 1200 if broadcast else random.choice([100, 1000])):
        at = random.choice(rows, size, replace=False)
        slope = 2 * design[at].T @ (design[at] @ path[-1] - (y[at].mean() if broadcast else y[at])) / size
        velocity, squares = 0.9 * velocity + 0.1 * slope, 0.999 * squares + 0.001 * slope**2
        scaled = velocity / (1 - 0.9**count) / np.sqrt(squares / (1 - 0.999**count))
        path.append(path[-1] - rate * (scaled if adam else slope))
    bowl, path = TableBowl(Moments.of(x[:, None], y), Settings()), np.array(path)
    return flattens(bowl, Settings(optimizer="unknown"), Trace(np.arange(len(path)), path, bowl.loss(path)))


def test_mini_batch_loops_are_accused_of_a_broadcast_only_if_they_have_one():
    assert not any(batch_loop(seed, broadcast=False) for seed in range(40))
    assert sum(batch_loop(seed, broadcast=True) for seed in range(10)) >= 8
