"""TensorFlow, imported quietly and quickly. Every other module takes `tf` from here."""

import logging
import os
from collections.abc import Iterator
from contextlib import contextmanager

from linreg_tb.core.collector import without_collecting

os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
os.environ.setdefault("TF_ENABLE_ONEDNN_OPTS", "0")
os.environ.setdefault("TF_FORCE_GPU_ALLOW_GROWTH", "true")  # or TensorFlow reserves the whole GPU
# Compile a loop as one kernel. By default XLA does so only for tiny data, and dispatches op by op otherwise.
os.environ.setdefault(
    "XLA_FLAGS", f"--xla_backend_extra_options=xla_cpu_small_while_loop_byte_threshold={2**40}"
)

with without_collecting():
    import tensorflow as tf

ACTIVATIONS = {"tanh": tf.tanh, "relu": tf.nn.relu, "sigmoid": tf.sigmoid, "linear": tf.identity}

# Steps out of a v1 graph or session, inside whose `with` block nothing would run at once.
eagerly = tf.__internal__.eager_context.eager_mode


@contextmanager
def small_job() -> Iterator[None]:
    """On the CPU, which beats any GPU at steps this small, and with no warning that each run traces anew."""

    def relevant(record: logging.LogRecord) -> bool:
        return "tf.function retracing" not in record.getMessage()

    tf.get_logger().addFilter(relevant)
    try:
        with eagerly(), tf.device("CPU"):
            yield
    finally:
        tf.get_logger().removeFilter(relevant)


__all__ = ["ACTIVATIONS", "eagerly", "small_job", "tf"]
