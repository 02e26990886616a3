"""The numbers on the wires, against gradients derived by hand."""

import base64
import json

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays

from linreg_tb.core.backend import tf
from linreg_tb.core.errors import InputError
from linreg_tb.graphs.capture import capture
from linreg_tb.graphs.evaluate import Evaluator
from linreg_tb.graphs.samples import stored
from linreg_tb.graphs.simplify import simplify


def close(stored, expected):
    return np.allclose(stored["values"], np.ravel(expected), rtol=1e-6)  # the Keras model is float32


def residuals(feeds):
    return feeds["X"] @ feeds["w"] + feeds["b"] - feeds["y"]


def test_a_step_of_plain_descent(regression, feeds):
    legible = regression()
    numbers = Evaluator(legible)(feeds, None)
    values, gradients, after = numbers["values"], numbers["gradients"], numbers["after"]
    r = residuals(feeds)
    sign = -1 if any(box.label == "r = y − ŷ" for box in legible.diagram.boxes) else 1
    slope = 2 * r / len(r)
    assert close(values["ŷ"], r + feeds["y"])
    assert close(values["r"], sign * r)
    assert close(values["L"], np.mean(r**2))
    assert close(gradients["r"], sign * slope)
    assert close(gradients["ŷ"], slope)
    assert close(gradients["w"], feeds["X"].T @ slope)
    assert close(gradients["b"], slope.sum())
    assert close(after["w"], feeds["w"] - feeds["lr"] * feeds["X"].T @ slope)
    assert close(after["b"], feeds["b"] - feeds["lr"] * slope.sum())


def test_a_stateful_optimiser_shows_only_what_it_was_told(regression, feeds):
    legible = regression(reduce=tf.reduce_sum, l2=0.001, stateful=True)
    evaluate = Evaluator(legible)
    last = evaluate(feeds, None)
    assert last["after"] == last["rates"] == {}
    scales = np.array([4.0, 9.0]) if any("Aw" in box.label for box in legible.diagram.boxes) else 1
    assert close(last["gradients"]["w"], 2 * feeds["X"].T @ residuals(feeds) + 0.002 * scales * feeds["w"])
    assert close(evaluate(feeds, {"w": [7.0, 8.0], "b": 9.0})["after"]["w"], [7, 8])


def test_float64_is_kept(plain, feeds):
    assert Evaluator(plain)(feeds | {"b": 1 + 2**-50})["values"]["b"]["values"] == [1 + 2**-50]


def test_a_large_tensor_is_summarised(plain, feeds):
    numbers = Evaluator(plain)(feeds | {"X": np.ones((9, 2)), "y": np.arange(9.0), "unknown": 1})
    summary = {"shape": [9], "min": 0, "max": 8, "mean": 4, "norm": pytest.approx(204**0.5)}
    part = numbers["values"]["y"].pop("part")
    assert numbers["values"]["y"] == summary
    assert np.frombuffer(base64.b64decode(part["float32"]), "<f4").tolist() == list(range(9))


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("rows", [3, 9])
def test_a_diverged_step_is_still_json(plain, feeds, rows):
    huge = {"X": np.ones((rows, 2)), "y": np.ones(rows), "w": [1e300, 1e300], "b": 0.0}
    numbers = Evaluator(plain)(feeds | huge, {"w": [np.nan, -np.inf]})
    assert json.loads(json.dumps(numbers, allow_nan=False)) == numbers
    assert numbers["values"]["L"]["values"] == ["inf"]
    assert numbers["after"]["w"]["values"] == ["nan", "-inf"]


def test_what_needs_an_input_that_was_not_fed_is_left_out(plain, feeds):
    del feeds["y"]
    numbers = Evaluator(plain)(feeds)
    assert numbers["values"].keys() == {"X", "w", "b", "ŷ"}
    assert numbers["gradients"] == numbers["after"] == {}


@pytest.mark.parametrize("wrong", [{"w": np.ones(3)}, {"y": np.ones(2)}])
def test_values_that_do_not_fit_are_refused(plain, feeds, wrong):
    with pytest.raises(InputError):
        Evaluator(plain)(feeds | wrong)


def test_a_short_batch_gets_no_number_that_has_the_traced_rows_built_in():
    w = tf.Variable(2.0, name="w")

    def step(x, y):
        with tf.GradientTape() as tape:
            loss = tf.reduce_sum((w * x - y) ** 2) / len(x)
        w.assign_sub(0.1 * tape.gradient(loss, w))

    evaluate = Evaluator(simplify(capture(step, tf.ones(4), tf.ones(4))))
    assert evaluate({"x": np.ones(4), "y": np.zeros(4), "w": 2})["values"]["L"]["values"] == [4]
    short = evaluate({"x": np.ones(2), "y": np.zeros(2), "w": 2})["values"]
    assert short["r"]["values"] == [2, 2]
    assert "L" not in short


def test_a_short_batch_of_a_network_with_dropout_and_batch_normalisation_has_all_its_numbers():
    keras, layers = tf.keras, tf.keras.layers
    stack = [layers.Dense(8), layers.BatchNormalization(), layers.Dropout(0.5), layers.Dense(1)]
    model = keras.Sequential([keras.Input((3,)), *stack])
    model.compile("sgd", "mse")
    legible = simplify(capture(model, tf.TensorSpec((8, 3)), tf.TensorSpec((8, 1))))
    X, y = np.random.default_rng(0).normal(size=(5, 3)), np.ones((5, 1))
    found = Evaluator(legible).arrays({"X": X, "y": y, **{each.path: each for each in model.variables}})
    normalised = stack[1](stack[0](X), training=True).numpy()
    dropped, r = found["values", "h₃"], found["values", "r"]
    assert dropped == pytest.approx(np.where(dropped == 0, 0, 2 * normalised), abs=1e-5)
    assert 0 < np.count_nonzero(dropped) < dropped.size
    assert found["values", "L"] == pytest.approx(np.mean(r**2))
    assert found["gradients", "W₄"] == pytest.approx(-2 / 5 * dropped.T @ r, abs=1e-5)


def test_a_short_batch_of_a_classifier_has_its_loss():
    model = tf.keras.Sequential([tf.keras.Input((3,)), tf.keras.layers.Dense(1, "sigmoid")])
    model.compile("sgd", "binary_crossentropy")
    legible = simplify(capture(model, tf.TensorSpec((8, 3)), tf.TensorSpec((8, 1))))
    X, y = np.random.default_rng(0).normal(size=(5, 3)), np.ones((5, 1))
    found = Evaluator(legible).arrays({"X": X, "y": y, **{each.path: each for each in model.variables}})
    assert found["values", "L"] == pytest.approx(-np.log(model(X)).mean(), rel=1e-5)


def test_a_draw_that_cannot_be_repeated_is_owned_up_to():
    legible = simplify(capture(lambda x: tf.nn.dropout(x, 0.5), tf.ones(6)))
    numbers = Evaluator(legible)({"x": np.ones(6)})
    assert legible.diagram.boxes[-1].label == "h₁ = dropout(x, 0.5)"
    assert set(numbers["values"]["h₁"]["values"]) <= {0, 2}
    assert numbers["redrawn"] == {"h₁": True}


def test_a_large_network_keeps_few_numbers():
    layers = [tf.keras.layers.Dense(size, "relu") for size in (512, 256, 10)]
    model = tf.keras.Sequential([tf.keras.Input((784,)), *layers])
    model.compile("sgd", "mse")
    X, y = np.random.default_rng(0).normal(size=(32, 784)), np.zeros((32, 10))
    legible = simplify(capture(model, tf.TensorSpec((None, 784)), tf.TensorSpec((None, 10))))
    numbers = Evaluator(legible)({"X": X, "y": y} | {each.path: each.numpy() for each in model.weights})
    assert len(json.dumps(numbers)) < 20_000
    part, kernel = numbers["values"]["W₁"]["part"], model.weights[0].numpy()
    kept = np.frombuffer(base64.b64decode(part["float32"]), "<f4").reshape(-1, part["columns"])
    assert np.array_equal(kept, kernel[:: part["strides"][0], :: part["strides"][1]])


@settings(max_examples=60, derandomize=True, deadline=None)
@given(arrays(np.float64, array_shapes(min_dims=1, max_dims=4, max_side=5), elements=st.floats(width=32)))
def test_tensors_that_are_stored_together_keep_their_own_numbers(tensors):
    with np.errstate(all="ignore"):
        for tensor, kept in zip(tensors, stored(tensors, side=16), strict=True):
            json.dumps(kept, allow_nan=False)
            assert kept["shape"] == list(tensor.shape)
            if tensor.size <= 6:
                np.testing.assert_array_equal(np.array(kept["values"], float), tensor.ravel())
                continue
            found = [float(kept[key]) for key in ("min", "max", "norm")]
            np.testing.assert_allclose(found, [tensor.min(), tensor.max(), np.linalg.norm(tensor.ravel())])
            part = np.frombuffer(base64.b64decode(kept["part"]["float32"]), "<f4")
            np.testing.assert_array_equal(part, (tensor[0] if tensor.ndim > 2 else tensor).ravel())
