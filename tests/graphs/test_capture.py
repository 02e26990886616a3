import numpy as np
import pytest

from linreg_tb.core.backend import tf
from linreg_tb.core.errors import InputError
from linreg_tb.graphs import capture as capturing
from linreg_tb.graphs.capture import capture
from linreg_tb.graphs.simplify import simplify


class Line(tf.Module):
    def __init__(self):
        self.slope = tf.Variable(2.0)

    def __call__(self, x):
        return self.slope * x


def labels(*arguments, **options):
    return [box.label for box in simplify(capture(*arguments, **options)).diagram.boxes]


@pytest.mark.parametrize("example", [[1.0, 2.0], np.ones(2, np.float32), tf.ones(2), tf.TensorSpec((None,))])
def test_a_module_with_any_kind_of_example(example):
    assert labels(Line(), example) == ["x", "slope", "ŷ = slope·x"]


def test_a_function_that_was_already_called_needs_no_example():
    double = tf.function(lambda x: 2 * x)
    double(tf.ones(3))
    assert labels(double) == labels(double.get_concrete_function(tf.ones(3))) == ["x", "h₁ = 2·x"]


def test_a_function_from_a_saved_model(tmp_path):
    line = Line()
    line.predict = tf.function(line.__call__, input_signature=[tf.TensorSpec((None,))])
    tf.saved_model.save(line, str(tmp_path))
    loaded = tf.saved_model.load(str(tmp_path))
    assert labels(loaded.predict, [1.0], names=[(loaded.slope, "m")])[-1] == "ŷ = m·x"


def test_no_variable_changes():
    model = tf.keras.Sequential([tf.keras.Input((1,)), tf.keras.layers.Dense(1)])
    model.compile("adam", "mse")
    before = [each.numpy() for each in model.weights]
    capture(model, [[1.0], [2.0]], [[3.0], [5.0]])
    assert all(np.array_equal(old, new.numpy()) for old, new in zip(before, model.weights, strict=True))
    assert model.optimizer.iterations.numpy() == 0


def test_a_v1_graph_shows_only_what_is_run():
    with tf.Graph().as_default() as graph:
        x = tf.compat.v1.placeholder(tf.float32, (3,), name="x")
        wanted, _ = tf.exp(x), tf.sin(x)
    assert labels(graph, outputs=[wanted]) == ["x", "h₁ = exp(x)"]
    with pytest.raises(InputError, match="parts of the graph"):
        capture(graph, outputs=["nowhere"])


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((42,), "has no graph"),
        ((tf.Module(),), "has no graph"),
        ((Line(),), "could not trace"),
        ((Line(), [[1.0], [1.0, 2.0]]), "could not trace"),
        ((lambda x: x @ x, np.ones((2, 3))), "Dimensions must be equal"),
        ((tf.Graph(), [1.0]), "takes no example"),
        ((tf.Graph(),), "empty"),
        ((lambda: None,), "empty"),
    ],
)
def test_bad_input_is_refused(arguments, message):
    with pytest.raises(InputError, match=message):
        labels(*arguments)


def test_the_limit_counts_the_ops_inside_calls(monkeypatch):
    monkeypatch.setattr(capturing, "MAX_GRAPH_NODES", 12)
    inner = tf.function(lambda x: tf.sin(tf.cos(tf.exp(x))))
    with pytest.raises(InputError, match="more than 12 nodes"):
        labels(lambda x: inner(inner(inner(x))), [1.0])
