import json
import sys

import keras
import pandas as pd

table = pd.read_csv(sys.argv[1])
y = table.pop("y")
model = keras.Sequential([keras.Input((table.shape[1],)), keras.layers.Dense(1)])
model.compile(optimizer="sgd", loss="mse")
model.fit(table.to_numpy(), y.to_numpy(), verbose=0, callbacks=[keras.callbacks.TensorBoard("logs")])
print(json.dumps({"parameters": [float(each) for weights in model.get_weights() for each in weights.flat]}))
