"""`keras`: a network of one neuron, trained by `compile` and `fit`."""

from linreg_tb.graphs.capture import capture
from linreg_tb.train import keras_parts as parts
from linreg_tb.train.feeding import dataset_of
from linreg_tb.train.keras_parts import keras
from linreg_tb.train.task import Observer, Task


@parts.in_float64()
def train(task: Task, observer: Observer) -> None:
    neuron = keras.layers.Dense(
        1, use_bias=task.settings.intercept, kernel_regularizer=parts.regularizer(task), dtype="float64"
    )
    model = keras.Sequential([keras.Input((task.X.shape[1],)), neuron], name="line")
    summary = parts.summary_of(model)
    model.compile(optimizer=parts.optimizer(task), loss=parts.loss(task), jit_compile=False)
    model.set_weights(parts.start(task))

    def after_update(batch: int, logs: object) -> None:
        model.stop_training = not observer.step(*parts.weights_of(model))

    dataset = dataset_of(task.X, task.y[:, None], task.batches)
    names = list(zip(neuron.weights, ["w", "b"], strict=False))
    observer.graph(capture(model, *dataset.element_spec, names=names), summary)
    watcher = keras.callbacks.LambdaCallback(on_train_batch_end=after_update)
    model.fit(dataset, shuffle=False, verbose=0, callbacks=[watcher])
