# %% [markdown]
# # A line with one neuron
# Keras learns y = 2x − 1 from six points. Change any line, and the graph and the descent follow.

# %% Data
import keras
import numpy as np

import linreg_tb

keras.utils.set_random_seed(0)
x = np.array([[-1.0], [0.0], [1.0], [2.0], [3.0], [4.0]])
y = 2 * x - 1

# %% Model, loss and update
watcher = linreg_tb.watch()
model = keras.Sequential([keras.Input((1,)), keras.layers.Dense(1)])
model.compile(optimizer=keras.optimizers.SGD(0.05), loss="mse")

# %% Train
model.fit(x, y, epochs=60, verbose=0)
watcher.stop()

print("At x = 10 the line is 19, and the model says", model.predict(np.array([[10.0]]), verbose=0).item())

# %% TensorBoard, until Ctrl-C
linreg_tb.board(runs=watcher.runs).wait()
