# %% [markdown]
# # A compiled step
# `tf.function` traces the step into a graph, once, and XLA compiles that graph to machine code.

# %% Data: life expectancy against the log of GDP per person (Gapminder, 2007)
from importlib.resources import files

import numpy as np
import tensorflow as tf

import linreg_tb

table = files("linreg_tb") / "tables" / "gapminder.tsv"
gdp, life = np.loadtxt(table, delimiter="\t", skiprows=1, usecols=(1, 2), unpack=True, encoding="utf-8")
x = tf.constant(np.log(gdp) - np.log(gdp).mean(), tf.float32)
y = tf.constant(life, tf.float32)

# %% Model, loss and update
w = tf.Variable(0.0)
b = tf.Variable(0.0)
rate = 0.1


@tf.function(jit_compile=True)
def step(x, y):
    with tf.GradientTape() as tape:
        loss = tf.reduce_mean(tf.square(w * x + b - y))
    dw, db = tape.gradient(loss, [w, b])
    w.assign_sub(rate * dw)
    b.assign_sub(rate * db)


# %% Train
with linreg_tb.watch() as watcher:
    for _ in range(100):
        step(x, y)

print("w", w.numpy(), "b", b.numpy())

# %% TensorBoard, until Ctrl-C
linreg_tb.board(runs=watcher.runs).wait()
