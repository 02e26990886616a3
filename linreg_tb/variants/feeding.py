"""A task's batches as a `tf.data` pipeline."""

from linreg_tb.backend import tf
from linreg_tb.dataset import Array
from linreg_tb.variants.batches import Batches


def dataset_of(X: Array, y: Array, batches: Batches) -> tf.data.Dataset:
    """One data set for the whole run: starting a new iterator for each epoch costs more than its steps."""
    all_X, all_y = tf.constant(X), tf.constant(y)
    blocks = tf.data.Dataset.from_generator(
        batches.blocks, output_signature=tf.TensorSpec((None, None), tf.int64)
    )
    return (
        blocks.unbatch()
        .flat_map(
            lambda epoch: tf.data.Dataset.from_tensor_slices(epoch).batch(
                batches.size, bool(batches.fixed_size)
            )
        )
        .map(lambda rows: (tf.gather(all_X, rows), tf.gather(all_y, rows)))
    )
