"""Watched scripts: a sample of the generated ones, and cases that the generator does not write."""

from dataclasses import replace

import keras
import numpy as np
import pytest
import tensorflow as tf
from programs.judging import marked
from programs.plans import STYLES, Plan, mistakes, quirks

import linreg_tb
from linreg_tb.core.trace import Trace
from linreg_tb.diagnosis.symptoms import verdict_by_loss

LINE = Plan(0, "session", "line", 60, 32, 100, "slices", "written", 0.1, (), "tanh", "mse")
CLASSES = replace(LINE, task="logistic", rate=0.6, loss="probabilities")
WAVE = replace(LINE, task="wave", batch=60, steps=200, optimizer="adam", rate=0.04, hidden=(16,))
PLANS = [
    LINE,
    CLASSES,
    replace(CLASSES, loss="logits"),
    WAVE,
    replace(LINE, style="by_hand", steps=40),
    replace(WAVE, style="keras_tape"),
]
# Each mistake once, in the first plan that it fits.
MISTAKES = {name: each for plan in reversed(PLANS) for name, each in mistakes(plan).items()}


@pytest.mark.parametrize("name", MISTAKES)
def test_a_mistake_is_named_with_its_line(name, tmp_path):
    script = marked(MISTAKES[name], tmp_path)
    assert (script.named, len(script.faults)) == (True, 1), script.run.findings
    assert script.located or script.run.steps == 0  # a crash points at the line that raised
    if name in ("rate-too-high", "rate-too-low"):
        cured = marked(replace(script.plan, rate=script.faults[0]["options"]["lr"]), tmp_path)
        assert (cured.error < 0.05, cured.faults) == (True, [])


@pytest.mark.parametrize("name", ["wrong-sign loss", "unscaled-features"])
def test_the_sign_of_a_loss_that_negates_its_labels(name, tmp_path):
    plan = replace(WAVE, task="rings", loss="probabilities", activation="relu")
    assert marked(replace(mistakes(plan)[name], amount=2000), tmp_path).named


def test_a_classifier_that_is_mostly_right_while_its_loss_leaps(tmp_path):
    plan = replace(CLASSES, task="softmax", loss="sparse", rows=500, batch=20, optimizer="adam", rate=150.0)
    run = marked(plan, tmp_path).run
    assert (run.verdict, run.diagnosis[0]["kind"]) == ("erratic", "rate-too-high")


QUIRKS = ["short", "clipped", "noisy", "no-signal", "uncentred", "summed", "through-zero"]


@pytest.mark.parametrize(("style", "quirk"), list(zip(STYLES, QUIRKS, strict=True)))
def test_a_correct_script_is_not_accused(style, quirk, tmp_path):
    plan = replace(LINE, style=style, steps=40)
    assert (
        marked(quirks(replace(plan, optimizer="sgd") if plan.keras else plan)[quirk], tmp_path).faults == []
    )


def fitted(logs, X, y, optimizer, loss="mse", activation=None, **options):
    keras.utils.set_random_seed(0)
    with linreg_tb.watch(logdir=logs) as watcher:
        model = keras.Sequential([keras.Input(X.shape[1:]), keras.layers.Dense(1, activation)])
        model.compile(optimizer, loss)
        model.fit(X, y, epochs=8, batch_size=8, verbose=0, **options)
    return watcher.runs[0].diagnosis


YEARS = np.random.default_rng(0).uniform(1990, 2020, (60, 1))
SALES = 2 * (YEARS[:, 0] - 1985) + np.random.default_rng(1).normal(size=60)


def test_years_are_unscaled_and_no_broadcast(logs):
    (finding,) = fitted(logs, YEARS, SALES, keras.optimizers.Adam(0.01))
    assert (finding["kind"], finding["level"]) == ("unscaled-features", "fault")


def test_weights_of_the_rows_are_no_summed_loss(logs):
    weights = np.linspace(10, 90, 60)
    (finding,) = fitted(logs, (YEARS - 2005) / 9, SALES, keras.optimizers.SGD(0.05), sample_weight=weights)
    assert (finding["kind"], "sum" in finding["text"]) == ("rate-too-high", False)


def test_a_plane_for_exclusive_or(logs):
    X, y = np.array([[0.0, 0], [0, 1], [1, 0], [1, 1]]), np.array([0.0, 1, 1, 0])
    found = fitted(logs, X, y, keras.optimizers.SGD(2.0), "binary_crossentropy", "sigmoid")
    assert [(each["kind"], each["level"]) for each in found] == [("no-nonlinearity", "fault")]


def test_a_quantile_is_meant_to_miss(logs):
    x, line = ((YEARS[:, 0] - 2005) / 9).astype("float32"), tf.Variable([0.0, 0.0])
    y = x + np.random.default_rng(2).normal(size=60).astype("float32")

    @tf.function
    def step():
        with tf.GradientTape() as tape:
            miss = y - (line[0] * x + line[1])
            loss = tf.reduce_mean(tf.maximum(0.97 * miss, -0.03 * miss))
        line.assign_sub(0.5 * tape.gradient(loss, line))

    with linreg_tb.watch(logdir=logs) as watcher:
        for _ in range(300):
            step()
    assert watcher.runs[0].findings == []


@pytest.mark.parametrize(("swapped", "kinds"), [(True, ["wrong-gradient"]), (False, ["too-few-steps"])])
def test_gradients_that_are_swapped_in_a_narrow_valley(swapped, kinds, logs):
    x, w, b = np.linspace(0, 3, 40, dtype="float32"), tf.Variable(0.0), tf.Variable(0.0)
    with linreg_tb.watch(logdir=logs) as watcher:
        for _ in range(150 if swapped else 10):
            with tf.GradientTape() as tape:
                loss = tf.reduce_mean((w * x + b - (2 * x + 5)) ** 2)
            dw, db = tape.gradient(loss, [b, w] if swapped else [w, b])
            w.assign_sub(0.05 * dw)
            b.assign_sub(0.05 * db)
    assert [each["kind"] for each in watcher.runs[0].diagnosis] == kinds


@pytest.mark.parametrize(
    ("shift", "rate", "kind"), [(0, 3, "rate-too-high"), (2000, 0.1, "unscaled-features")]
)
def test_an_update_in_numpy_is_tried_too(shift, rate, kind, logs):
    x, line = np.linspace(-1, 1, 40, dtype="float32"), tf.Variable([0.0, 0.0])
    x, y = x + shift, 2 * x + 1
    with linreg_tb.watch(logdir=logs) as watcher, np.errstate(all="ignore"):
        for _ in range(60):
            with tf.GradientTape() as tape:
                loss = tf.reduce_mean((line[0] * x + line[1] - y) ** 2)
            line.assign(line.numpy() - rate * tape.gradient(loss, line).numpy())
    (finding,) = watcher.runs[0].diagnosis
    assert (finding["kind"], "(R² 1)" in finding["proof"]) == (kind, True)


def test_a_script_that_stops_when_it_arrives_has_settled():
    loss = 1 + 0.01 ** np.arange(6.0)
    assert verdict_by_loss(Trace(np.arange(6), np.zeros((6, 1)), loss)) == "settled"
    assert verdict_by_loss(Trace(np.arange(3), np.zeros((3, 1)), loss[:3])) == "stopped_early"


@pytest.mark.parametrize(
    ("entropy", "faults"),
    [
        (lambda y, p: -y * tf.math.log(p) - (1 - y) * tf.math.log(1 - p), []),
        (lambda y, p: -(1 - y) * tf.math.log(1 - p) - y * tf.math.log(p), []),
        (lambda y, p: y * tf.math.log(p) + (1 - y) * tf.math.log(1 - p), ["wrong-sign"]),
    ],
)
def test_labels_that_numpy_turns_before_the_loss_sees_them(entropy, faults, logs):
    x, line = np.linspace(-1, 1, 40, dtype="float32"), tf.Variable([0.0, 0.0])
    with linreg_tb.watch(logdir=logs) as watcher:
        for _ in range(12):
            with tf.GradientTape() as tape:
                p = tf.sigmoid(line[0] * x + line[1])
                loss = tf.reduce_mean(entropy((x > 0.2).astype("float32"), p))
            line.assign_sub(0.5 * tape.gradient(loss, line))
    (run,) = watcher.runs
    assert [each["kind"] for each in run.diagnosis if each["level"] == "fault"] == faults
    assert run.accuracy == np.mean((line[0] * x + line[1] > 0).numpy() == (x > 0.2))
    assert run.loss_name == ("" if faults else "cross-entropy")


def test_the_first_nan_has_its_op_and_step(logs):
    x, w, losses = tf.constant([1.0, 2.0, 3.0]), tf.Variable(1.0), []
    with linreg_tb.watch(logdir=logs) as watcher:
        for _ in range(20):
            with tf.GradientTape() as tape:
                loss = tf.reduce_mean(tf.sqrt(w * x))
            w.assign_sub(0.2 * tape.gradient(loss, w))
            losses.append(float(loss))
    run = watcher.runs[0]
    (finding,) = run.diagnosis
    assert finding["kind"] == "bad-operation"
    assert f"Sqrt on line {finding['line']}, in step {np.isnan(losses).argmax() + 1}:" in finding["text"]
    assert "tf.sqrt(w * x)" in run.snapshot.source["text"].splitlines()[finding["line"] - 1]
    assert finding["line"] in run.snapshot.diagram.boxes[finding["box"]].lines


def test_a_crash_gets_both_shapes_and_their_lines(logs):
    with pytest.raises(tf.errors.InvalidArgumentError), linreg_tb.watch(logdir=logs) as watcher:
        X = tf.ones((20, 3))
        W = tf.Variable(tf.zeros((1, 3)))
        tf.matmul(X, W)
    (finding,) = watcher.runs[0].diagnosis
    assert f"(20, 3), as X has (line {finding['line'] - 2})" in finding["text"]
    assert f"(1, 3), as W has (line {finding['line'] - 1})" in finding["text"]


def test_a_crash_on_inputs_that_are_no_column(logs):
    with pytest.raises(ValueError, match="ndim"), linreg_tb.watch(logdir=logs) as watcher:
        model = keras.Sequential([keras.layers.Dense(1)])
        model.compile("sgd", "mse")
        model.fit(SALES, SALES, verbose=0)
    assert "2 axes, and gets a batch of shape" in watcher.runs[0].findings[0]
