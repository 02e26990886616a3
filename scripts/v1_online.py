# %% [markdown]
# # One row at a time, in TensorFlow 1
# Life expectancy against GDP per person in 142 countries (Gapminder, 2007), with an update for each country.

# %% Data. Leave out the standardising, and the loss becomes NaN.
from importlib.resources import files

import numpy as np
import tensorflow.compat.v1 as tf

import linreg_tb

tf.disable_eager_execution()
table = files("linreg_tb") / "tables" / "gapminder.tsv"
gdp, life = np.loadtxt(table, delimiter="\t", skiprows=1, usecols=(1, 2), unpack=True, encoding="utf-8")
gdp = (gdp - gdp.mean()) / gdp.std()

# %% The graph: model, loss and update
watcher = linreg_tb.watch()
X = tf.placeholder(tf.float32, ())
Y = tf.placeholder(tf.float32, ())
w = tf.get_variable("w", initializer=0.0)
b = tf.get_variable("b", initializer=0.0)
loss = tf.square(w * X + b - Y)
update = tf.train.GradientDescentOptimizer(0.001).minimize(loss)

# %% Train
with tf.Session() as session:
    session.run(tf.global_variables_initializer())
    for _ in range(30):
        for x, y in zip(gdp, life, strict=True):
            session.run(update, feed_dict={X: x, Y: y})
    print("w", session.run(w), "b", session.run(b))
watcher.stop()

# %% TensorBoard, until Ctrl-C
linreg_tb.board(runs=watcher.runs).wait()
