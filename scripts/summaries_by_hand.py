# %% [markdown]
# # TensorBoard with nothing but tf.summary
# This is what the kit does for you. Afterwards, run `tensorboard --logdir logs`.

# %% Data: y = 3x + 2, with noise
import time

import tensorflow as tf

tf.random.set_seed(0)
x = tf.random.uniform((100,), -1, 1)
y = 3 * x + 2 + tf.random.normal((100,), stddev=0.1)

# %% Model, loss and update. A name scope becomes a box in the Graphs tab.
w = tf.Variable(0.0, name="w")
b = tf.Variable(0.0, name="b")


@tf.function
def train_step(x, y):
    with tf.GradientTape() as tape:
        with tf.name_scope("model"):
            prediction = w * x + b
        with tf.name_scope("loss"):
            loss = tf.reduce_mean(tf.square(prediction - y))
    dw, db = tape.gradient(loss, [w, b])
    with tf.name_scope("update"):
        w.assign_sub(0.1 * dw)
        b.assign_sub(0.1 * db)
    return loss, prediction - y


# %% Train and log. Each run needs a folder of its own, or TensorBoard tangles their curves.
writer = tf.summary.create_file_writer(f"logs/by-hand-{time.strftime('%Y%m%d-%H%M%S')}")
with writer.as_default():
    tf.summary.graph(train_step.get_concrete_function(x, y).graph)
    for step in range(100):
        tf.summary.scalar("w", w, step)
        tf.summary.scalar("b", b, step)
        loss, residuals = train_step(x, y)  # both are from before the update
        tf.summary.scalar("loss", loss, step)
        tf.summary.histogram("residuals", residuals, step)
writer.close()

print("w", w.numpy(), "b", b.numpy())
