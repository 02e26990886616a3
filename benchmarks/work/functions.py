"""One of the kit's functions, at a given size."""

import sys

import numpy as np

import linreg_tb

function, size = sys.argv[1], int(sys.argv[2])
x = np.linspace(0, 2, 64)
if function == "record":
    with linreg_tb.record(x, 3 * x + 1) as run:
        for step in range(size):  # the loop itself costs nothing, so the time is all the record's
            run.step(3 - 1 / (step + 1), 1.0)
else:
    import keras

    hidden = [keras.layers.Dense(32, "relu") for _ in range(size - 1)] if function == "write_graph" else []
    model = keras.Sequential([keras.Input((1,)), *hidden, keras.layers.Dense(1)])
    model.compile(optimizer="sgd", loss="mse")
    if function == "write_graph":
        linreg_tb.write_graph(model, x[:, None], x[:, None])
    else:
        rows = np.resize(x, (size, 1))
        model.fit(rows, rows, batch_size=1, verbose=0, callbacks=[linreg_tb.Callback(rows, rows)])
