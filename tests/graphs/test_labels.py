"""Labels come from the ops."""

import numpy as np
import pytest

from linreg_tb.core.backend import tf
from linreg_tb.graphs.boxes.display import fitted
from linreg_tb.graphs.capture import capture
from linreg_tb.graphs.simplify import simplify

keras, v1 = tf.keras, tf.compat.v1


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
    assert "L = sum(r²) + P" in labels(legible)
    assert {"update w, b by momentum", "update w, b by Adam"} & set(labels(legible))
    assert any(label.startswith("P = 0.001·sum(") for label in labels(legible))
    top = {node.name.partition("/")[0] for node in tf.compat.v1.GraphDef.FromString(legible.display).node}
    assert {"w", "b"} <= top
    assert len(top) == len(legible.diagram.boxes) <= 12


def test_only_the_loss_leads_to_the_gradient_and_only_that_to_the_update(regression):
    diagram = regression(reduce=tf.reduce_sum, l2=0.001, stateful=True).diagram
    into = {
        kind: {
            diagram.boxes[w.source].label[:2].strip()
            for w in diagram.wires
            if diagram.boxes[w.target].kind == kind
        }
        for kind in ("loss", "gradient", "update")
    }
    assert into == {"loss": {"r", "P"}, "gradient": {"L"}, "update": {"∇L"}}


def test_the_residual_has_the_sign_of_the_code(regression):
    legible = regression()
    assert {1: "r = ŷ − y", -1: "r = y − ŷ"}[legible.diagram.residual_sign] in labels(legible)


def descent(loss_of, returned=None):
    w, b = tf.Variable(tf.ones((3, 1)), name="w"), tf.Variable(0.0, name="b")

    def step(X, y):
        with tf.GradientTape() as tape:
            loss = loss_of(X, y, w, b)
        for variable, gradient in zip([w, b], tape.gradient(loss, [w, b]), strict=True):
            variable.assign_sub(0.1 * gradient)
        return returned and returned(X @ w + b - y)

    return simplify(capture(tf.function(step, autograph=False), spec(8, 3), spec(8, 1)))


def descending(loss_of, returned=None):
    return [each for each in labels(descent(loss_of, returned)) if " = " in each]


@pytest.mark.parametrize(
    ("miss", "sign"),
    [
        (lambda X, y, w, b: y - X @ w - b, -1),
        (lambda X, y, w, b: X @ w - y + b, 1),
        (lambda X, y, w, b: -(b - y) - X @ w, -1),
        (lambda X, y, w, b: y - X @ w - b - X[:, :1], 0),
    ],
)
def test_a_residual_written_as_a_long_sum_has_a_sign_too(miss, sign):
    assert descent(lambda *given: tf.reduce_mean(miss(*given) ** 2)).diagram.residual_sign == sign


def mse(X, y, w, b):
    return tf.reduce_mean((X @ w + b - y) ** 2)


def test_the_loss_is_what_was_descended_and_not_what_is_returned():
    found = descending(mse, lambda r: tf.reduce_mean(tf.abs(r)))
    assert found[2:] == ["L = mean(r²)", "h₁ = mean(|Xw′ + b′ − y|)"]
    assert descending(lambda *given: -mse(*given), tf.reduce_mean)[2] == "L = −mean(r²)"


@pytest.mark.parametrize(
    ("loss_of", "expected"),
    [
        (lambda X, y, w, b: tf.reduce_mean(tf.square(y - X @ w - b)), ["L = mean((y − Xw − b)²)"]),
        (lambda X, y, w, b: tf.reduce_mean(y - (X @ w + b)), ["L = mean(y − (Xw + b))"]),
        (lambda X, y, w, b: tf.reduce_mean((y - X @ w - b - y**3) ** 2), ["L = mean((y − Xw − b − y^3)²)"]),
        (lambda X, y, w, b: v1.losses.huber_loss(y, X @ w + b, delta=2.0), "huber(r, 2)"),
        (
            lambda X, y, w, b: tf.nn.sigmoid_cross_entropy_with_logits(tf.ones_like(y), X @ w + b)[0, 0],
            "cross-entropy(σ(Xw + b), 1)",
        ),
        (lambda X, y, w, b: keras.losses.Huber(0.5)(y, X @ w + b), "L = mean(huber(r, 0.5))"),
        (lambda X, y, w, b: tf.reduce_mean((X @ w + b - y[:, 0]) ** 2), "r = ŷ − y[:, 0]ᵀ"),
        (
            lambda X, y, w, b: tf.reduce_mean(
                tf.nn.sigmoid_cross_entropy_with_logits(y, tf.sigmoid(X @ w + b))
            ),
            ["z = σ(Xw + b)", "L = mean(cross-entropy(σ(z), y))"],
        ),
    ],
)
def test_letters_and_names_only_where_they_hold(loss_of, expected):
    found = descending(loss_of)
    assert found == expected if isinstance(expected, list) else any(expected in each for each in found)


def test_two_losses_are_told_apart():
    w, b = tf.Variable(1.0, name="w"), tf.Variable(0.0, name="b")

    def step(x):
        with tf.GradientTape(persistent=True) as tape:
            first, second = (w * x + b) ** 2, tf.abs(w + b)
        w.assign_sub(0.1 * tape.gradient(first, w))
        b.assign_sub(0.1 * tape.gradient(second, b))

    diagram = simplify(capture(step, spec())).diagram
    assert [rule.split("; ")[-1] for _, rule in diagram.rules] == ["w ← w − lr·∂L₁/∂w", "b ← b − lr·∂L₂/∂b"]
    assert [box.label for box in diagram.boxes[-2:]] == ["∇L₁, ∇L₂", "update w, b"]


def test_a_function_that_descends_nothing_has_no_loss():
    w, mean, spread = tf.Variable(tf.ones((3, 1))), tf.constant([1.0, 2, 3]), np.array([4, 5, 6], "float32")

    def miss(X, y):
        return y - X @ w

    def accuracy(X, y):
        return tf.reduce_mean(tf.cast(tf.equal(tf.sign(X @ w), y), tf.float32))

    assert labels_of(miss, spec(8, 3), spec(8, 1))[-1] == "miss = y − Xw"
    assert labels_of(accuracy, spec(8, 3), spec(8, 1))[-1] == "accuracy = mean([sign(Xw) = y])"
    assert labels_of(lambda X: (X - mean) / spread, spec(8, 3))[-1] == "h₁ = (X − mean)/spread"


def test_a_v1_graph_whose_gradients_cannot_be_explained_gets_neutral_letters():
    with tf.Graph().as_default() as graph:
        x, w = v1.placeholder(tf.float32, (3,), name="x"), v1.get_variable("w", initializer=1.0)
        (weighted,) = tf.gradients(tf.tanh(w * x), w, grad_ys=tf.constant([1.0, 2.0, 3.0]))
        w.assign_sub(0.1 * weighted)
    diagram = simplify(capture(graph)).diagram
    assert "L" not in "".join(box.label for box in diagram.boxes)
    assert diagram.rules == (("w", "w ← w − 0.1·g₁"),)


def test_logistic_regression_with_names_from_python():
    w, b = tf.Variable(tf.ones((3, 1))), tf.Variable(0.0)

    def step(X, y):
        with tf.GradientTape() as tape:
            p = tf.sigmoid(X @ w + b)
            loss = -tf.reduce_mean(y * tf.math.log(p) + (1 - y) * tf.math.log(1 - p))
        for variable, gradient in zip([w, b], tape.gradient(loss, [w, b]), strict=True):
            variable.assign_sub(0.1 * gradient)

    found = labels_of(step, spec(8, 3), spec(8, 1))
    assert found[4:6] == ["ŷ = σ(Xw + b)", "L = mean(cross-entropy(ŷ, y))"]


def test_a_dense_network_has_one_step_a_layer():
    layers = [keras.layers.Dense(512, "relu"), keras.layers.Dense(256, "relu"), keras.layers.Dense(10)]
    model = keras.Sequential([keras.Input((784,)), *layers])
    hidden = ["h₁ = relu(XW₁ + b₁)", "h₂ = relu(h₁W₂ + b₂)"]
    assert [each for each in labels_of(model) if "=" in each] == [*hidden, "ŷ = h₂W₃ + b₃"]

    model.compile("adam", keras.losses.SparseCategoricalCrossentropy(from_logits=True), metrics=["accuracy"])
    found = labels_of(model, spec(32, 784), spec(32))
    assert [each for each in found if "=" in each] == [
        *hidden,
        "z = h₂W₃ + b₃",
        "L = mean(cross-entropy(softmax(z), y))",
    ]


def test_each_layer_is_one_box_with_its_name_and_its_parameters():
    layers = keras.layers
    stack = [
        layers.Conv2D(2, 3, activation="relu", name="edges"),
        layers.BatchNormalization(name="norm"),
        layers.Flatten(name="flat"),
        layers.Dense(4, name="hidden"),
        layers.Dropout(0.2, name="drop"),
        layers.LayerNormalization(name="even"),
    ]
    model = keras.Sequential([keras.Input((8, 8, 1)), *stack, layers.Dense(3, "softmax", name="out")])
    model.compile("sgd", "categorical_crossentropy")
    diagram = simplify(capture(model, spec(None, 8, 8, 1), spec(None, 3))).diagram
    boxes = [box for box in diagram.boxes if box.kind == "forward"]
    assert [box.label for box in boxes] == [
        "h₁ = relu(conv(X, W₁) + b₁)",
        "h₂ = γ₂·batchnorm(h₁) + β₂",
        "h₃ = flatten(h₂)",
        "h₄ = h₃W₄ + b₄",
        "h₅ = dropout(h₄, 0.2)",
        "h₆ = γ₆·layernorm(h₅) + β₆",
        "z = h₆W₇ + b₇",
    ]
    for box, layer in zip(boxes, model.layers, strict=True):
        trained = sum(np.prod(each.shape) for each in layer.trainable_weights)
        shape = "×".join(map(str, ["n", *layer.output.shape[1:]]))
        assert (box.name, box.parameters, box.shape) == (layer.name, trained, shape)


@pytest.mark.parametrize(
    ("function", "text"),
    [
        (lambda a, b: tf.math.erf(a) + b, "erf(a) + b"),
        (lambda a, b: tf.math.lgamma(a) + b, "Lgamma(a) + b"),
        (lambda a, b: b + tf.cast(a > 0, tf.float32), "b + [a > 0]"),
        (lambda a, b: a - tf.cast(tf.cast(a, tf.int32), tf.float32), "a − trunc(a)"),
        (lambda a, b: tf.concat([a, a, a * a], 1), "concat(a, a, a², axis=1)"),
        (lambda a, b: a[:, 0] * b[1:, ::2][0, -1], "a[:, 0]·b[1:, ::2][0, −1]"),
        (lambda a, b: a - (b - 1), "a − (b − 1)"),
        (lambda a, b: (a + 1) * b, "(a + 1)·b"),
        (lambda a, b: a / (b * 2), "a/(2·b)"),
        (lambda a, b: (-a) ** 2 + b, "(−a)² + b"),
        (lambda a, b: a + -b, "a − b"),
        (lambda a, b: tf.matmul(a, b, transpose_a=True), "aᵀb"),
        (lambda a, b: tf.reduce_sum(a * b, axis=1), "sum(a·b, axis=1)"),
        (lambda a, b: tf.reduce_sum(a + b) / 9, "mean(a + b)"),
        (lambda a, b: tf.reduce_sum(tf.reduce_sum(a + b, 1)) / 3, "sum(a + b)/3"),
        (lambda a, b: tf.reduce_sum(a + b) / 3, "sum(a + b)/3"),
    ],
)
def test_formulas(function, text):
    found = labels_of(tf.function(function, autograph=False), spec(3, 3), spec(3, 3))
    assert found[-1].endswith(f" = {text}")


@pytest.mark.parametrize(("columns", "text"), [(1, "loss = mean(a²)"), (3, "loss = sum(a²)/n")])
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
    assert {"h₁ = Xw − y", "h₂ = Xᵀh₁", "h₃ = mean(h₁²)"} <= set(labels(legible))
    assert legible.diagram.rules == (("w", "w ← w − 0.1·h₂"),)


@pytest.mark.parametrize("use_resource", [True, False])
def test_a_v1_tutorial_with_no_shapes_a_summary_and_slots(use_resource):
    with tf.Graph().as_default() as graph:
        X, Y = (v1.placeholder(tf.float32, name=name) for name in "XY")
        w, b = (v1.get_variable(name, initializer=0.0, use_resource=use_resource) for name in "wb")
        loss = tf.square(Y - (w * X + b))
        v1.summary.scalar("loss", loss)
        v1.train.AdamOptimizer().minimize(loss)
    steps = ["ŷ = w·X + b", "r = Y − ŷ", "L = r²", "∇L", "update w, b by Adam", "bookkeeping"]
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

    assert labels_of(halves, spec(4)) == ["x", "halves = x[0:2] − x[2:4]"]


def test_labels_are_shortened_until_tensorboard_shows_them_whole():
    assert fitted("L = mean(r²)") == "L = mean(r²)"
    assert fitted("P = 0.001·sum((Aw)²)") == "P = 0.001·Σ((Aw)²)"
    assert fitted("w, b ← w, b − lr·∇L").startswith("w,b ← w,b − lr·∇L")
    assert fitted("w ← w − f(momentum, lr, iteration, velocity)") == "update w"
    assert fitted("L = −mean(y·log(ŷ) + (1 − y)·log(1 − ŷ))") == ""
    assert not set("/:^") & set(fitted("h = a/b^c: d"))
