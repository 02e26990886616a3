"""`xla`: the whole training loop is one compiled function, so a step costs no Python at all."""

import math
import threading
from functools import cached_property, lru_cache

import numpy as np

from linreg_tb.core.backend import tf
from linreg_tb.core.model import layout_of
from linreg_tb.graphs.capture import Traced, capture
from linreg_tb.train.optimizers import Optimizer
from linreg_tb.train.task import Objective, Observer, Task
from linreg_tb.train.tf_model import Network


class Program(tf.Module):  # type: ignore[misc]
    """The rate, the momentum and the L1 penalty are inputs, so one compiled program trains a whole sweep."""

    def __init__(self, shape: tuple[int | None, int], optimizer: str, objective: Objective) -> None:
        super().__init__()
        layout = layout_of(shape[1], objective.hidden)
        self.shape, self.size = shape, layout.size
        self.model = Network(layout.split(np.zeros(layout.size)), objective)
        self.optimizer = Optimizer(optimizer, self.model)

    def reset(self, task: Task) -> None:
        for variable, start in zip(self.model.every_variable(), task.start.values(), strict=True):
            variable.assign(start)
        self.optimizer.forget()

    @cached_property
    def traced(self) -> Traced:
        shapes = (self.shape, self.shape[:1], (), (), self.shape[1:])
        return capture(self.step, *(tf.TensorSpec(each, tf.float64) for each in shapes))

    @tf.function(autograph=False)  # type: ignore[untyped-decorator]
    def step(self, X: tf.Tensor, y: tf.Tensor, lr: tf.Tensor, momentum: tf.Tensor, l1: tf.Tensor) -> None:
        with tf.GradientTape() as tape:
            loss = self.model.loss(X, y)
        self.optimizer.update(tape.gradient(loss, self.model.parameters()), lr, momentum, l1)

    @tf.function(jit_compile=True, autograph=False)  # type: ignore[untyped-decorator]
    def on_all_rows(
        self, X: tf.Tensor, y: tf.Tensor, rates: tf.Tensor, steps: tf.Tensor, *more: tf.Tensor
    ) -> tf.Tensor:
        """Gives θ after every step."""

        def one_step(step: tf.Tensor, path: tf.TensorArray) -> tuple[tf.Tensor, ...]:
            self.step(X, y, rates[step], *more)
            return step + 1, path.write(step, self.model.theta())

        path = tf.TensorArray(tf.float64, rates.shape[0], element_shape=(self.size,))
        return tf.while_loop(lambda step, _: step < steps, one_step, (0, path))[1].stack()

    @tf.function(jit_compile=True, autograph=False)  # type: ignore[untyped-decorator]
    def in_batches(
        self,
        X: tf.Tensor,
        y: tf.Tensor,
        order: tf.Tensor,
        size: int,
        rates: tf.Tensor,
        epochs: tf.Tensor,
        *more: tf.Tensor,
    ) -> tf.Tensor:
        """Each line of `order` is an epoch's row numbers. Gives θ after every step."""
        full, short = divmod(order.shape[1], size)
        per_epoch = full + bool(short)

        def one_batch(
            epoch: tf.Tensor, batch: tf.Tensor, path: tf.TensorArray, count: int = size
        ) -> tuple[tf.Tensor, ...]:
            rows, step = tf.slice(order, [epoch, batch * size], [1, count])[0], epoch * per_epoch + batch
            self.step(tf.gather(X, rows), tf.gather(y, rows), rates[step], *more)
            return epoch, batch + 1, path.write(step, self.model.theta())

        def one_epoch(epoch: tf.Tensor, path: tf.TensorArray) -> tuple[tf.Tensor, ...]:
            if full:
                *_, path = tf.while_loop(lambda _, batch, __: batch < full, one_batch, (epoch, 0, path))
            return epoch + 1, one_batch(epoch, full, path, short)[-1] if short else path

        path = tf.TensorArray(tf.float64, rates.shape[0], element_shape=(self.size,))
        return tf.while_loop(lambda epoch, _: epoch < epochs, one_epoch, (0, path))[1].stack()


@lru_cache(maxsize=16)
def _program(thread: int, *design: object) -> Program:
    """Each thread has programs of its own, since they hold the parameters."""
    return Program(*design)  # type: ignore[arg-type]


def train(task: Task, observer: Observer) -> None:
    settings, batches = task.settings, task.batches
    shape = (task.batch_rows, task.X.shape[1])
    program = _program(threading.get_ident(), shape, settings.optimizer, task.objective)
    if not observer.graph(program.traced):
        return
    program.reset(task)
    X, y, *more = (tf.constant(each, tf.float64) for each in (task.X, task.y, settings.momentum, task.l1))

    done = 0
    for block in batches.blocks():
        # A new shape would compile anew, so the last block is as long as the others, and ends early.
        epochs, per_epoch = tf.constant(len(block)), math.ceil(block.shape[1] / batches.size)
        rates = task.rates(done + np.arange(batches.block_epochs * per_epoch))
        if settings.batch_size:
            order = np.zeros((batches.block_epochs, block.shape[1]), np.int32)
            order[: len(block)] = block
            path = program.in_batches(X, y, order, batches.size, rates, epochs, *more)
        else:
            path = program.on_all_rows(X, y, rates, epochs, *more)
        done += len(block) * per_epoch
        if not observer.steps(path.numpy()[: len(block) * per_epoch]):
            break
