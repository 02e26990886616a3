"""What both TensorFlow 1 variants need: an update op, and a session."""

from linreg_tb.core.backend import tf
from linreg_tb.core.settings import Settings
from linreg_tb.train.maths import Direction

v1 = tf.compat.v1


def minimize(
    loss: tf.Tensor, w: tf.Variable, b: tf.Variable, settings: Settings
) -> tuple[tf.Operation, tf.Tensor]:
    """The update op, and a tensor that runs it and then gives the new (w…, b)."""
    optimizer = v1.train.GradientDescentOptimizer(tf.constant(settings.lr, tf.float64, name="lr"))
    gradients = optimizer.compute_gradients(loss, [w, b] if settings.intercept else [w])
    update = optimizer.apply_gradients(
        (Direction(settings.optimizer, parameter.shape).of(gradient, settings.momentum), parameter)
        for gradient, parameter in gradients
    )
    with tf.control_dependencies([update]):
        return update, tf.concat([w.read_value(), [b.read_value()]], axis=0)


def new_session() -> tf.compat.v1.Session:
    # These graphs are so small that handing their ops to other threads costs more than running them.
    config = v1.ConfigProto(inter_op_parallelism_threads=-1, device_count={"GPU": 0})
    session = v1.Session(config=config)
    session.run(v1.global_variables_initializer())
    return session
