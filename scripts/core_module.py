# %% [markdown]
# # A plane with TensorFlow's Core API
# A `tf.Module` holds the parameters, a tape works out the gradients, and the update is written out.

# %% Data: y = 2·x₁ − 3·x₂ + 4, with noise
import tensorflow as tf

import linreg_tb

tf.random.set_seed(22)
X = tf.random.normal((150, 2))
y = X @ [[2.0], [-3.0]] + 4 + tf.random.normal((150, 1), stddev=0.5)
batches = tf.data.Dataset.from_tensor_slices((X[:125], y[:125])).shuffle(125).batch(25)


# %% Model and loss
class Plane(tf.Module):
    def __init__(self):
        self.w = tf.Variable(tf.random.uniform((2, 1)))
        self.b = tf.Variable(0.0)

    def __call__(self, X):
        return X @ self.w + self.b


def mse(prediction, y):
    return tf.reduce_mean(tf.square(prediction - y))


# %% Train, and test after each epoch on the 25 rows that were held out
model, rate = Plane(), 0.02
with linreg_tb.watch() as watcher:
    for _ in range(40):
        for X_batch, y_batch in batches:
            with tf.GradientTape() as tape:
                loss = mse(model(X_batch), y_batch)
            dw, db = tape.gradient(loss, [model.w, model.b])
            model.w.assign_sub(rate * dw)
            model.b.assign_sub(rate * db)
        test_loss = mse(model(X[125:]), y[125:])

print("w", model.w.numpy().ravel(), "b", model.b.numpy(), "test loss", test_loss.numpy())

# %% TensorBoard, until Ctrl-C
linreg_tb.board(runs=watcher.runs).wait()
