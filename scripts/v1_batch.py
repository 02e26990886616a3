# %% [markdown]
# # A line in TensorFlow 1
# First build a graph with placeholders, then run it in a session. Every step sees all the rows.

# %% Data: y = 0.8·x + 2, with noise
import numpy as np
import tensorflow.compat.v1 as tf

import linreg_tb

tf.disable_eager_execution()
random = np.random.default_rng(0)
xs = random.uniform(0, 1, 200)
ys = 0.8 * xs + 2 + random.normal(0, 0.05, 200)

# %% The graph: model, loss and update. Nothing is computed yet.
watcher = linreg_tb.watch()
x = tf.placeholder(tf.float32, (None,))
y = tf.placeholder(tf.float32, (None,))
w = tf.Variable(0.0)
b = tf.Variable(0.0)
loss = tf.reduce_sum(tf.square(w * x + b - y))
update = tf.train.GradientDescentOptimizer(0.001).minimize(loss)

# %% Train. The loss is a sum, so with more rows this rate would be too high: try 2,000.
with tf.Session() as session:
    session.run(tf.global_variables_initializer())
    for _ in range(500):
        session.run(update, feed_dict={x: xs, y: ys})
    print("w", session.run(w), "b", session.run(b))
watcher.stop()

# %% TensorBoard, until Ctrl-C
linreg_tb.board(runs=watcher.runs).wait()
