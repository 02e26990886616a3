"""A task's batches as a `tf.data` pipeline."""

from linreg_tb.core.backend import tf
from linreg_tb.core.batches import Batches
from linreg_tb.core.dataset import Array


def dataset_of(X: Array, y: Array, batches: Batches) -> tf.data.Dataset:
    """One data set for the whole run: starting a new iterator for each epoch costs more than its steps."""
    all_X, all_y = tf.constant(X), tf.constant(y)

    def batches_of(epoch: tf.Tensor) -> tf.data.Dataset:
        return tf.data.Dataset.from_tensor_slices(epoch).batch(batches.size, bool(batches.fixed_size))

    def gather(rows: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        return tf.gather(all_X, rows), tf.gather(all_y, rows)

    as_written = tf.autograph.experimental.do_not_convert  # there is no `if` or `for` to spend time rewriting
    shape = tf.TensorSpec((None, None), tf.int64)
    epochs = tf.data.Dataset.from_generator(batches.blocks, output_signature=shape).unbatch()
    length = tf.data.experimental.assert_cardinality(batches.epochs * batches.per_epoch)  # Keras asks for it
    return epochs.flat_map(as_written(batches_of)).map(as_written(gather)).apply(length)
