"""One training step of linear regression, built in each of TensorFlow's styles."""

from functools import cache

import numpy as np
import pytest

from linreg_tb.core.backend import tf
from linreg_tb.graphs.capture import capture
from linreg_tb.graphs.simplify import simplify

RATE = 0.01
SPECS = tf.TensorSpec((None, 2), tf.float64), tf.TensorSpec((None,), tf.float64)


def loss_of(prediction, y, w, reduce, l2):
    error = reduce(tf.square(tf.ensure_shape(prediction, y.shape) - y))
    if not l2:
        return error
    A = tf.constant(np.diag([2.0, 3.0]), name="A")
    return error + l2 * tf.reduce_sum(tf.square(tf.linalg.matvec(A, w)))


def descend(loss, tape, parameters, velocities, lr):
    for index, gradient in enumerate(tape.gradient(loss, parameters)):
        if velocities:
            gradient = velocities[index].assign(0.9 * velocities[index] + gradient)
        parameters[index].assign_sub(lr * gradient)


def variables(stateful):
    w, b = tf.Variable(np.zeros(2), name="w"), tf.Variable(np.zeros(()), name="b")
    return w, b, [tf.Variable(np.zeros(each.shape), name="v") for each in (w, b) if stateful]


def nested(reduce, l2, stateful):
    w, b, velocities = variables(stateful)
    model = tf.function(lambda X: tf.linalg.matvec(X, w) + b, autograph=False)

    @tf.function(autograph=False)
    def step(X, y):
        with tf.GradientTape() as tape:
            loss = loss_of(model(X), y, w, reduce, l2)
        descend(loss, tape, [w, b], velocities, RATE)

    return capture(step, *SPECS)


def compiled(reduce, l2, stateful):
    w, b, velocities = variables(stateful)

    @tf.function(jit_compile=True, autograph=False)
    def step(X, y, lr, unused):
        with tf.GradientTape() as tape:
            loss = loss_of(tf.reduce_sum(X * w, axis=1) + b, y, w, reduce, l2)
        descend(loss, tape, [w, b], velocities, lr)
        return loss

    return capture(step, *SPECS, *[tf.TensorSpec((), tf.float64)] * 2)


def v1(reduce, l2, stateful):
    train = tf.compat.v1.train
    with tf.Graph().as_default() as graph:
        X = tf.compat.v1.placeholder(tf.float64, (None, 2), name="X")
        y = tf.compat.v1.placeholder(tf.float64, (None,), name="y")
        w, b, _ = variables(stateful=False)
        loss = loss_of(tf.linalg.matvec(X, w) + b, y, w, reduce, l2)
        rate = tf.constant(RATE, tf.float64)
        optimizer = train.MomentumOptimizer(rate, 0.9) if stateful else train.GradientDescentOptimizer(rate)
        optimizer.minimize(loss)
        tf.compat.v1.global_variables_initializer()
        train.Saver()
    return capture(graph)


def keras(reduce, l2, stateful):
    keras = tf.keras
    dense = keras.layers.Dense(1, kernel_regularizer=keras.regularizers.L2(l2) if l2 else None)
    model = keras.Sequential([keras.Input((2,)), dense])
    reduction = "sum" if reduce is tf.reduce_sum else "sum_over_batch_size"
    model.compile(
        keras.optimizers.Adam(RATE) if stateful else keras.optimizers.SGD(RATE),
        keras.losses.MeanSquaredError(reduction),
        metrics=["mae"],
    )
    return capture(model, *SPECS, names=[(dense.kernel, "w"), (dense.bias, "b")])


@cache
def _regression(build, reduce=tf.reduce_mean, l2=0.0, stateful=False):
    return simplify(build(reduce, l2, stateful))


@pytest.fixture(params=[nested, compiled, v1, keras])
def regression(request):
    """Makes the legible graph of one style."""
    return lambda **options: _regression(request.param, **options)


@pytest.fixture
def plain():
    return _regression(nested)


@pytest.fixture
def feeds():
    X = np.array([[1.0, 2.0], [0.5, -1.0], [3.0, 0.25]])
    return {"X": X, "y": np.array([1.0, -2.0, 4.0]), "w": np.array([0.5, -0.25]), "b": 0.125, "lr": RATE}
