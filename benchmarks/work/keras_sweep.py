import json
import sys

import keras
import numpy as np
from tensorboard.plugins.hparams import api as hparams

table = np.loadtxt(sys.argv[1], delimiter=",", skiprows=1)
X, y = table[:, :-1], table[:, -1]
for rate in map(float, sys.argv[2].split(",")):
    model = keras.Sequential([keras.Input((X.shape[1],)), keras.layers.Dense(1, kernel_initializer="zeros")])
    model.compile(optimizer=keras.optimizers.SGD(rate), loss="mse")
    callbacks = [
        keras.callbacks.TensorBoard(f"logs/{rate}"),
        hparams.KerasCallback(f"logs/{rate}", {"lr": rate}),
    ]
    model.fit(X, y, epochs=100, batch_size=len(y), verbose=0, callbacks=callbacks)
    print(
        json.dumps({"parameters": [float(each) for weights in model.get_weights() for each in weights.flat]})
    )
