"""A 20-64-64-1 network, trained for about 20 seconds in the style that the first argument names."""

import sys

import keras
import numpy as np
import tensorflow as tf

style, *more = sys.argv[1:]
ROWS, BATCH = 8_000, 32
EPOCHS = int(more[0]) if more else {"eager": 9, "function": 180, "session": 240}.get(style, 100)

keras.utils.set_random_seed(0)
X = np.random.normal(size=(ROWS, 20)).astype("float32")
y = np.sin(X[:, :1]) + X[:, 1:2] * X[:, 2:3] + 0.1 * np.random.normal(size=(ROWS, 1)).astype("float32")


def batches():
    for _ in range(EPOCHS):
        for rows in np.random.permutation(ROWS).reshape(-1, BATCH):
            yield X[rows], y[rows]


def weights():
    shapes = [(20, 64), (64, 64), (64, 1)]
    kernels = [tf.Variable(tf.random.normal(shape, stddev=shape[0] ** -0.5, seed=1)) for shape in shapes]
    return kernels, [tf.Variable(tf.zeros(shape[1])) for shape in shapes]


def loss_of(h, target, kernels, biases):
    for kernel, bias in zip(kernels[:-1], biases, strict=False):
        h = tf.nn.relu(h @ kernel + bias)
    return tf.reduce_mean(tf.square(h @ kernels[-1] + biases[-1] - target))


if style in ("keras", "tensorboard"):
    model = keras.Sequential([keras.layers.Dense(64, "relu") for _ in range(2)] + [keras.layers.Dense(1)])
    model.compile("adam", "mse")
    callbacks = [keras.callbacks.TensorBoard("usual", histogram_freq=1)] if style == "tensorboard" else []
    loss = model.fit(X, y, BATCH, EPOCHS, callbacks=callbacks, verbose=0).history["loss"][-1]
elif style == "session":
    v1 = tf.compat.v1
    with tf.Graph().as_default(), v1.Session() as session:
        inputs = v1.placeholder(tf.float32, (None, 20)), v1.placeholder(tf.float32, (None, 1))
        objective = loss_of(*inputs, *weights())
        train = v1.train.AdamOptimizer().minimize(objective)
        session.run(v1.global_variables_initializer())
        for batch in batches():
            loss, _ = session.run([objective, train], dict(zip(inputs, batch, strict=True)))
else:
    (kernels, biases), optimizer = weights(), keras.optimizers.Adam()

    def step(rows, target):
        with tf.GradientTape() as tape:
            loss = loss_of(rows, target, kernels, biases)
        optimizer.apply(tape.gradient(loss, kernels + biases), kernels + biases)
        return loss

    step = tf.function(step) if style == "function" else step
    for batch in batches():
        loss = step(*batch)

print(f'{{"last": {float(loss)!r}}}')
