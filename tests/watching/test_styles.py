"""Each way to write a training, held against the loop's own numbers and against least squares."""

import keras
import numpy as np
import pytest
import tensorflow as tf
from numpy.testing import assert_allclose
from oracles import events_of, least_squares, series, table

import linreg_tb

v1 = tf.compat.v1
X, y = (each.astype("float32") for each in table(rows=50, features=2))
x = X[:, 0].copy()


@pytest.fixture
def watcher(logs):
    with linreg_tb.watch(logdir=logs) as watching:
        yield watching
    assert watching.context.troubles == []


def runs_of(watcher):
    watcher.stop()
    return watcher.runs


def exact_line(run):
    return [*run.exact["w"].values(), run.exact["b"]]


def huber(miss):
    return tf.reduce_mean(tf.where(tf.abs(miss) < 1, miss**2 / 2, tf.abs(miss) - 0.5))


@pytest.mark.parametrize("compiled", [False, True])
def test_the_loss_is_the_one_that_was_descended(watcher, compiled):
    slope, level = tf.Variable(0.0), tf.Variable(0.0)

    def step(slope):  # one variable is passed, and the other captured
        with tf.GradientTape() as tape:
            loss = huber(slope * x + level - y)
        for variable, gradient in zip([slope, level], tape.gradient(loss, [slope, level]), strict=True):
            variable.assign_sub(0.3 * gradient)
        return loss

    step = tf.function(step) if compiled else step
    losses = [float(step(slope)) for _ in range(40)]
    (run,) = runs_of(watcher)
    assert (run.steps, run.lr, run.loss_name, run.exact) == (40, 0.3, "Huber", {})
    assert run.parameters == {"slope": slope.numpy(), "level": level.numpy()}
    assert_allclose(run.history["loss"][:-1], losses, rtol=1e-6)
    assert_allclose(list(series(events_of(run.path), "slope").values()), run.history["slope"], rtol=1e-6)
    assert {"weights", "gradients"} <= set(events_of(run.path).PluginTagToContent("histograms"))

    source, boxes = run.snapshot.source["text"].splitlines(), run.snapshot.diagram.boxes
    update = next(box for box in boxes if box.kind == "update")
    assert any("assign_sub" in source[line - 1] for line in update.lines)
    assert run.snapshot.numbers[3]["values"]["L"]["values"] == pytest.approx([losses[3]], rel=1e-5)


def test_a_quadratic_loss_is_exact_however_it_is_written(watcher):
    a, b, c = tf.Variable(0.0), tf.Variable(0.0), tf.Variable(0.0)
    for _ in range(10):
        with tf.GradientTape(persistent=True) as tape:
            loss = 0.5 * tf.reduce_sum((y - a * x**2 - b * x - c) ** 2)
        for variable in (a, b, c):
            variable.assign_sub(0.001 * tape.gradient(loss, variable))
    (run,) = runs_of(watcher)
    design = np.column_stack([x**2, x, np.ones(50)]).astype(float)
    assert_allclose(list(run.exact["parameters"].values()), least_squares(design[:, :2], y), rtol=1e-8)
    assert run.lr_limit == pytest.approx(2 / np.linalg.eigvalsh(design.T @ design)[-1], rel=1e-7)
    assert (run.loss_name, list(run.w)) == ("½ SSE", ["x²", "x"])


def test_shuffled_batches_and_test_rows(watcher):
    w, b, seen = tf.Variable([[0.0], [0.0]]), tf.Variable(0.0), []
    batches = tf.data.Dataset.from_tensor_slices((X[:40], y[:40, None])).shuffle(40).batch(16)
    for _ in range(12):
        for rows, answers in batches:
            with tf.GradientTape() as tape:
                loss = tf.reduce_mean(tf.square(rows @ w + b - answers))
            seen.append(float(loss))
            for variable, gradient in zip([w, b], tape.gradient(loss, [w, b]), strict=True):
                variable.assign_sub(0.05 * gradient)
        test_loss = tf.reduce_mean(tf.square(X[40:] @ w + b - y[40:, None]))
    (run,) = runs_of(watcher)
    assert (run.rows, run.test_rows, run.settings["batch_size"]) == (40, 10, 16)
    assert_allclose(exact_line(run), least_squares(X[:40].astype(float), y[:40]), rtol=1e-8)
    assert run.history["loss_test"][-1] == pytest.approx(float(test_loss), rel=1e-5)
    assert run.snapshot.numbers[4]["values"]["L"]["values"] == pytest.approx([seen[4]], rel=1e-5)


@pytest.mark.parametrize("computes_a_loss", [True, False])
def test_gradients_by_hand_with_no_tape(watcher, computes_a_loss):
    w, b = tf.Variable(0.0), tf.Variable(0.0)
    for _ in range(30):
        miss = w * x + b - y
        if computes_a_loss:
            tf.reduce_mean(miss**2)
        w.assign_sub(0.1 * tf.reduce_mean(miss * x))
        b.assign_sub(0.1 * tf.reduce_mean(miss))
    (run,) = runs_of(watcher)
    design = np.column_stack([x, np.ones(50)]).astype(float)
    assert (run.steps, run.loss_name, bool(run.notes)) == (30, "MSE", not computes_a_loss)
    assert run.history["w"][0] == 0
    # It follows half the gradient, so its own rate may be twice as high.
    assert run.lr_limit == pytest.approx(2 / np.linalg.eigvalsh(design.T @ design / 50)[-1], rel=1e-6)


@pytest.mark.parametrize("holder, optimizer", [(tf.Variable, "momentum"), (tf.constant, "unknown")])
def test_a_velocity_is_read_only_where_the_graph_holds_it(watcher, holder, optimizer):
    w, velocity = tf.Variable(2.0), holder(0.0)
    for _ in range(20):
        with tf.GradientTape() as tape:
            loss = w**4
        faster = 0.5 * velocity + tape.gradient(loss, w)
        velocity = velocity.assign(faster) if holder is tf.Variable else faster
        w.assign_sub(0.001 * velocity)
    (run,) = runs_of(watcher)
    assert (run.settings["optimizer"], run.lr) == (optimizer, 0.001)
    assert run.settings["momentum"] == (0.5 if optimizer == "momentum" else 0)


def test_labels_that_the_loss_and_a_hand_written_gradient_each_convert(watcher):
    w, labels = tf.Variable(0.0), (y > 1).astype("float32")
    for first in [0, 25] * 3:
        rows, answers = x[first : first + 25], labels[first : first + 25]
        tf.reduce_mean(tf.nn.sigmoid_cross_entropy_with_logits(answers, w * rows))
        w.assign_sub(0.1 * tf.reduce_mean((tf.sigmoid(w * rows) - answers) * rows))
    (run,) = runs_of(watcher)
    assert run.loss == pytest.approx(np.mean(np.logaddexp(0, w * x) - w * x * labels), rel=1e-5)
    assert (run.rows, run.loss_name) == (50, "cross-entropy")


def test_an_eager_keras_optimiser_with_a_schedule_and_test_rows(watcher):
    w, rates = tf.Variable(0.0), keras.optimizers.schedules.ExponentialDecay(0.1, 1, 0.9)
    optimizer, losses = keras.optimizers.Adam(rates), []
    for first in [0, 20] * 5:
        with tf.GradientTape() as tape:
            loss = tf.reduce_mean((w * x[first : first + 20] - y[first : first + 20]) ** 2)
        optimizer.apply([tape.gradient(loss, w)], [w])
        losses.append(float(loss))
        test_loss = tf.reduce_mean((w * x[40:] - y[40:]) ** 2)
    (run,) = runs_of(watcher)
    assert (run.rows, run.test_rows, run.settings["optimizer"]) == (40, 10, "adam")
    assert_allclose(run.history["lr"][:-1], 0.1 * 0.9 ** np.arange(10), rtol=1e-5)
    assert run.history["loss_test"][-1] == pytest.approx(float(test_loss), rel=1e-5)
    assert run.snapshot.numbers[7]["values"]["L"]["values"] == pytest.approx([losses[7]], rel=1e-5)


def test_starting_again_is_another_run_and_setting_values_is_none(watcher):
    w = tf.Variable(0.0)
    for rate in (0.1, 0.2):
        w.assign(0.0)
        for _ in range(6):
            with tf.GradientTape() as tape:
                loss = (w - 1) ** 2
            w.assign(w - rate * tape.gradient(loss, w))
    for value in range(10):
        w.assign(value)
    runs = runs_of(watcher)
    assert [(run.lr, run.steps) for run in runs] == [(0.1, 6), (0.2, 6)]
    assert_allclose([run.parameters["w"] for run in runs], [1 - 0.8**6, 1 - 0.6**6], rtol=1e-6)


def test_a_keras_classifier_with_validation(watcher):
    labels = (X[:, 0] > 0.5).astype(int) + (X[:, 1] > 0.5)
    hidden = keras.layers.Dense(5, "tanh")
    model = keras.Sequential([keras.Input((2,)), hidden, keras.layers.Dense(3, "softmax")])
    model.compile(keras.optimizers.Adam(0.1), "sparse_categorical_crossentropy", steps_per_execution=2)
    halving = keras.callbacks.LearningRateScheduler(lambda epoch, rate: rate / 2)
    history = model.fit(X, labels, 16, epochs=3, validation_split=0.2, callbacks=[halving], verbose=0).history
    (run,) = runs_of(watcher)
    guesses = model(X[:40]).numpy()
    assert (run.steps, run.rows, run.test_rows, run.loss_name) == (9, 40, 10, "cross-entropy")
    assert run.loss == pytest.approx(-np.log(guesses[np.arange(40), labels[:40]]).mean(), rel=1e-5)
    assert run.accuracy == np.mean(guesses.argmax(axis=1) == labels[:40])
    assert_allclose(run.history["loss_test"][[3, 6, 9]], history["val_loss"])
    assert_allclose(run.history["lr"][[0, 3, 6]], [0.05, 0.025, 0.0125])
    source = run.snapshot.source["text"].splitlines()
    layer = next(box for box in run.snapshot.diagram.boxes if "tanh" in box.label)
    assert any("hidden = " in source[line - 1] for line in layer.lines)


def test_a_watched_classifier_predicts_what_its_model_does(watcher):
    w, b, passed = tf.Variable(0.0), tf.Variable(0.0), (y > np.median(y)).astype("float32")
    for _ in range(20):
        with tf.GradientTape() as tape:
            loss = tf.reduce_mean((tf.sigmoid(w * x + b) - passed) ** 2)
        for variable, gradient in zip([w, b], tape.gradient(loss, [w, b]), strict=True):
            variable.assign_sub(gradient)
    (run,) = runs_of(watcher)
    assert_allclose(run.predict(x), tf.sigmoid(w * x + b), rtol=1e-5)
    assert "log-odds" in repr(run)


@pytest.mark.parametrize("classifies", [False, True])
def test_an_input_that_is_added_to_the_score_is_no_target(watcher, classifies):
    offset, w = X[:, 1].copy(), tf.Variable(0.0)
    target = (y > 1).astype("float32") if classifies else y + 1
    for _ in range(5):
        with tf.GradientTape() as tape:
            if classifies:
                loss = tf.reduce_mean(tf.nn.sigmoid_cross_entropy_with_logits(target, offset - w * x))
            else:
                loss = tf.reduce_mean((target - (offset + w * x)) ** 2)
        w.assign_sub(0.01 * tape.gradient(loss, w))
    (run,) = runs_of(watcher)
    assert (run.target, run.loss_name) == ("target", "cross-entropy" if classifies else "MSE")
    if not classifies:  # the residuals have the script's own sign
        buckets = series(events_of(run.path), "residuals")[0]
        assert_allclose([buckets[0, 0], buckets[-1, 1]], np.sort(target - offset)[[0, -1]], rtol=1e-5)


def test_a_session_with_random_batches_of_rows_that_repeat(watcher):
    xs, ys = np.append(x, x[:10]), np.append(y, y[:10])
    random = np.random.default_rng(0)
    with tf.Graph().as_default(), v1.Session() as session:
        A, B = v1.placeholder(tf.float32), v1.placeholder(tf.float32)
        w, b = v1.Variable(0.0, use_resource=False), v1.get_variable("bias", initializer=0.0)
        train = v1.train.MomentumOptimizer(0.01, 0.5).minimize(tf.reduce_mean((w * A + b - B) ** 2))
        session.run(v1.global_variables_initializer())
        for _ in range(30):
            chosen = random.choice(60, 20)
            session.run(train, {A: xs[chosen], B: ys[chosen]})
        last = session.run({"w": w, "bias": b})
    (run,) = runs_of(watcher)
    assert (run.parameters, run.rows, run.settings["momentum"]) == (last, 60, 0.5)
    assert_allclose(exact_line(run), least_squares(xs.astype(float), ys), rtol=1e-8)


def test_a_session_that_starts_again_at_each_step_is_told_so(watcher):
    with tf.Graph().as_default(), v1.Session() as session:
        w = v1.get_variable("w", initializer=0.0)
        train = v1.train.GradientDescentOptimizer(0.01).minimize(tf.reduce_mean((w * x - y) ** 2))
        for _ in range(60):
            session.run(w.initializer)
            session.run(train)
    _, run = runs_of(watcher)
    assert (run.steps, len(run.notes)) == (59, 1) and "once" in run.notes[0]
    assert not any("try" in each for each in run.findings), run.findings


def test_a_session_that_draws_from_an_iterator_loses_no_row(watcher):
    with tf.Graph().as_default(), v1.Session() as session:
        A, B = v1.data.make_one_shot_iterator(v1.data.Dataset.from_tensor_slices((x, x)).repeat(2)).get_next()
        w = v1.get_variable("w", initializer=0.0)
        train = v1.train.GradientDescentOptimizer(0.01).minimize((w * A - B) ** 2)
        session.run(w.initializer)
        drawn = [session.run([train, A])[1] for _ in range(100)]
    (run,) = runs_of(watcher)
    assert drawn == [*x, *x]
    assert (run.steps, run.rows, run.loss_name) == (100, 50, "MSE")  # y equals x, and is y all the same
    assert run.exact["parameters"] == pytest.approx({"w": 1})


def test_what_cannot_be_followed_is_said_and_nothing_is_claimed(logs):
    w, losses = tf.Variable(0.0), []
    with linreg_tb.watch(logdir=logs) as watcher:
        for _ in range(6):
            with tf.GradientTape() as tape:
                loss = tf.py_function(lambda w: (w - 1) ** 2, [w], tf.float32)
            losses.append(float(loss))
            w.assign_sub(0.1 * tape.gradient(loss, w))
    (run,) = watcher.runs
    assert (run.verdict, run.steps, run.exact, run.findings) == ("ended", 6, {}, [])
    assert run.notes and run.history["loss"][:-1].tolist() == losses


@pytest.mark.parametrize("error", [NameError, KeyboardInterrupt])
@pytest.mark.parametrize("style", ["tape", "keras"])
def test_an_error_after_the_training_does_not_interrupt_it(style, error, logs):
    with pytest.raises(error), linreg_tb.watch(logdir=logs) as watcher:
        if style == "keras":
            model = keras.Sequential([keras.layers.Dense(1)])
            model.compile(keras.optimizers.SGD(0.3), "mse")
            model.fit(X, y, batch_size=5, epochs=2, verbose=0)
        else:
            w = tf.Variable(0.0)
            for _ in range(20):
                with tf.GradientTape() as tape:
                    loss = (w - 3) ** 2
                w.assign_sub(0.3 * tape.gradient(loss, w))
        raise error  # as the script's last plot might
    (run,) = watcher.runs
    assert run.steps == 20 and run.verdict not in ("interrupted", "ended")


def test_ctrl_c_in_a_second_fit_interrupts_the_run(logs):
    def stop(*_):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt), linreg_tb.watch(logdir=logs) as watcher:
        model = keras.Sequential([keras.layers.Dense(1)])
        model.compile("sgd", "mse")
        model.fit(X, y, batch_size=5, verbose=0)
        model.fit(X, y, verbose=0, callbacks=[keras.callbacks.LambdaCallback(on_epoch_begin=stop)])
    assert [(run.verdict, run.steps) for run in watcher.runs] == [("interrupted", 10)]


def test_an_exception_keeps_the_steps_and_the_hooks_come_off(logs):
    hooked = [tf.GradientTape.gradient, keras.Model.fit, v1.Session.run, keras.layers.Layer.__call__]
    w = tf.Variable(0.0)
    with pytest.raises(ZeroDivisionError) as raised, linreg_tb.watch(logdir=logs) as watcher:
        for countdown in (3, 2, 1, 0):
            with tf.GradientTape() as tape:
                loss = (w - 1 / countdown) ** 2
            w.assign_sub(0.1 * tape.gradient(loss, w))
    assert [(run.verdict, run.steps) for run in watcher.runs] == [("interrupted", 3)]
    assert "1 / countdown" in str(raised.traceback[-1].statement)
    assert hooked == [tf.GradientTape.gradient, keras.Model.fit, v1.Session.run, keras.layers.Layer.__call__]


def test_a_large_model_keeps_few_steps(watcher, monkeypatch):
    monkeypatch.setattr("linreg_tb.runs.keeping.KEPT_NUMBERS", 20 * 3_000)
    w = tf.Variable(tf.zeros(3_000))

    @tf.function
    def step():
        with tf.GradientTape() as tape:
            loss = tf.reduce_sum(tf.abs(w - 100))
        w.assign_sub(0.01 * tape.gradient(loss, w))

    for _ in range(1_500):
        step()
    (run,) = runs_of(watcher)
    steps = run.history["step"]
    assert (steps[0], steps[-1], run.parameters) == (0, 1_500, {"w": None})
    assert len(steps) <= 20
    assert_allclose(run.history["loss"], 3_000 * (100 - 0.01 * steps), rtol=1e-4)


@pytest.mark.parametrize(("size", "start"), [(1, 0.0), (10, 0.0), (10, 3.0), (16, 0.0)])
def test_a_penalty_counts_once_a_batch_where_the_loss_is_a_sum(watcher, size, start):
    w = tf.Variable(start)
    for first in list(range(0, 50, size)) * 2:
        with tf.GradientTape() as tape:
            loss = tf.reduce_sum((w * x[first : first + size] - y[first : first + size]) ** 2) + 2 * w**2
        w.assign_sub(0.001 * tape.gradient(loss, w))
    (run,) = runs_of(watcher)
    assert run.exact["parameters"]["w"] == pytest.approx(
        np.mean(x * y) / (np.mean(x * x) + 2 / size), rel=1e-5
    )


def test_callback_follows_any_model_and_keeps_a_lines_names(logs):
    penalty = keras.regularizers.L2(0.5)  # which is nearly 0 at the start, and must be seen all the same
    line = keras.Sequential([keras.layers.Dense(1, kernel_initializer="zeros", kernel_regularizer=penalty)])
    line.compile(keras.optimizers.SGD(0.05), "mse")
    callback = linreg_tb.Callback(x, y, logdir=logs)
    line.fit(x[:, None], y, epochs=4, batch_size=25, callbacks=[callback], verbose=0)
    run, (w, b) = callback.result, (each.item() for each in line.get_weights())
    assert (run.variant, run.steps, run.lr, run.settings["batch_size"]) == ("own-loop", 8, 0.05, 25)
    assert (run.history["w/x"][-1], run.history["b"][-1]) == pytest.approx((w, b))
    assert run.predict(10) == pytest.approx(10 * w + b)
    assert run.exact["w"]["x"] == pytest.approx(np.cov(x, y, bias=True)[0, 1] / (x.var() + 0.5), rel=1e-5)

    def fail(epoch, logs):
        raise KeyboardInterrupt

    line.compile("adam", "mae")
    with pytest.raises(KeyboardInterrupt):
        callbacks = [callback, keras.callbacks.LambdaCallback(on_epoch_end=fail)]
        line.fit(x[:, None], y, epochs=3, callbacks=callbacks, verbose=0)
    assert (callback.result.verdict, callback.result.steps) == ("interrupted", 2)
