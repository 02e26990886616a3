"""The losses and the penalties, each one pure function of tensors.

`prediction`, `logit` and `y` have the shape (rows,), and each loss is a scalar.
"""

from linreg_tb.core.backend import tf


def mean_squared_error(prediction: tf.Tensor, y: tf.Tensor) -> tf.Tensor:
    """mean(r²), with r = prediction − y. (rows,), (rows,) → ()"""
    return tf.reduce_mean(tf.square(prediction - y))


def summed_squared_error(prediction: tf.Tensor, y: tf.Tensor) -> tf.Tensor:
    """Σ r², with r = prediction − y. (rows,), (rows,) → ()"""
    return tf.reduce_sum(tf.square(prediction - y))


def mean_absolute_error(prediction: tf.Tensor, y: tf.Tensor) -> tf.Tensor:
    """mean(|r|), with r = prediction − y. Each row pulls equally hard, however far. (rows,), (rows,) → ()"""
    return tf.reduce_mean(tf.abs(prediction - y))


def huber(prediction: tf.Tensor, y: tf.Tensor, delta: float) -> tf.Tensor:
    """The mean of r²/2 where |r| ≤ δ, and of δ·(|r| − δ/2) beyond. (rows,), (rows,) → ()"""
    residual = prediction - y
    size = tf.abs(residual)
    return tf.reduce_mean(tf.where(size <= delta, 0.5 * tf.square(residual), delta * (size - delta / 2)))


def log_loss(logit: tf.Tensor, y: tf.Tensor) -> tf.Tensor:
    """mean(−y·log p − (1 − y)·log(1 − p)), with p = σ(logit) and y 0 or 1. (rows,), (rows,) → ()

    Written as log(1 + e^logit) − y·logit, it never takes the log of a p that has rounded to 0.
    """
    return tf.reduce_mean(tf.math.softplus(logit) - y * logit)


def l2_penalty(weights: tf.Tensor, strength: float) -> tf.Tensor:
    """strength·Σ weights². Any shape → ()"""
    return strength * tf.reduce_sum(tf.square(weights))


def shrink(weights: tf.Tensor, amount: tf.Tensor) -> tf.Tensor:
    """Each weight moves `amount` towards 0, and stops there. (features,), (features,) → (features,)

    This is the step for the penalty Σ|weights|. Its gradient would carry a weight past 0, back and forth.
    """
    return tf.maximum(weights - amount, 0) + tf.minimum(weights + amount, 0)
