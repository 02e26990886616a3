"""A plain Keras script for `watch`: `script.py UNITS STEPS`."""

import sys

import keras
import numpy as np

units, steps = map(int, sys.argv[1:])
X = np.random.default_rng(0).normal(size=(3_200, 10))
hidden = [keras.layers.Dense(units, "relu") for _ in range(2)]
model = keras.Sequential([keras.Input((10,)), *hidden, keras.layers.Dense(1)])
model.compile("adam", "mse")
model.fit(X, np.sin(X[:, 0]) + X[:, 1], batch_size=32, epochs=steps // 100, verbose=0)
