"""Independent answers, in plain numpy, and the logs as TensorBoard reads them."""

import numpy as np
from tensorboard.backend.event_processing import plugin_event_accumulator
from tensorboard.util import tensor_util


def table(rows=40, features=3, seed=0, noise=0.3):
    random = np.random.default_rng(seed)
    X = random.normal(size=(rows, features)) * np.arange(1, features + 1) + 0.5
    return X, X @ random.uniform(1, 3, features) - 2 + noise * random.normal(size=rows)


def least_squares(X, y):
    return np.linalg.lstsq(np.column_stack([X, np.ones(len(y))]), y)[0]


def learned(run):
    return np.array([*run.w.values(), run.b])


def path_of(run):
    history = run.history
    return np.column_stack([history[tag] for tag in [*(f"w/{name}" for name in run.w), "b"]])


def descend(X, y, start, batches, lr, optimizer="sgd", momentum=0.9, loss="mse", l2=0.0, intercept=True):
    """The parameters at every step, by the textbook's formulas."""
    design = np.column_stack([X, np.full(len(y), float(intercept))])
    path, velocity, squares = [np.array(start, float)], 0.0, 0.0
    for count, rows in enumerate(batches, 1):
        theta = path[-1]
        gradient = 2 * design[rows].T @ (design[rows] @ theta - y[rows]) / (len(rows) if loss == "mse" else 1)
        gradient[:-1] += 2 * l2 * theta[:-1]
        if optimizer == "momentum":
            gradient = velocity = momentum * velocity + gradient
        elif optimizer == "nesterov":
            velocity = momentum * velocity + gradient
            gradient = gradient + momentum * velocity
        elif optimizer == "adagrad":
            squares = squares + gradient**2
            gradient = gradient / np.sqrt(0.1 + squares + 1e-7)
        elif optimizer == "rmsprop":
            squares = 0.9 * squares + 0.1 * gradient**2
            gradient = gradient / np.sqrt(squares + 1e-7)
        elif optimizer == "adam":
            velocity = momentum * velocity + (1 - momentum) * gradient
            squares = 0.999 * squares + 0.001 * gradient**2
            gradient = (
                velocity / (1 - momentum**count) * np.sqrt(1 - 0.999**count) / (np.sqrt(squares) + 1e-7)
            )
        path.append(theta - lr * gradient)
    return np.array(path)


def events_of(path):
    events = plugin_event_accumulator.EventAccumulator(str(path), size_guidance={"tensors": 0})
    events.Reload()
    return events


def series(events, tag):
    """{step: value}"""
    return {event.step: tensor_util.make_ndarray(event.tensor_proto) for event in events.Tensors(tag)}


def logistic_fit(X, y):
    """(w…, b) and its covariance, by iteratively reweighted least squares."""
    design, line = np.column_stack([X, np.ones(len(y))]), np.zeros(X.shape[1] + 1)
    for _ in range(30):
        p = 1 / (1 + np.exp(-design @ line))
        covariance = np.linalg.inv(design.T * p * (1 - p) @ design)
        line += covariance @ design.T @ (y - p)
    return line, covariance
