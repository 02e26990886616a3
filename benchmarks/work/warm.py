"""One call in a process that has made it before: `warm.py kit huber`, or `warm.py peer mini_batch 16 5`.

Each case gives the two calls. The kit's is always the whole of `linreg_tb.fit`, with its diagnosis and logs.
"""

import json
import sys
import time

import numpy as np

RATE = 0.01
DELTA = 1.5
MINI_BATCH_ROWS, MINI_BATCH_EPOCHS = 9_600, 5_000
random = np.random.default_rng(0)


def table(rows, features):
    X = random.normal(size=(rows, features))
    return X, X @ random.normal(size=features) + 1 + random.normal(size=rows)


def fit(X, y, **options):
    import linreg_tb

    run = linreg_tb.fit(X, y, **options)
    return [run.mse] if "hidden" in options else [*run.w.values(), run.b]


def jax_descent():
    """In float64. Like the kit's loop, it gives the parameters after every step."""
    import jax

    jax.config.update("jax_enable_x64", True)

    def loss(line, X, y):
        return ((X @ line[0] + line[1] - y) ** 2).mean()

    @jax.jit
    def descend(line, X, y, batches):
        def step(line, rows):
            gradient = jax.grad(loss)(line, *((X, y) if rows is None else (X[rows], y[rows])))
            line = jax.tree.map(lambda value, slope: value - RATE * slope, line, gradient)
            return line, line

        return jax.lax.scan(step, line, batches, 1000 if batches is None else None)

    return jax, descend


def full_batch(side):
    X, y = table(1_000_000, 10)
    if side == "kit":
        return lambda: fit(X, y, lr=RATE, epochs=1000, scale="none")
    jax, descend = jax_descent()
    return lambda: np.append(*descend((np.zeros(10), np.zeros(())), *jax.device_put((X, y)), None)[0])


def mini_batch(side, size, features):
    X, y = table(MINI_BATCH_ROWS, features)
    if side == "kit":
        return lambda: fit(X, y, lr=RATE, epochs=MINI_BATCH_EPOCHS, batch_size=size, scale="none")
    jax, descend = jax_descent()

    def by_jax(epochs_a_call=50):
        line, rows = (np.zeros(features), np.zeros(())), jax.device_put((X, y))
        in_order = np.tile(np.arange(len(y)), (epochs_a_call, 1))
        for _ in range(MINI_BATCH_EPOCHS // epochs_a_call):  # numpy shuffles far faster than jax.random
            order = in_order.copy()
            line, _ = descend(line, *rows, random.permuted(order, axis=1, out=order).reshape(-1, size))
        return np.append(*line)

    return by_jax


def huber(side):
    X, y = table(1_000_000, 10)
    y[::50] += 30
    if side == "kit":
        return lambda: fit(X, y, loss="huber", delta=DELTA)
    from sklearn.linear_model import HuberRegressor

    # It fits its own δ, so the two optima are near each other, and not the same.
    return lambda: line_of(HuberRegressor(alpha=0, tol=1e-6).fit(X, y))


def logistic(side):
    X, y = table(1_000_000, 10)
    y = 1.0 * (random.logistic(size=len(y)) < y / 2)
    if side == "kit":
        return lambda: fit(X, y, loss="logistic")
    from sklearn.linear_model import LogisticRegression

    return lambda: line_of(LogisticRegression(C=np.inf, tol=1e-8).fit(X, y))


def line_of(model):
    return np.append(model.coef_, model.intercept_)


def network(side, rows, size, epochs):
    X = random.normal(size=(rows, 2))
    y = np.sin(X[:, 0]) * X[:, 1] + 0.3 * random.normal(size=rows)
    if side == "kit":
        return lambda: fit(X, y, hidden=16, optimizer="adam", lr=RATE, batch_size=size, epochs=epochs)
    import keras

    model = keras.Sequential([keras.Input((2,)), keras.layers.Dense(16, "tanh"), keras.layers.Dense(1)])
    model.compile(keras.optimizers.Adam(RATE), "mse")
    start = model.get_weights()

    def by_keras():
        model.set_weights(start)
        model.fit(X, y, batch_size=size, epochs=epochs, verbose=0)
        return [np.mean((np.ravel(model(X)) - y) ** 2)]

    return by_keras


side, case, *sizes = sys.argv[1:]
cases = {each.__name__: each for each in (full_batch, mini_batch, huber, logistic, network)}
call = cases[case](side, *map(int, sizes))
call()
began = time.perf_counter()
answer = call()
print(json.dumps({"seconds": time.perf_counter() - began, "parameters": list(map(float, answer))}))
