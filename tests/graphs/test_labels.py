"""Labels come from the ops."""

import numpy as np
import pytest

from linreg_tb.core.backend import tf
from linreg_tb.graphs.capture import capture
from linreg_tb.graphs.display import fitted
from linreg_tb.graphs.simplify import simplify

keras = tf.keras


def spec(*shape):
    return tf.TensorSpec(shape)


def labels(legible):
    return [box.label for box in legible.diagram.boxes]


def labels_of(thing, *inputs):
    return labels(simplify(capture(thing, *inputs)))


def test_regression_reads_like_the_blackboard(regression):
    found = {label.replace("y − ŷ", "ŷ − y") for label in labels(regression())} - {"bookkeeping"}
    assert found == {
        "X",
        "y",
        "w",
        "b",
        "ŷ = Xw + b",
        "r = ŷ − y",
        "L = mean(r²)",
        "∇L",
        "w, b ← w, b − lr·∇L",
    }


def test_the_fullest_graph_has_at_most_twelve_boxes(regression):
    legible = regression(reduce=tf.reduce_sum, l2=0.001, stateful=True)
    assert {"L = sum(r²) + P", "update w, b"} <= set(labels(legible))
    assert any(label.startswith("P = 0.001·sum(") for label in labels(legible))
    top = {node.name.partition("/")[0] for node in tf.compat.v1.GraphDef.FromString(legible.display).node}
    assert {"w", "b"} <= top
    assert len(top) == len(legible.diagram.boxes) <= 12


def test_wires_into_a_loss_that_is_not_returned_are_not_faint(regression):
    diagram = regression(reduce=tf.reduce_sum, l2=0.001, stateful=True).diagram
    solid = [wire for wire in diagram.wires if not wire.faint]
    assert {diagram.boxes[w.source].symbol for w in solid if diagram.boxes[w.target].kind == "loss"} == {
        "r",
        "P",
    }


def test_logistic_regression_with_names_from_python():
    w, b = tf.Variable(tf.ones((3, 1))), tf.Variable(0.0)

    def step(X, y):
        with tf.GradientTape() as tape:
            p = tf.sigmoid(X @ w + b)
            loss = -tf.reduce_mean(y * tf.math.log(p) + (1 - y) * tf.math.log(1 - p))
        for variable, gradient in zip([w, b], tape.gradient(loss, [w, b]), strict=True):
            variable.assign_sub(0.1 * gradient)

    found = labels_of(step, spec(8, 3), spec(8, 1))
    assert found[4:6] == ["ŷ = σ(Xw + b)", "L = −mean(y·log(ŷ) + (1 − y)·log(1 − ŷ))"]


def test_a_dense_network_has_one_step_a_layer():
    layers = [keras.layers.Dense(512, "relu"), keras.layers.Dense(256, "relu"), keras.layers.Dense(10)]
    model = keras.Sequential([keras.Input((784,)), *layers])
    hidden = ["h₁ = relu(XW₁ + b₁)", "h₂ = relu(h₁W₂ + b₂)"]
    assert [each for each in labels_of(model) if "=" in each] == [*hidden, "ŷ = h₂W₃ + b₃"]

    model.compile("adam", keras.losses.SparseCategoricalCrossentropy(from_logits=True), metrics=["accuracy"])
    found = labels_of(model, spec(32, 784), spec(32))
    assert [each for each in found if "=" in each] == [*hidden, "z = h₂W₃ + b₃", "L = loss(z, y)"]


def test_a_layer_of_many_small_ops_is_one_step():
    layers = keras.layers
    stack = [
        layers.Conv2D(2, 3, activation="relu"),
        layers.MaxPool2D(),
        layers.BatchNormalization(name="norm"),
    ]
    model = keras.Sequential([keras.Input((8, 8, 1)), *stack, layers.Flatten(), layers.Dense(3, "softmax")])
    first, second, third, last = (each for each in labels_of(model) if "=" in each)
    assert (first, second) == ("h₁ = relu(conv(X, W₁) + b₁)", "h₂ = MaxPool(h₁)")
    assert third.startswith("h₃ = norm")
    assert last == "ŷ = softmax(h₃W₂ + b₂)"


@pytest.mark.parametrize(
    ("function", "text"),
    [
        (lambda a, b: tf.math.erf(a) + b, "Erf(a) + b"),
        (lambda a, b: a - (b - 1), "a − (b − 1)"),
        (lambda a, b: (a + 1) * b, "(a + 1)·b"),
        (lambda a, b: a / (b * 2), "a/(2·b)"),
        (lambda a, b: (-a) ** 2 + b, "(−a)² + b"),
        (lambda a, b: a + -b, "a − b"),
        (lambda a, b: tf.matmul(a, b, transpose_a=True), "aᵀb"),
        (lambda a, b: tf.reduce_sum(a * b, axis=1), "sum(a·b)"),
        (lambda a, b: tf.reduce_sum(a + b) / 9, "mean(a + b)"),
        (lambda a, b: tf.reduce_sum(tf.reduce_sum(a + b, 1)) / 3, "sum(a + b)/3"),
        (lambda a, b: tf.reduce_sum(a + b) / 3, "sum(a + b)/3"),
    ],
)
def test_formulas(function, text):
    found = labels_of(tf.function(function, autograph=False), spec(3, 3), spec(3, 3))
    assert found[-1].endswith(f" = {text}")


@pytest.mark.parametrize(("columns", "text"), [(1, "L = mean(a²)"), (3, "L = sum(a²)/n")])
def test_dividing_by_the_rows_is_a_mean_only_of_one_column(columns, text):
    def loss(a):
        return tf.reduce_sum(a**2) / tf.cast(tf.shape(a)[0], tf.float32)

    assert labels_of(loss, spec(None, columns))[-1] == text


def test_a_gradient_written_by_hand_stays_in_sight():
    w = tf.Variable(np.zeros((3, 1), np.float32), name="w")

    def step(X, y):
        r = X @ w - y
        w.assign_sub(0.1 * tf.matmul(X, r, transpose_a=True))
        return tf.reduce_mean(r**2)

    legible = simplify(capture(step, spec(8, 3), spec(8, 1)))
    assert {"h₁ = 0.1·Xᵀr", "L = mean(r²)"} <= set(labels(legible))
    assert legible.diagram.rules == (("w", "w ← w − h₁"),)


@pytest.mark.parametrize("use_resource", [True, False])
def test_a_v1_tutorial_with_no_shapes_a_summary_and_slots(use_resource):
    v1 = tf.compat.v1
    with tf.Graph().as_default() as graph:
        X, Y = (v1.placeholder(tf.float32, name=name) for name in "XY")
        w, b = (v1.get_variable(name, initializer=0.0, use_resource=use_resource) for name in "wb")
        loss = tf.square(Y - (w * X + b))
        v1.summary.scalar("loss", loss)
        v1.train.AdamOptimizer().minimize(loss)
    steps = ["ŷ = w·X + b", "r = Y − ŷ", "L = r²", "∇L", "update w, b", "bookkeeping"]
    assert labels_of(graph) == ["X", "Y", "w", "b", *steps]


def test_a_differentiated_loop_stays_in_the_forward_pass():
    w = tf.Variable(1.0, name="w")

    def step(x):
        with tf.GradientTape() as tape:
            for _ in tf.range(3):
                x = x * w
            loss = tf.reduce_sum(x)
        w.assign_sub(0.1 * tape.gradient(loss, w))

    assert labels_of(step, spec(2)) == ["x", "w", "h₁ = while(x, w)", "L = sum(h₁)", "∇L", "w ← w − lr·∇L"]


def test_a_loop_that_only_writes_is_not_bookkeeping():
    w = tf.Variable(1.0, name="w")

    def train(x):
        for _ in tf.range(3):
            w.assign_sub(x)

    assert labels_of(train, spec())[-1] == "h₁ = while(w, x)"


def test_the_parts_of_a_split_are_told_apart():
    def halves(x):
        first, second = tf.split(x, 2)
        return first - second

    assert labels_of(halves, spec(4)) == ["x", "h₁ = Split(x)", "h₂ = h₁[0] − h₁[1]"]


def test_labels_are_shortened_until_tensorboard_shows_them_whole():
    assert fitted("L = mean(r²)") == "L = mean(r²)"
    assert fitted("w ← w − lr·∂L/∂w") == "w ← w − lr·∇L"
    assert fitted("P = 0.001·sum((Aw)²)") == "P = 0.001·Σ((Aw)²)"
    assert fitted("w ← w − f(momentum, lr, iteration, velocity)") == "update w"
    assert fitted("L = −mean(y·log(ŷ) + (1 − y)·log(1 − ŷ))", "L = loss(y, ŷ)") == "L = loss(y, ŷ)"
    assert not set("/:^") & set(fitted("h = a/b^c: d"))
