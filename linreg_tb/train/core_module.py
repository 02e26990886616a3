"""`module`: TensorFlow's Core API. A `tf.Module`, a gradient tape, and the update written out."""

from linreg_tb.core.backend import tf
from linreg_tb.graphs.capture import capture
from linreg_tb.train.feeding import dataset_of
from linreg_tb.train.optimizers import Optimizer
from linreg_tb.train.task import Observer, Task
from linreg_tb.train.tf_model import Network, batch_specs


def train(task: Task, observer: Observer) -> None:
    model = Network(task.start, task.objective)
    optimizer = Optimizer(task.settings.optimizer, model)
    inputs = (*batch_specs(task), tf.TensorSpec((), tf.float64))

    def step(X: tf.Tensor, y: tf.Tensor, lr: tf.Tensor) -> None:
        with tf.GradientTape() as tape:
            loss = model.loss(X, y)
        gradients = tape.gradient(loss, model.parameters())
        optimizer.update(gradients, lr, task.settings.momentum, task.l1)

    @tf.function(input_signature=inputs, autograph=False)  # type: ignore[untyped-decorator]
    def step_and_tell(X: tf.Tensor, y: tf.Tensor, lr: tf.Tensor) -> tf.Tensor:
        step(X, y, lr)
        return model.theta()

    observer.graph(capture(tf.function(step, autograph=False), *inputs))
    for (X, y), lr in zip(dataset_of(task.X, task.y, task.batches), task.each_rate(), strict=False):
        if not observer.steps(step_and_tell(X, y, lr).numpy()):
            break
