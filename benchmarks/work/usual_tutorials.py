"""The four tutorials as they are usually written: scalars and a histogram each epoch, a graph, one plot."""

import json
from pathlib import Path

import keras
import matplotlib.pyplot as plt
import numpy as np
import tensorflow as tf

v1 = tf.compat.v1


def log(writer, epoch, loss, w, b):
    with writer.as_default(step=epoch):
        tf.summary.scalar("loss", loss)
        for index, weight in enumerate(np.ravel(w)):
            tf.summary.scalar(f"w{index}", weight)
        tf.summary.scalar("b", np.ravel(b)[0])
        tf.summary.histogram("weights", w)


def finish(*parameters):
    print(json.dumps({"parameters": [float(each) for part in parameters for each in np.ravel(part)]}))


def new_writer(name, graph=None):
    writer = tf.summary.create_file_writer(f"logs/{name}")
    if graph:
        with writer.as_default():
            tf.summary.graph(graph)
    return writer


def with_keras():
    x = np.arange(-1.0, 5.0)[:, None]
    model = keras.Sequential([keras.Input((1,)), keras.layers.Dense(1)])
    model.compile(optimizer="sgd", loss="mse")
    writer = new_writer("keras", tf.function(model).get_concrete_function(x).graph)
    each_epoch = keras.callbacks.LambdaCallback(
        on_epoch_end=lambda epoch, logs: log(writer, epoch, logs["loss"], *model.get_weights())
    )
    model.fit(x, 2 * x - 1, epochs=500, verbose=0, callbacks=[each_epoch])
    finish(*model.get_weights())


def with_a_tape():
    X = np.random.default_rng(22).uniform(0, 10, (2, 150)).T.astype("float32")
    y = 1.5 + X @ np.float32([2, 5])
    batches = tf.data.Dataset.from_tensor_slices((X[:125], y[:125])).shuffle(125, seed=22).batch(32)
    w, b = tf.Variable([0.5, 0.5]), tf.Variable(0.2)

    @tf.function
    def model(X):
        return tf.linalg.matvec(X, w) + b

    writer = new_writer("module", model.get_concrete_function(X).graph)
    for epoch in range(100):
        for batch, target in batches:
            with tf.GradientTape() as tape:
                loss = tf.reduce_mean(tf.square(model(batch) - target))
            for parameter, gradient in zip((w, b), tape.gradient(loss, (w, b)), strict=True):
                parameter.assign_sub(0.01 * gradient)
        log(writer, epoch, loss, w, b)
        with writer.as_default(step=epoch):
            tf.summary.scalar("loss_test", tf.reduce_mean(tf.square(model(X[125:]) - y[125:])))
    finish(w, b)


def with_a_session(name, feeds, shape, rate, epochs):
    with tf.Graph().as_default() as graph:
        X, Y = v1.placeholder(tf.float32, shape), v1.placeholder(tf.float32, shape)
        w, b = v1.get_variable("w", initializer=0.0), v1.get_variable("b", initializer=0.0)
        loss = tf.reduce_sum(tf.square(w * X + b - Y))
        update = v1.train.GradientDescentOptimizer(rate).minimize(loss)
        session = v1.Session()
        session.run(v1.global_variables_initializer())
    writer = new_writer(name, graph)
    for epoch in range(epochs):
        losses = [session.run([update, loss], {X: x, Y: y})[1] for x, y in feeds]
        log(writer, epoch, np.mean(losses), *session.run([w, b]))
    return session.run([w, b])


with_keras()
with_a_tape()

random = np.random.default_rng(0)
x = random.uniform(0, 1, 1000)
finish(with_a_session("v1-batch", [(x, 1.3 * x - 0.7 + random.normal(0, 0.1, 1000))], (1000,), 1e-4, 500))

table = Path(__file__).parents[2] / "linreg_tb/tables/gapminder.tsv"
gdp, life = np.loadtxt(table, delimiter="\t", skiprows=1, usecols=(1, 2), unpack=True)
scaled = (gdp - gdp.mean()) / gdp.std()
w, b = with_a_session("v1-online", list(zip(scaled, life, strict=True)), (), 3e-4, 100)
finish(w / gdp.std(), b - w * gdp.mean() / gdp.std())
plt.plot(gdp, life, ".", gdp, w * scaled + b)
plt.savefig("fit.png")
