"""`keras`: a `Sequential` of `Dense` layers, trained by `compile` and `fit`. A line is one neuron."""

from linreg_tb.graphs.capture import capture
from linreg_tb.train import keras_parts as parts
from linreg_tb.train.feeding import dataset_of
from linreg_tb.train.task import Observer, Task


def train(task: Task, observer: Observer) -> None:
    settings = task.settings
    with parts.keras_in_float64() as keras:
        common = {"kernel_regularizer": parts.regularizer(keras, task), "dtype": "float64"}
        hidden = [keras.layers.Dense(units, settings.activation, **common) for units in settings.hidden]
        neuron = keras.layers.Dense(1, use_bias=settings.intercept, **common)
        inputs = keras.Input((task.X.shape[1],))
        model = keras.Sequential([inputs, *hidden, neuron], name="network" if hidden else "line")
        summary = parts.summary_of(model)
        model.compile(optimizer=parts.optimizer(keras, task), loss=parts.loss(task), jit_compile=False)
        names = list(zip(model.weights, task.start, strict=False))
        for weights, name in names:
            weights.assign(task.start[name].reshape(weights.shape))

        def before_update(number: int, logs: object) -> None:
            if settings.schedule != "constant":
                model.optimizer.learning_rate = task.rates(number)

        def after_update(number: int, logs: object) -> None:
            model.stop_training = not observer.steps(parts.theta_of(model))

        observer.graph(capture(model, *parts.batch_specs(task), names=names), summary)
        callback = keras.callbacks.LambdaCallback(
            on_train_batch_begin=before_update, on_train_batch_end=after_update
        )
        dataset = dataset_of(task.X, task.y[:, None], task.batches)
        model.fit(dataset, shuffle=False, verbose=0, callbacks=[callback])
