"""`keras`: a network of one neuron, trained by `compile` and `fit`."""

from linreg_tb.backend import tf
from linreg_tb.graphs.capture import capture
from linreg_tb.variants.feeding import dataset_of
from linreg_tb.variants.keras_parts import (
    keras,
    loss_for,
    optimizer_for,
    regularizer_for,
    summary_of,
    weights_of,
)
from linreg_tb.variants.task import Observer, Task


def train(task: Task, observer: Observer) -> None:
    neuron = keras.layers.Dense(
        1,
        use_bias=task.settings.intercept,
        kernel_initializer="zeros",
        kernel_regularizer=regularizer_for(task.objective),
        dtype=tf.float64.name,
        name="neuron",
    )
    model = keras.Sequential([keras.Input((task.X.shape[1],), dtype="float64"), neuron], name="line")
    model.set_weights([task.start_w[:, None], tf.constant([task.start_b], tf.float64)][: len(neuron.weights)])
    model.compile(optimizer=optimizer_for(task.settings), loss=loss_for(task.objective), jit_compile=False)

    def after_update(batch: int, logs: object) -> None:
        model.stop_training = not observer.step(*weights_of(model))

    dataset = dataset_of(task.X, task.y[:, None], task.batches)
    traced = capture(model, *dataset.element_spec, names=list(zip(neuron.weights, "wb", strict=False)))
    observer.graph(traced, summary_of(model))
    watcher = keras.callbacks.LambdaCallback(on_train_batch_end=after_update)
    model.fit(dataset, shuffle=False, verbose=0, callbacks=[watcher])
