"""The graph in a run, and `linreg-tb graph`."""

import base64

import numpy as np
import pytest
from click.testing import CliRunner

import linreg_tb
from linreg_tb.cli.graph import command
from linreg_tb.core.backend import tf


@pytest.mark.parametrize(("rows", "loss", "l2"), [(142, "mse", 0), (5_000, "mse", 0), (5_000, "sse", 3.0)])
def test_the_wires_carry_the_users_own_rows(rows, loss, l2, tmp_path):
    random = np.random.default_rng(0)
    x = random.normal(size=rows)
    y = 2 * x + 1 + random.normal(size=rows)
    options = dict(loss=loss, l2=l2, lr=1e-5, epochs=3, scale="none", optimizer="sgd")
    run = linreg_tb.fit(x, y, logdir=tmp_path, **options)
    numbers, (w, b) = run.snapshot.numbers[2], run.snapshot.trace.parameters[2]
    values, gradients = numbers["values"], numbers["gradients"]
    r, share = w * x + b - y, 1 if loss == "sse" else 1 / rows

    def first(tensor):
        return np.frombuffer(base64.b64decode(tensor["part"]["float32"]), "<f4")[:10]

    assert (values["X"]["shape"], values["r"]["shape"]) == ([rows, 1], [rows])
    assert first(values["X"]) == pytest.approx(x[:10])
    assert first(gradients["r"]) == pytest.approx(2 * share * r[:10])
    assert values["L"]["values"] == pytest.approx([share * r @ r + l2 * w**2])
    assert gradients["w"]["values"] == pytest.approx([2 * share * r @ x + 2 * l2 * w])
    assert "stand-in" not in run.snapshot.graph_note


def test_the_wires_of_a_watched_network_explain_each_of_its_updates(tmp_path):
    """That needs the step's own dropout mask and batch statistics, also in an epoch's short last batch."""
    keras, layers = tf.keras, tf.keras.layers
    x = np.random.default_rng(0).normal(size=(50, 1))
    stack = [layers.Dense(3, "tanh"), layers.BatchNormalization(), layers.Dropout(0.5), layers.Dense(1)]
    model = keras.Sequential([keras.Input((1,)), *stack])
    model.compile(keras.optimizers.SGD(0.1), "mse")
    weights = []
    note = keras.callbacks.LambdaCallback(
        on_train_batch_end=lambda batch, logs: weights.append(stack[0].get_weights())
    )
    with linreg_tb.watch(logdir=tmp_path) as watcher:
        model.fit(x, 2 * x, epochs=2, verbose=0, callbacks=[note])
    for step, rows in enumerate([32, 18, 32, 18]):
        numbers = watcher.runs[0].snapshot.numbers[step]
        value, gradient = (np.array(numbers[each]["W₁"]["values"]) for each in ("values", "gradients"))
        assert numbers["values"]["h₃"]["shape"] == [rows, 3]
        assert value - 0.1 * gradient == pytest.approx(weights[step][0].ravel(), abs=1e-5)


def test_a_keras_file(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    keras = tf.keras
    keras.Sequential([keras.Input((3,)), keras.layers.Dense(4, "relu"), keras.layers.Dense(1)]).save(
        "net.keras"
    )
    keras.Sequential([keras.Input((3,)), keras.layers.Lambda(lambda x: x)]).save("code.keras")
    (tmp_path / "text.keras").write_text("not a model")

    def graph(*arguments):
        return CliRunner().invoke(command, [*arguments, "-o", "net.svg"])

    assert graph("net.keras").exit_code == 0
    assert "h₁ = relu(XW₁ + b₁)" in (tmp_path / "net.svg").read_text("utf-8")
    assert "no steps" in str(graph("net.keras", "--step", "1").exception)
    assert "no file" in str(graph("absent.keras").exception)
    assert "not a Keras model" in str(graph("text.keras").exception)
    assert "write_graph" in str(graph("code.keras").exception)
