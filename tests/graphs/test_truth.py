"""No label is false: each is worked out as written, and held against what TensorFlow computes."""

import random
import re
from contextlib import suppress

import numpy as np
import pytest
from blackboard import carry_out, work_out

from linreg_tb.core.backend import tf
from linreg_tb.core.errors import InputError
from linreg_tb.graphs.capture import capture
from linreg_tb.graphs.evaluate import Evaluator
from linreg_tb.graphs.simplify import simplify

keras, layers, v1 = tf.keras, tf.keras.layers, tf.compat.v1
ROWS = 4


def same(found, expected, what):
    """To the four digits of a constant in a label."""
    found, expected = np.ravel(found), np.ravel(expected).astype(float)
    assert found.shape == expected.shape, what
    room = 1e-5 + 1e-3 * np.abs(expected[np.isfinite(expected)]).max(initial=0)
    np.testing.assert_allclose(found, expected, rtol=1e-3, atol=room, err_msg=what)


def check_labels(legible, feeds):
    """Every formula and every chain rule. Gives the value of each symbol."""
    arrays, diagram = Evaluator(legible).arrays(feeds), legible.diagram
    symbols = {symbol: value for (section, symbol), value in arrays.items() if section == "values"}
    assert not [box.label for box in diagram.boxes if box.symbol and box.symbol not in symbols]
    for box in diagram.boxes:
        if box.symbol and box.shape not in ("", "scalar"):
            for size, real in zip(box.shape.split("×"), symbols[box.symbol].shape, strict=True):
                if size.isalpha():
                    assert symbols.setdefault(size, real) == real
                else:
                    assert "?" in size or work_out(size, symbols) == real, box
    symbols |= {f"∂L/∂{name}": value for (section, name), value in arrays.items() if section == "gradients"}
    for box in diagram.boxes:
        if box.kind in ("forward", "loss") and not re.search(r"\b(f|if)\(", box.label):
            value, text = symbols[box.symbol], box.label.partition(" = ")[2]
            found = work_out(text, symbols, "\n".join(box.notes), dropped=value == 0)
            same(found, value, box.label)
            assert value.size == 1 or found.shape == value.shape, box.label

    for source, box in enumerate(diagram.boxes):
        rules = [(each.back, diagram.boxes[each.target]) for each in diagram.wires if each.source == source]
        rules = [(text, reader) for text, reader in rules if text]
        written_out = all(" · " not in text for text, _ in rules)
        if (
            rules
            and written_out
            and all(f"∂L/∂{each.symbol}" in symbols for each in (box, *(e for _, e in rules)))
        ):
            expected = symbols[f"∂L/∂{box.symbol}"]
            parts = [work_out(text, symbols, "\n".join(reader.notes)).ravel() for text, reader in rules]
            if np.isfinite(expected).all():
                same(sum(parts, np.zeros(expected.size)), expected, f"∂L/∂{box.symbol} = {rules}")
    return symbols


def leaves(legible, inputs, variables):
    by_name = inputs | {
        getattr(each, "path", each.name.removesuffix(":0")): np.array(each) for each in variables
    }
    return {op: by_name[op.title] for op in legible.flow.ops if op.is_leaf and op.title in by_name}


def as_column(a):
    return tf.reshape(a, (-1, 1))


OPERATIONS = [
    *[tf.add, tf.subtract, tf.multiply, tf.maximum, tf.minimum, tf.math.squared_difference, tf.matmul] * 3,
    lambda a, b: a / (1 + b**2),
    lambda a, b: a / (b + 7) * 2,
    lambda a, b: -a - -0.5 + -b,
    lambda a, b: tf.abs(tf.abs(a) - b) ** 1.5,
    lambda a, b: tf.math.divide_no_nan(a, tf.nn.relu(b)),
    lambda a, b: b + tf.cast(a > 0.1, a.dtype),
    lambda a, b: a - tf.cast(tf.cast(3 * a, tf.int32), a.dtype),
    lambda a, b: tf.where(a < b + 0.01, a, tf.zeros_like(b)),
    lambda a, b: tf.cast(tf.cast(tf.nn.relu(a), tf.bool), a.dtype),
    lambda a, b: tf.ones_like(a) + b,
    lambda a, b: tf.linalg.matvec(a, b),
    lambda a, b: tf.matmul(a, b, transpose_a=True),
    lambda a, b: tf.matmul(a, b, transpose_b=True),
    lambda a, b: tf.tensordot(a, b, 1),
    lambda a, b: tf.einsum("ij,ik->jk", a, b),
    lambda a, b: tf.transpose(a),
    lambda a, b: as_column(a),
    lambda a, b: as_column(a) - tf.reshape(b, (1, -1)),
    lambda a, b: tf.reshape(a, [-1]),
    lambda a, b: tf.reshape(a, (2, -1)),
    lambda a, b: tf.expand_dims(a, -1) * b,
    lambda a, b: a[:, 0],
    lambda a, b: a[..., ::-1][None],
    lambda a, b: tf.unstack(a, axis=1)[-1],
    lambda a, b: tf.subtract(*tf.split(a, 2, axis=-1)),
    lambda a, b: tf.concat([a, a, a * a], -1),
    lambda a, b: tf.stack([a, b], 1),
    lambda a, b: tf.add_n([a, b, a]),
    lambda a, b: tf.reduce_mean(a),
    lambda a, b: tf.reduce_sum(a * b, axis=1),
    lambda a, b: tf.reduce_sum(a, axis=0),
    lambda a, b: a - tf.reduce_mean(a, axis=-1, keepdims=True),
    lambda a, b: tf.reduce_max(a, axis=0) + tf.reduce_min(b),
    lambda a, b: tf.reduce_sum(a) / tf.cast(tf.size(b), a.dtype),
    lambda a, b: tf.reduce_sum(a, 0) / tf.cast(tf.shape(b)[0], a.dtype),
    lambda a, b: tf.reduce_sum(a) / ROWS,
    lambda a, b: (a - np.array([0.0, 1.0])) / np.array([2.0, 3.0]),
    lambda a, b: tf.cumsum(a, reverse=True),
    lambda a, b: tf.nn.softmax(a, axis=0),
    lambda a, b: tf.nn.log_softmax(a),
    lambda a, b: tf.nn.l2_loss(a),
    lambda a, b: tf.nn.gelu(a),
    lambda a, b: tf.nn.gelu(a, approximate=True),
    lambda a, b: tf.nn.leaky_relu(a, 0.3) + tf.nn.relu6(9 * b),
    lambda a, b: tf.tanh(a) * tf.sigmoid(b),
    lambda a, b: tf.math.log1p(tf.exp(a)) * tf.math.rsqrt(1 + b * b),
    lambda a, b: tf.clip_by_value(a, -0.3, 0.4),
    lambda a, b: tf.stop_gradient(a) * b,
    lambda a, b: tf.where(tf.abs(a) < 0.4, a**2 / 2, 0.4 * tf.abs(a) - 0.08),  # Huber's
    lambda a, b: tf.where(tf.abs(a) < 0.4, a**2 / 2, 0.4 * tf.abs(a) - 0.07),  # and nearly
    lambda a, b: tf.nn.sigmoid_cross_entropy_with_logits(a, b),
    lambda a, b: tf.nn.sigmoid_cross_entropy_with_logits(tf.zeros_like(a), a),
    lambda a, b: tf.nn.softplus(a) + b * a,
    lambda a, b: tf.nn.batch_normalization(a, *tf.nn.moments(a, [0]), None, None, 0.01),
    lambda a, b: (a - tf.reduce_mean(a, 0)) / tf.sqrt(tf.reduce_mean(a**2, 0) + 0.01),
]
SHAPES = {"X": (ROWS, 2), "y": (ROWS,), "W": (2, 2), "w": (2,), "u": (2, 1), "b": ()}


def check_a_random_program(chance, numbers):
    given = {name: numbers.uniform(-1, 1, shape) for name, shape in SHAPES.items()}
    variables = [tf.Variable(given[name], name=name) for name in "Wwub"]
    values, program = [*(tf.constant(given[name]) for name in "Xy"), *map(tf.identity, variables)], []
    while len(program) < 7:
        operation = chance.choice(OPERATIONS)
        first, second = chance.choice([-1, chance.randrange(len(values))]), chance.randrange(len(values))
        with suppress(tf.errors.InvalidArgumentError, IndexError, TypeError, ValueError):
            value = operation(values[first], values[second])
            if value.shape.rank < 4 and value.shape.num_elements() < 200:
                program.append((operation, first, second))
                values.append(value)

    def step(X, y):
        with tf.GradientTape() as tape:
            values = [X, y, *map(tf.identity, variables)]
            for operation, first, second in program:
                values.append(operation(values[first], values[second]))
            loss = tf.reduce_mean(values[-1] ** 2) + tf.reduce_sum(values[-3]) + variables[-1]
        return values[-2], tape.gradient(loss, variables)

    try:
        step(tf.ones((ROWS + 3, 2), tf.float64), tf.ones(ROWS + 3, tf.float64))
        specs = (tf.TensorSpec((None, *SHAPES[name][1:]), tf.float64) for name in "Xy")
        traced = capture(tf.function(step, autograph=False), *specs)
    except (tf.errors.InvalidArgumentError, InputError, TypeError, ValueError):  # it needs just these rows
        traced = capture(tf.function(step, autograph=False), given["X"], given["y"])
    symbols = check_labels(simplify(traced), given)
    same(symbols["L"], np.mean(values[-1] ** 2) + np.sum(values[-3]) + given["b"], "the loss")


@pytest.mark.parametrize("seed", range(25))
def test_random_expressions(seed):
    check_a_random_program(random.Random(seed), np.random.default_rng(seed))


def random_model(chance):
    kind = chance.choice(["table", "image", "sequence"])
    start = h = keras.Input({"table": (3,), "image": (6, 6, 2), "sequence": (5, 4)}[kind])
    anywhere = [
        lambda h: layers.Dense(4, chance.choice([None, "relu", "tanh", "gelu", "sigmoid", "elu", "silu"]))(h),
        lambda h: layers.Dense(3, use_bias=False, kernel_regularizer="l2")(h),
        lambda h: layers.Dropout(0.25)(h),
        lambda h: layers.LayerNormalization(center=chance.random() < 0.7)(h),
        lambda h: layers.BatchNormalization(scale=chance.random() < 0.7, trainable=chance.random() < 0.7)(h),
        lambda h: layers.ReLU()(layers.Add()([h, layers.Dense(h.shape[-1], "tanh")(h)])),
        lambda h: layers.Concatenate()([h, layers.Dense(2)(h)]),
    ]
    special = {
        "table": [],
        "image": [
            lambda h: layers.Conv2D(3, 3, chance.choice([1, 2]), "same", activation="relu")(h),
            lambda h: layers.Conv2D(2, 2)(layers.ZeroPadding2D()(h)),
            lambda h: chance.choice([layers.MaxPool2D, layers.AveragePooling2D])(2, padding="same")(h),
        ],
        "sequence": [lambda h: h + layers.MultiHeadAttention(2, 3, dropout=chance.choice([0, 0.2]))(h, h)],
    }
    for _ in range(3):
        h = chance.choice(anywhere + 3 * special[kind])(h)
    return start, layers.Flatten()(h)


HEADS = [
    (1, None, "mse"),
    (2, None, "mae"),
    (1, None, keras.losses.Huber(0.3)),
    (1, "sigmoid", "binary_crossentropy"),
    (3, "softmax", "categorical_crossentropy"),
    (3, "softmax", "sparse_categorical_crossentropy"),
    (3, "sigmoid", "categorical_crossentropy"),
    (1, "tanh", "hinge"),
    (2, None, "log_cosh"),
]


@pytest.mark.parametrize("seed", range(len(HEADS)))
def test_random_models(seed):
    keras.utils.set_random_seed(seed)
    numbers, (units, activation, loss) = np.random.default_rng(seed), HEADS[seed % len(HEADS)]
    start, features = random_model(random.Random(seed))
    model = keras.Model(start, layers.Dense(units, activation)(features))
    model.compile("sgd", loss)
    for variable in model.weights:
        variable.assign(variable + numbers.uniform(0, 0.2, variable.shape))
    X, y = numbers.normal(size=(ROWS, *start.shape[1:])), numbers.integers(0, 2, (ROWS, units))
    y = y[:, 0] if "sparse" in str(loss) else np.eye(3)[y[:, 0]] if "categorical" in str(loss) else y
    legible = simplify(capture(model, *(tf.TensorSpec((None, *each.shape[1:])) for each in (X, y))))
    symbols = check_labels(legible, leaves(legible, {"X": X, "y": y}, model.variables))
    X, y = tf.cast(X, tf.float32), tf.cast(y, tf.float32)
    same(symbols["L"], model.compute_loss(X, y, model(X, training=True)), "the loss")


WINDOWS = {
    (6, 6, 2): [
        (layers.Conv2DTranspose, (3, 2, 2), "upconv("),
        (layers.Conv2DTranspose, (2, 4, 2, "same"), "upconv("),
        (layers.DepthwiseConv2D, (3, 2, "same", 2), "depthwise("),
        (layers.Conv2D, (2, (1, 3)), "conv("),
        (layers.Activation, ("swish",), "swish("),
    ],
    (20, 2): [
        (layers.Conv1D, (3, 4, 2, "same"), "conv("),
        (layers.MaxPool1D, (3, 2), "maxpool("),
        (layers.DepthwiseConv1D, (2,), "depthwise("),
        (layers.AveragePooling1D, (2, 2, "same"), "avgpool("),
    ],
}


@pytest.mark.parametrize("shape", WINDOWS)
def test_layers_that_slide_a_window(shape):
    stack = [layer(*settings) for layer, settings, _ in WINDOWS[shape]]
    model = keras.Sequential([keras.Input(shape), *stack])
    legible = simplify(capture(model))
    X = np.random.default_rng(0).normal(size=(ROWS, *shape))
    symbols = check_labels(legible, leaves(legible, {"X": X}, model.variables))
    same(symbols["ŷ"], model(X), "the result")
    boxes = [box for box in legible.diagram.boxes if box.kind == "forward"]
    for box, layer, (*_, name) in zip(boxes, stack, WINDOWS[shape], strict=True):
        assert f"= {name}" in box.label
        assert box.shape == "×".join(map(str, ["n", *layer.output.shape[1:]]))


def by_hand(rule):
    """An optimiser from a function of (w, b, their gradients, some state)."""

    def make():
        state = tf.Variable([0.3, -0.2], trainable=False, name="memory")
        return lambda variables, gradients: rule(*variables, *gradients, state)

    return make


def of_keras(name, **options):
    def make():
        optimizer = getattr(keras.optimizers, name)(**options)
        return lambda variables, gradients: optimizer.apply(gradients, variables)

    return make


def of_v1(name, *settings):
    def make():
        optimizer = getattr(v1.train, f"{name}Optimizer")(*settings)
        return lambda variables, slopes: optimizer.apply_gradients(zip(slopes, variables, strict=True))

    return make


def stale(w, b, dw, db, memory):
    before = w.read_value()
    w.assign_sub(0.1 * dw + memory)
    memory.assign(w - before)


OPTIMISERS = [
    (of_keras("SGD", learning_rate=0.1), "w, b ← w, b − lr·∇L"),
    (of_keras("SGD", learning_rate=0.1, weight_decay=0.5), "update w, b"),
    (of_keras("SGD", learning_rate=0.1, global_clipnorm=0.1), "update w, b"),
    (of_keras("SGD", learning_rate=0.1, clipvalue=0.1), "update w, b"),
    (of_keras("SGD", learning_rate=keras.optimizers.schedules.ExponentialDecay(0.1, 2, 0.5)), "update w, b"),
    (of_keras("SGD", learning_rate=0.1, momentum=0.8), "update w, b by momentum"),
    (of_keras("SGD", learning_rate=0.1, momentum=0.8, nesterov=True), "update w, b by Nesterov"),
    (of_keras("Adam", learning_rate=0.1), "update w, b by Adam"),
    (of_keras("AdamW", learning_rate=0.1, weight_decay=0.5), "update w, b"),
    (of_keras("Adamax", learning_rate=0.1), "update w, b"),
    (of_keras("RMSprop", learning_rate=0.1), "update w, b by RMSprop"),
    (of_keras("Adagrad", learning_rate=0.1), "update w, b by Adagrad"),
    (of_v1("GradientDescent", 0.1), "w, b ← w, b − lr·∇L"),
    (of_v1("Momentum", 0.1, 0.8), "update w, b by momentum"),
    (of_v1("Adam", 0.1), "update w, b by Adam"),
    (of_v1("Adagrad", 0.1), "update w, b by Adagrad"),
    (of_v1("RMSProp", 0.1), "update w, b"),
    (
        by_hand(lambda w, b, dw, db, _: (w.assign(w - dw * 0.1), b.assign_sub(0.1 * db))),
        "w, b ← w, b − lr·∇L",
    ),
    (by_hand(lambda w, b, dw, db, _: (w.assign_sub(0.1 * db), b.assign_sub(0.1 * dw))), "update w, b"),
    (by_hand(lambda w, b, dw, db, _: (w.assign_add(0.1 * dw), b.assign_add(0.1 * db))), "update w, b"),
    (by_hand(lambda w, b, dw, db, _: (w.assign_sub(0.1 * dw), b.assign_sub(0.2 * db))), "update w, b"),
    (by_hand(lambda w, b, dw, db, _: w.assign_sub(-0.1 * dw)), "update w"),
    (by_hand(stale), "update w"),
]


@pytest.mark.parametrize(("make", "label"), OPTIMISERS)
def test_update_rules(make, label):
    """Each rule is carried out as written, on the third step, when the optimiser's state is not 0."""
    update = make()
    w, b = tf.Variable([0.5, -1.0], name="w"), tf.Variable([0.2, 0.1], name="b")
    X, y = np.random.default_rng(0).normal(size=(2, ROWS, 2)).astype("float32")

    def step(X, y):
        with tf.GradientTape() as tape:
            loss = tf.reduce_mean((X * w + b - y) ** 2)
        update([w, b], tape.gradient(loss, [w, b]))

    for _ in range(2):
        step(X, y)
    function = tf.function(step, autograph=False)
    legible = simplify(capture(function, X, y))
    handles = {
        inside.op.name: outside for outside, inside in function.get_concrete_function(X, y).graph.captures
    }
    state = {op for each in legible.updates for op in each.state.values()}
    read = tf.raw_ops.ReadVariableOp
    before = {op: read(resource=handles[op.name], dtype=op.dtypes[0]).numpy() for op in state}
    symbols = check_labels(legible, {"X": X, "y": y, "w": w.numpy(), "b": b.numpy()})
    step(X, y)

    box = next(each for each in legible.diagram.boxes if each.kind == "update")
    assert box.label == label
    for each in legible.updates:
        variable = {"w": w, "b": b}[each.symbol]
        known = symbols | {symbol: before[op] for symbol, op in each.state.items()}
        lines = dict(legible.diagram.rules)[each.symbol].split("; ")
        same(carry_out(lines, known)[each.symbol], variable, str(lines))
        if any("θ" in line for line in box.notes):
            lines = [line.replace("θ", each.symbol) for line in box.notes]
            same(carry_out(lines, known)[each.symbol], variable, str(lines))
