"""`xla`: the whole training loop is one compiled function, so a step costs no Python at all."""

import threading
from functools import lru_cache

import numpy as np

from linreg_tb.backend import tf
from linreg_tb.graphs.capture import capture
from linreg_tb.variants.maths import Direction, loss_of
from linreg_tb.variants.task import Objective, Observer, Task


class Program(tf.Module):  # type: ignore[misc]
    """The rate and the momentum are inputs, so one compiled program serves a whole sweep."""

    def __init__(self, features: int, optimizer: str, intercept: bool, objective: Objective) -> None:
        super().__init__()
        self.objective, self.intercept = objective, intercept
        self.w = tf.Variable(np.zeros(features), name="w")
        self.b = tf.Variable(np.zeros(()), name="b")
        self.parameters = [self.w, self.b] if intercept else [self.w]
        self.directions = [Direction(optimizer, parameter.shape) for parameter in self.parameters]
        shapes = ((None, features), (None,), (), ())
        self.traced = capture(self.step, *(tf.TensorSpec(shape, tf.float64) for shape in shapes))

    def step(self, X: tf.Tensor, y: tf.Tensor, lr: tf.Tensor, momentum: tf.Tensor) -> None:
        with tf.GradientTape() as tape:
            product = tf.reduce_sum(X * self.w, axis=1)
            loss = loss_of(product + self.b if self.intercept else product, y, self.w, self.objective)
        gradients = tape.gradient(loss, self.parameters)
        for parameter, gradient, direction in zip(self.parameters, gradients, self.directions, strict=True):
            parameter.assign_sub(lr * direction.of(gradient, momentum))

    @tf.function(jit_compile=True, autograph=False)  # type: ignore[untyped-decorator]
    def loop(self, X, y, epochs, lr, momentum, size, capacity):
        rows = X.shape[1]
        full, short = divmod(rows, size)
        per = full + bool(short)

        def one(i, path, epoch, start, count):
            e = epoch % X.shape[0]
            self.step(
                tf.slice(X, [e, start, 0], [1, count, -1])[0],
                tf.slice(y, [e, start], [1, count])[0],
                lr,
                momentum,
            )
            return path.write(epoch * per + i, tf.concat([self.w, [self.b]], 0))

        def epoch_body(epoch, path):
            if full:
                _, path = tf.while_loop(
                    lambda i, _: i < full,
                    lambda i, path: (i + 1, one(i, path, epoch, i * size, size)),
                    (0, path),
                )
            if short:
                path = one(full, path, epoch, full * size, short)
            return epoch + 1, path

        path = tf.TensorArray(tf.float64, capacity * per, element_shape=(X.shape[2] + 1,))
        return tf.while_loop(lambda e, _: e < epochs, epoch_body, (0, path))[1].stack()


@lru_cache(maxsize=16)
def _program(thread: int, features: int, optimizer: str, intercept: bool, objective: Objective) -> Program:
    """Each thread has programs of its own, since they hold the parameters."""
    return Program(features, optimizer, intercept, objective)


def train(task: Task, observer: Observer) -> None:
    settings, batches = task.settings, task.batches
    program = _program(
        threading.get_ident(), task.X.shape[1], settings.optimizer, settings.intercept, task.objective
    )
    for variable in program.variables:
        variable.assign(np.zeros(variable.shape))
    program.w.assign(task.start_w)
    program.b.assign(task.start_b)
    observer.graph(program.traced)
    lr, momentum = tf.constant(settings.lr, tf.float64), tf.constant(settings.momentum, tf.float64)
    for block in batches.blocks():
        rows = block if batches.shuffled else block[:1]
        path = program.loop(
            task.X[rows],
            task.y[rows],
            tf.constant(len(block)),
            lr,
            momentum,
            batches.size,
            batches.block_epochs,
        )
        if not observer.steps(path.numpy()[: len(block) * -(-block.shape[1] // batches.size)]):
            break
