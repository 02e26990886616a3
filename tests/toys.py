"""Trainings in plain numpy, of every kind that the views must draw."""

from dataclasses import asdict, replace
from functools import cache

import numpy as np

from linreg_tb.core.dataset import Encoding, Feature
from linreg_tb.core.landscape import Landscape, Layout
from linreg_tb.core.settings import Settings
from linreg_tb.core.trace import Trace
from linreg_tb.core.training import Rows, Training
from linreg_tb.runs.drawings import drawings
from linreg_tb.runs.snapshot import Snapshot
from linreg_tb.runs.summary import Summary


class Network(Landscape):
    """tanh layers, with squared error or cross-entropy. It counts the losses that it is asked for."""

    def __init__(self, rows, hidden, classes=0):
        self.data, self.classes, self.asked = rows, classes, 0
        sizes = [rows.X.shape[1], *hidden, classes if classes > 2 else 1]
        layers = [{f"W{i}": (sizes[i], units), f"b{i}": (units,)} for i, units in enumerate(sizes[1:])]
        self.layout = Layout({name: shape for layer in layers for name, shape in layer.items()})

    def layers(self, theta, X):
        parts, values = list(self.layout.split(theta).values()), [X]
        for W, b in zip(parts[:-2:2], parts[1:-2:2], strict=True):
            values.append(np.tanh(values[-1] @ W + b))
        return [*values, values[-1] @ parts[-2] + parts[-1]]

    def predict(self, theta, X):
        score = self.layers(theta, X)[-1]
        if self.classes > 2:
            return np.exp(score) / np.exp(score).sum(axis=1, keepdims=True)
        return 1 / (1 + np.exp(-score[:, 0])) if self.classes else score[:, 0]

    def loss(self, theta):
        if theta.ndim == 2:
            return np.array([self.loss(each) for each in theta])
        self.asked += 1
        predicted, y = self.predict(theta, self.data.X), self.data.y
        if self.classes > 2:
            return -np.mean(np.log(predicted[np.arange(len(y)), y.astype(int)]))
        return -np.mean(np.log(np.abs(1 - y - predicted))) if self.classes else np.mean((predicted - y) ** 2)

    def gradient(self, theta):
        if theta.ndim == 2:
            return np.array([self.gradient(each) for each in theta])
        X, y = self.data.X, self.data.y
        wanted = np.eye(self.classes)[y.astype(int)] if self.classes > 2 else y[:, None]
        back = (1 if self.classes else 2) * (self.predict(theta, X).reshape(len(y), -1) - wanted) / len(y)
        found, weights = {}, self.layout.split(theta)
        for i, values in reversed(list(enumerate(self.layers(theta, X)[:-1]))):
            found |= {f"W{i}": values.T @ back, f"b{i}": back.sum(axis=0)}
            back = back @ weights[f"W{i}"].T * (1 - values**2)
        return self.layout.join(found)


class Toy(Training):
    landscape = None

    def __init__(self, name, X, y, hidden=(), classes=(), lr=0.3, steps=200, test=None):
        self.name, self.classes, self.train, self.test = name, classes, Rows(X, y), test
        self.settings = Settings(variant="watched", lr=lr)
        self.landscape = Network(self.train, hidden, len(classes))
        path = [np.random.default_rng(1).normal(size=self.landscape.layout.size) / X.shape[1] ** 0.5]
        with np.errstate(all="ignore"):
            for _ in range(steps):
                path.append(path[-1] - lr * self.landscape.gradient(path[-1]))
            self.trace = Trace(np.arange(steps + 1), np.array(path), self.landscape.loss(np.array(path)))

    def results(self, theta, verdict):
        features = tuple(Feature(f"x{i + 1}") for i in range(self.landscape.data.X.shape[1]))
        return {"encoding": asdict(Encoding(features, Feature("y"), classes=self.classes))}

    def distributions(self, theta):
        return {}

    @np.errstate(all="ignore")
    def snapshot(self, verdict="settled", final=True, **arrays):
        trace, scalars = self.trace, self.scalars(self.trace.parameters)
        summary = Summary(run=self.name, created=1.0, variant="watched", verdict=verdict, lr=self.settings.lr)
        summary = replace(summary, steps=len(trace) - 1, settings=asdict(self.settings), **self.results(0, 0))
        summary = replace(summary, rows=len(self.train.y) if self.train else 0)
        arrays = drawings(self, trace, final, summary) | {"steps": trace.steps, "loss": trace.loss} | arrays
        arrays["scalars"] = np.reshape([*scalars.values()], (len(scalars), len(trace))).T
        if trace.parameters.shape[1] <= 1001:
            arrays["parameters"] = trace.parameters
        whole = Snapshot(summary, arrays=arrays, layout=self.landscape.layout, tags=list(scalars))
        return Snapshot.from_bytes(whole.to_bytes())


@cache
def toys():
    random = np.random.default_rng(0)
    x, X, wide = random.uniform(-2, 2, (60, 1)), random.uniform(-1, 1, (200, 2)), random.normal(size=(300, 5))
    wave, thirds = np.sin(2 * x[:, 0]), np.floor(1.5 * (np.arctan2(*X.T) / np.pi + 1))
    coin = random.random(60) < 1 / (1 + np.exp(-3 * x[:, 0]))
    made = [
        Toy("wave", x, wave, (6,), lr=0.1, steps=400, test=Rows(x[:9] + 0.1, wave[:9])),
        Toy("xor", X, 1.0 * (X[:, 0] * X[:, 1] > 0), (6,), ("no", "yes"), lr=1.0, steps=400),
        Toy("thirds", X, thirds, (), ("a", "b", "c"), lr=1.0),
        Toy("coin", x, 1.0 * coin, (), ("tails", "heads"), lr=1.0),
        Toy("tabled", wide, 1.0 * wide[:, :4].argmax(axis=1), (), tuple("abcd")),
        Toy("many", wide, np.sin(wide[:, 0]) + wide[:, 1], (8,), lr=0.1),
        Toy("blown", x, wave, (6,), lr=30.0, steps=300),
    ]
    return {toy.name: toy for toy in made}
