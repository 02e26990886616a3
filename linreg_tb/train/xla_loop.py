"""`xla`: the whole training loop is one compiled function, so a step costs no Python at all."""

import math
import threading
from functools import lru_cache

import numpy as np

from linreg_tb.core.backend import tf
from linreg_tb.core.dataset import Array
from linreg_tb.graphs.capture import capture
from linreg_tb.train.maths import Direction, loss_of
from linreg_tb.train.task import Objective, Observer, Task


class Program(tf.Module):  # type: ignore[misc]
    """The rate and the momentum are inputs, so one compiled program trains a whole sweep."""

    def __init__(self, shape: tuple[int | None, int], optimizer: str, intercept: bool, objective: Objective):
        super().__init__()
        self.objective, self.intercept = objective, intercept
        self.w, self.b = tf.Variable(np.zeros(shape[1]), name="w"), tf.Variable(np.zeros(()), name="b")
        self.parameters = [self.w, self.b] if intercept else [self.w]
        self.directions = [Direction(optimizer, parameter.shape) for parameter in self.parameters]
        self.traced = capture(
            self.step, *(tf.TensorSpec(each, tf.float64) for each in (shape, shape[:1], (), ()))
        )

    def reset(self, w: Array, b: float) -> None:
        for memory in (variable for direction in self.directions for variable in direction.variables):
            memory.assign(np.zeros(memory.shape))
        self.w.assign(w)
        self.b.assign(b)

    @tf.function(autograph=False)  # type: ignore[untyped-decorator]
    def step(self, X: tf.Tensor, y: tf.Tensor, lr: tf.Tensor, momentum: tf.Tensor) -> None:
        with tf.GradientTape() as tape:
            product = tf.linalg.matvec(X, self.w)
            loss = loss_of(product + self.b if self.intercept else product, y, self.w, self.objective)
        gradients = tape.gradient(loss, self.parameters)
        for parameter, gradient, direction in zip(self.parameters, gradients, self.directions, strict=True):
            parameter.assign_sub(lr * direction.of(gradient, momentum))

    @tf.function(jit_compile=True, autograph=False)  # type: ignore[untyped-decorator]
    def loop(
        self, X: tf.Tensor, y: tf.Tensor, order: tf.Tensor, epochs: tf.Tensor, size: int, *rates: tf.Tensor
    ) -> tf.Tensor:
        """Each line of `order` is an epoch's row numbers. Gives (w…, b) after every step."""
        full, short = divmod(order.shape[1], size)
        per_epoch = full + bool(short)

        def one_batch(
            epoch: tf.Tensor, batch: tf.Tensor, path: tf.TensorArray, count: int = size
        ) -> tuple[tf.Tensor, ...]:
            rows = tf.slice(order, [epoch, batch * size], [1, count])[0]
            self.step(tf.gather(X, rows), tf.gather(y, rows), *rates)
            return epoch, batch + 1, path.write(epoch * per_epoch + batch, tf.concat([self.w, [self.b]], 0))

        def one_epoch(epoch: tf.Tensor, path: tf.TensorArray) -> tuple[tf.Tensor, ...]:
            if full:
                *_, path = tf.while_loop(lambda _, batch, __: batch < full, one_batch, (epoch, 0, path))
            return epoch + 1, one_batch(epoch, full, path, short)[-1] if short else path

        path = tf.TensorArray(tf.float64, order.shape[0] * per_epoch, element_shape=(X.shape[1] + 1,))
        return tf.while_loop(lambda epoch, _: epoch < epochs, one_epoch, (0, path))[1].stack()


@lru_cache(maxsize=16)
def _program(thread: int, *design: object) -> Program:
    """Each thread has programs of its own, since they hold the parameters."""
    return Program(*design)  # type: ignore[arg-type]


def train(task: Task, observer: Observer) -> None:
    settings, batches = task.settings, task.batches
    shape = (batches.fixed_size, task.X.shape[1])
    program = _program(threading.get_ident(), shape, settings.optimizer, settings.intercept, task.objective)
    program.reset(task.start_w, task.start_b)
    observer.graph(program.traced)

    X, y, *rates = (
        tf.constant(each, tf.float64) for each in (task.X, task.y, settings.lr, settings.momentum)
    )
    for block in batches.blocks():
        order = np.zeros((batches.block_epochs, block.shape[1]), np.int32)  # a new shape would compile anew
        order[: len(block)] = block
        path = program.loop(X, y, order, tf.constant(len(block)), batches.size, *rates)
        if not observer.steps(path.numpy()[: len(block) * math.ceil(block.shape[1] / batches.size)]):
            break
