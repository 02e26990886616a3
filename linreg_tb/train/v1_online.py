"""`v1-online`: TensorFlow 1 with `get_variable`. The tutorial feeds it one row for each update."""

from linreg_tb.core.backend import tf
from linreg_tb.graphs.capture import capture
from linreg_tb.train.maths import loss_of
from linreg_tb.train.task import Observer, Task
from linreg_tb.train.v1_session import minimize, new_session, v1


def train(task: Task, observer: Observer) -> None:
    with tf.Graph().as_default() as graph:
        X = v1.placeholder(tf.float64, (task.batches.fixed_size, task.X.shape[1]), name="X")
        Y = v1.placeholder(tf.float64, (task.batches.fixed_size,), name="Y")
        w = v1.get_variable("w", initializer=tf.constant(task.start_w))
        b = v1.get_variable("b", initializer=tf.constant(task.start_b, tf.float64))
        product = tf.linalg.matvec(X, w)
        loss = loss_of(product + b if task.settings.intercept else product, Y, w, task.objective)
        update, updated = minimize(loss, w, b, task.settings)
        session = new_session()

    observer.graph(capture(graph, outputs=[update, loss], loss=loss))
    with session:
        for row in task.batches:
            parameters = session.run(updated, feed_dict={X: task.X[row], Y: task.y[row]})
            if not observer.step(parameters[:-1], parameters[-1]):
                break
