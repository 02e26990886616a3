"""`module`: TensorFlow's Core API. A `tf.Module`, a gradient tape, and the update written out."""

from linreg_tb.core.backend import tf
from linreg_tb.graphs.capture import capture
from linreg_tb.train.feeding import dataset_of
from linreg_tb.train.maths import Direction, loss_of
from linreg_tb.train.task import Observer, Task


class LinearModel(tf.Module):  # type: ignore[misc]
    def __init__(self, task: Task) -> None:
        super().__init__()
        self._task = task
        self.built = False

    @tf.function  # type: ignore[untyped-decorator]
    def __call__(self, X: tf.Tensor) -> tf.Tensor:
        if not self.built:  # Python runs only while tracing, so the variables are made once
            self.w = tf.Variable(self._task.start_w, name="w")
            self.b = tf.Variable(self._task.start_b, dtype=tf.float64, name="b")
            self.built = True
        product = tf.linalg.matvec(X, self.w)
        return product + self.b if self._task.settings.intercept else product


def train(task: Task, observer: Observer) -> None:
    settings = task.settings
    dataset = dataset_of(task.X, task.y, task.batches)
    model = LinearModel(task)
    model(task.X[:1])
    parameters = [model.w, model.b] if settings.intercept else [model.w]
    directions = [Direction(settings.optimizer, parameter.shape) for parameter in parameters]

    @tf.function(input_signature=dataset.element_spec, autograph=False)  # type: ignore[untyped-decorator]
    def step(X: tf.Tensor, y: tf.Tensor) -> None:
        with tf.GradientTape() as tape:
            loss = loss_of(model(X), y, model.w, task.objective)
        gradients = tape.gradient(loss, parameters)
        for parameter, gradient, direction in zip(parameters, gradients, directions, strict=True):
            parameter.assign_sub(settings.lr * direction.of(gradient, settings.momentum))

    observer.graph(capture(step, *dataset.element_spec))
    for X, y in dataset:
        step(X, y)
        if not observer.step(model.w.numpy(), model.b.numpy()):
            break
