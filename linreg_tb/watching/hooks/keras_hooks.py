"""Keras's steps are calls of a function like any other. This adds what only Keras knows."""

import inspect
import math
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from itertools import chain
from typing import Any
from weakref import WeakSet

import numpy as np

from linreg_tb.core.backend import tf
from linreg_tb.core.patching import wrapped
from linreg_tb.watching.hooks.eager import EagerHooks
from linreg_tb.watching.hooks.owners import keras_3
from linreg_tb.watching.models import Models

MOST_TEST_BATCHES = 500


class KerasHooks:
    def __init__(self, models: Models, eager: EagerHooks) -> None:
        self._context, self._models, self._eager = models.context, models, eager
        self._traced_in_sight: WeakSet[Any] = WeakSet()

    def hook(self, hooks: ExitStack) -> None:
        if keras := keras_3():
            wrappers = dict(
                fit=self._fit, train_on_batch=self._fit, evaluate=self._evaluate, compile=self._compile
            )
            for name, wrapper in wrappers.items():
                hooks.enter_context(wrapped(keras.Model, name, wrapper))
            hooks.enter_context(wrapped(keras.optimizers.Optimizer, "apply", self._eager.optimizer_applies))

    def in_sight(self, model: Any) -> AbstractContextManager[None]:
        """Inside, each of the model's steps can be seen."""
        # A step that was traced before the watching began has left no note of what it differentiates.
        model.make_train_function(force=model not in self._traced_in_sight)
        self._traced_in_sight.add(model)
        # Keras counts the batches of arrays, and so never asks for one too many.
        is_counted = self._models.keras_arrays and model.steps_per_execution == 1
        return _stepwise(model, "train_function", iter if is_counted else _drawn_from)

    def _fit(self, original: Any, model: Any, *arguments: Any, **named: Any) -> Any:
        if not (self._context.listening and getattr(model, "compiled", False)):
            return original(model, *arguments, **named)
        with self._context.own_work():
            self._models.keras_arrays = _training_arrays(original, model, arguments, named)
        self._context.script.note_training()
        try:
            with self.in_sight(model):
                return original(model, *arguments, **named)
        finally:
            self._models.keras_arrays = []

    def _evaluate(self, original: Any, model: Any, *arguments: Any, **named: Any) -> Any:
        followed = self._eager.model_of(model.trainable_weights) if self._context.listening else None
        if not (followed and named.get("_use_cached_eval_dataset")):  # which only `fit` passes
            return original(model, *arguments, **named)
        self._eager.end_step()
        batches: list[dict[Any, Any]] = []

        def keep(inputs: list[Any]) -> None:
            if inputs and followed.seeks_test_rows and len(batches) < MOST_TEST_BATCHES:
                batches.append(
                    {at: each.numpy() for at, each in enumerate(inputs) if each.dtype.is_numpy_compatible}
                )

        model.make_test_function()
        self._eager.validating = keep
        try:
            with _stepwise(model, "test_function", _drawn_from):
                scores = original(model, *arguments, **named)
        finally:
            self._eager.validating = None
        with self._context.own_work(followed.notes):
            followed.take_validation(float(scores.get("loss", "nan")), batches)
        return scores

    def _compile(self, original: Any, model: Any, *arguments: Any, **named: Any) -> Any:
        """With another loss or optimiser, it is another training."""
        if self._context.listening and (followed := self._eager.model_of(model.trainable_weights)):
            self._eager.end_step()
            followed.close()
        return original(model, *arguments, **named)


def _training_arrays(fit: Any, model: Any, arguments: Any, named: Any) -> list[Any]:
    """So that the loss is over all the rows, however long an epoch is."""
    with suppress(TypeError):  # `fit` will say what is wrong with them
        given = inspect.signature(fit).bind(model, *arguments, **named).arguments
        data = [
            each
            for each in tf.nest.flatten([given.get(key) for key in ("x", "y", "sample_weight")])
            if each is not None
        ]
        if (
            fit.__name__ == "fit"
            and not given.get("steps_per_epoch")
            and all(hasattr(each, "__array__") for each in data)
        ):
            held_out = 0 if given.get("validation_data") is not None else given.get("validation_split", 0)
            return [np.asarray(each)[: math.floor(len(each) * (1 - held_out))] for each in data]
    return []


@contextmanager
def _stepwise(model: Any, name: str, draw: Callable[[Any], Iterator[Any]]) -> Iterator[None]:
    """Given a Python iterator, Keras calls its compiled step with each batch, where that can be seen."""
    function = getattr(model, name)

    def by_python(iterator: Any) -> Any:
        if not isinstance(iterator, tf.data.Iterator):
            return function(iterator)
        batches = draw(iterator)
        return function(chain([next(batches)], batches))

    vars(model)[name] = by_python
    try:
        yield
    finally:
        if getattr(model, name) is by_python:
            vars(model)[name] = function


def _drawn_from(iterator: Any) -> Iterator[Any]:
    """`next` is three times as quick, but has TensorFlow print a line at the end of the data."""
    while (batch := iterator.get_next_as_optional()).has_value():
        yield batch.get_value()
