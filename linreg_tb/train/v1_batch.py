"""`v1-batch`: TensorFlow 1. First build a graph with placeholders, then run it in a session."""

from linreg_tb.core.backend import tf
from linreg_tb.graphs.capture import capture
from linreg_tb.train.maths import loss_of
from linreg_tb.train.task import Observer, Task
from linreg_tb.train.v1_session import minimize, new_session, v1


def train(task: Task, observer: Observer) -> None:
    with tf.Graph().as_default() as graph:
        X = v1.placeholder(tf.float64, (task.batches.fixed_size, task.X.shape[1]), name="X")
        y = v1.placeholder(tf.float64, (task.batches.fixed_size,), name="y")
        w = tf.Variable(task.start_w, name="w")
        b = tf.Variable(task.start_b, dtype=tf.float64, name="b")
        product = tf.linalg.matvec(X, w)
        loss = loss_of(product + b if task.settings.intercept else product, y, w, task.objective)
        update, updated = minimize(loss, w, b, task.settings)
        session = new_session()

    observer.graph(capture(graph, outputs=[update, loss], loss=loss))
    with session:
        for batch in task.batches:
            parameters = session.run(updated, feed_dict={X: task.X[batch], y: task.y[batch]})
            if not observer.step(parameters[:-1], parameters[-1]):
                break
