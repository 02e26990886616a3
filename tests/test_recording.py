"""Loops as students write them, bugs included."""

import numpy as np
import pytest
from oracles import events_of, learned, least_squares, path_of, series, table

import linreg_tb
from linreg_tb.core.backend import tf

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


def line_model(optimizer, *layers):
    model = tf.keras.Sequential([*layers, tf.keras.layers.Dense(1)])
    model.compile(optimizer=optimizer, loss="mse")
    return model


def test_callback_follows_every_update(logs):
    model, callback = (
        line_model(tf.keras.optimizers.SGD(0.05)),
        linreg_tb.Callback(x[:, None], y, logdir=logs),
    )
    model.fit(x[:, None], y, epochs=4, batch_size=20, callbacks=[callback], verbose=0)
    run = callback.result
    assert (run.steps, run.lr, run.settings["batch_size"], run.history["step"][0]) == (20, 0.05, 20, 0)
    assert learned(run).tolist() == [weights.item() for weights in model.get_weights()]


def test_callback_names_a_rate_over_the_limit(logs):
    callback = linreg_tb.Callback(100 * x[:, None], y, logdir=logs)
    line_model("sgd").fit(100 * x[:, None], y, epochs=5, callbacks=[callback], verbose=0)
    assert callback.result.verdict == "diverged"
    assert "largest stable rate" in callback.result.findings[0]


def test_callback_keeps_what_it_has_when_fit_raises(logs):
    def fail(epoch, logs):
        raise KeyboardInterrupt

    callbacks = [linreg_tb.Callback(x, y, logdir=logs), tf.keras.callbacks.LambdaCallback(on_epoch_end=fail)]
    with pytest.raises(KeyboardInterrupt):
        line_model("adam").fit(x[:, None], y, epochs=3, callbacks=callbacks, verbose=0)
    assert (callbacks[0].result.verdict, callbacks[0].result.steps) == ("interrupted", 4)


def test_callback_refuses_a_network(logs):
    model = line_model("sgd", tf.keras.layers.Dense(4, activation="relu"))
    with pytest.raises(linreg_tb.InputError, match="one Dense"):
        model.fit(x[:, None], y, callbacks=[linreg_tb.Callback(x, y, logdir=logs)], verbose=0)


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
        dict(x=X10, rate=0.01, epochs=300, slopes=lambda r, x, w: (2 * np.mean(r * x), 0)),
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
    assert run.verdict in ("stopped_early", "noise_floor")
    assert not any(words in " ".join(run.findings) for words in ("(n, 1)", "stable rate", "summed", "epochs"))
    assert run.findings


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


def test_callback_reads_a_ridge_and_refuses_other_losses(logs):
    model = tf.keras.Sequential([tf.keras.layers.Dense(1, kernel_regularizer=tf.keras.regularizers.L2(0.5))])
    model.compile(tf.keras.optimizers.SGD(0.3), "mse")
    callback = linreg_tb.Callback(Z10, Y10, logdir=logs)
    model.fit(Z10[:, None], Y10, epochs=15, batch_size=100, callbacks=[callback], verbose=0)
    assert callback.result.verdict == "converged"
    model.compile("sgd", "mae")
    with pytest.raises(linreg_tb.InputError, match="mae"):
        model.fit(Z10[:, None], Y10, callbacks=[callback], verbose=0)
