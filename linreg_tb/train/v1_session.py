"""`v1-batch` and `v1-online`: TensorFlow 1. First build a graph with placeholders, then run it in a session.

The two differ only in their tutorials, of which one feeds all the rows at once, and the other one at a time.
"""

from typing import Any

from linreg_tb.core.backend import tf
from linreg_tb.graphs.capture import capture
from linreg_tb.train.optimizers import Direction
from linreg_tb.train.task import Observer, Task
from linreg_tb.train.tf_model import Network

# isort: split
from tensorflow.core.protobuf.config_pb2 import CallableOptions  # after the quiet import above

v1 = tf.compat.v1


def train(task: Task, observer: Observer) -> None:
    settings = task.settings
    with tf.Graph().as_default() as graph:
        X = v1.placeholder(tf.float64, (task.batch_rows, task.X.shape[1]), name="X")
        y = v1.placeholder(tf.float64, (task.batch_rows,), name="y")
        lr = v1.placeholder(tf.float64, (), name="lr")
        model = Network(task.start, task.objective)
        loss = model.loss(X, y)
        optimizer = v1.train.GradientDescentOptimizer(lr)
        update = optimizer.apply_gradients(
            (Direction(settings.optimizer, parameter.shape).of(gradient, settings.momentum), parameter)
            for gradient, parameter in optimizer.compute_gradients(loss, model.parameters())
        )
        with tf.control_dependencies([update]):
            updated = model.theta()
        initialize = v1.global_variables_initializer()

    observer.graph(capture(graph, outputs=[update, loss], loss=loss))
    # These graphs are so small that handing their ops to other threads costs more than running them.
    config = v1.ConfigProto(inter_op_parallelism_threads=-1, device_count={"GPU": 0})
    with v1.Session(graph=graph, config=config) as session:
        session.run(initialize)
        run = _prepared(session, updated, feeds=[X, y, lr])
        for rows, rate in zip(task.batches, task.each_rate(), strict=False):
            (theta,) = run(task.X[rows], task.y[rows], rate)
            if not observer.steps(theta):
                break


def _prepared(session: Any, fetch: tf.Tensor, feeds: list[tf.Tensor]) -> Any:
    """`session.run(fetch, feed_dict)`, with the arguments checked once: that takes longer than a step."""
    options = CallableOptions(feed=[each.name for each in feeds], fetch=[fetch.name])
    return session._make_callable_from_options(options)
