"""Warm steps in float64, by the kit or by JAX. Both keep the parameters after every step."""

import json
import sys
import time

import numpy as np

side, kind = sys.argv[1:]
SHAPES = [(32, 8), (64, 10), (128, 16), (256, 20)]  # rows in a batch, features
RATE = 0.01


def table(rows, features):
    random = np.random.default_rng(0)
    X = random.normal(size=(rows, features))
    return X, X @ random.normal(size=features) + 1 + random.normal(size=rows)


def by_jax(X, y, batches=None):
    import jax

    jax.config.update("jax_enable_x64", True)

    def loss(parameters, X, y):
        return ((X @ parameters[0] + parameters[1] - y) ** 2).mean()

    @jax.jit
    def descend(X, y, batches):
        def step(parameters, rows):
            gradient = jax.grad(loss)(parameters, *((X, y) if rows is None else (X[rows], y[rows])))
            parameters = jax.tree.map(lambda value, slope: value - RATE * slope, parameters, gradient)
            return parameters, parameters

        return jax.lax.scan(step, (np.zeros(X.shape[1]), 0.0), batches, 1000 if batches is None else None)[1]

    inputs = jax.device_put((X, y, batches))
    return lambda: np.append(*(np.asarray(path)[-1] for path in descend(*inputs)))


def full_batch_by_kit(X, y):
    import linreg_tb

    def descend():
        run = linreg_tb.fit(X, y, lr=RATE, epochs=1000, scale="none")
        return [*run.w.values(), run.b]

    return descend


def mini_batch_by_kit(X, y, batches):
    from linreg_tb.core.backend import tf
    from linreg_tb.train.task import Objective
    from linreg_tb.train.xla_loop import Program

    size = batches.shape[1]
    program = Program((size, X.shape[1]), "sgd", True, Objective())
    X, y, *rates = (tf.constant(each, tf.float64) for each in (X, y, RATE, 0.0))
    order = tf.constant(batches.reshape(-1, len(y)))
    epochs = tf.constant(len(order))

    def descend():
        program.reset(np.zeros(X.shape[1]), 0.0)
        return program.loop(X, y, order, epochs, size, *rates).numpy()[-1]

    return descend


def report(descend, repeats, per=1):
    descend()
    seconds = []
    for _ in range(repeats):
        began = time.perf_counter()
        parameters = descend()
        seconds.append((time.perf_counter() - began) / per)
    print(json.dumps({"seconds": np.median(seconds), "parameters": list(parameters)}))


if kind == "full":
    report(
        (by_jax if side == "jax" else full_batch_by_kit)(*table(1_000_000, 10)),
        repeats=1 if side == "jax" else 3,
    )
else:
    for size, features in SHAPES:
        orders = np.random.default_rng(1).permuted(np.tile(np.arange(8192, dtype=np.int32), (64, 1)), axis=1)
        batches = orders.reshape(-1, size)
        report(
            (by_jax if side == "jax" else mini_batch_by_kit)(*table(8192, features), batches),
            15,
            len(batches),
        )
