"""`xla`: the whole training loop is one compiled function, so a step costs no Python at all."""

import math
import threading
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property, lru_cache
from itertools import islice

import numpy as np
from numpy.typing import NDArray

from linreg_tb.core.backend import tf
from linreg_tb.core.batches import Batches
from linreg_tb.core.dataset import Array
from linreg_tb.core.model import layout_of
from linreg_tb.core.stored import ALIGNMENT
from linreg_tb.graphs.capture import Captured, capture
from linreg_tb.train.optimizers import Optimizer
from linreg_tb.train.task import Objective, Observer, Task
from linreg_tb.train.tf_model import Network

JOINED_BLOCKS = 12
FEWEST_CALLS = 8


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
    def captured(self) -> Captured:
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
    observer.graph(program.captured)
    program.reset(task)
    X = _without_a_copy(task.X)
    y, *more = (tf.constant(each, tf.float64) for each in (task.y, settings.momentum, task.l1))

    # Long runs of mini-batches take several blocks a call, as a call costs as much as a hundred steps.
    joined = 1
    if settings.batch_size and batches.block_epochs > 1:
        joined = min(JOINED_BLOCKS, batches.size, batches.epochs // batches.block_epochs // FEWEST_CALLS) or 1
    call_epochs, done = joined * batches.block_epochs, 0
    for block in _shuffled_ahead(batches, joined) if settings.batch_size else batches.blocks():
        # A new shape would compile anew, so the last call's is that of the others, and it ends early.
        epochs, per_epoch = tf.constant(len(block)), math.ceil(block.shape[1] / batches.size)
        rates = task.rates(done + np.arange(call_epochs * per_epoch))
        if settings.batch_size:
            order = np.resize(block, (call_epochs, block.shape[1])) if len(block) < call_epochs else block
            path = program.in_batches(X, y, order, batches.size, rates, epochs, *more)
        else:
            path = program.on_all_rows(X, y, rates, epochs, *more)
        done += len(block) * per_epoch
        if not observer.steps(np.asarray(path)[: len(block) * per_epoch]):
            break


def _without_a_copy(X: Array) -> tf.Tensor:
    if X.flags.carray and not X.ctypes.data % ALIGNMENT:
        return tf.experimental.dlpack.from_dlpack(X.__dlpack__())
    return tf.constant(X, tf.float64)


def _shuffled_ahead(batches: Batches, joined: int) -> Iterator[NDArray[np.int32]]:
    """Shuffling takes as long as the steps, so another thread does it while they run."""
    blocks = batches.blocks()

    def next_blocks() -> NDArray[np.int32] | None:
        several = list(islice(blocks, joined))
        return np.concatenate(several, dtype=np.int32) if several else None

    with ThreadPoolExecutor(1) as pool:
        block = next_blocks()
        while block is not None:
            coming = pool.submit(next_blocks)
            yield block
            block = coming.result()
