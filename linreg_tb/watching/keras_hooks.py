"""Keras's steps are calls of a function like any other. This adds what only Keras knows."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from itertools import chain
from typing import TYPE_CHECKING, Any
from weakref import WeakSet

from linreg_tb.core.backend import tf
from linreg_tb.core.patching import wrapped
from linreg_tb.watching.eager import EagerHooks
from linreg_tb.watching.owners import keras_3

if TYPE_CHECKING:
    from linreg_tb.watching.watcher import Watcher


class KerasHooks:
    def __init__(self, watcher: "Watcher", eager: EagerHooks) -> None:
        self._watcher, self._eager = watcher, eager
        self._traced_in_sight: WeakSet[Any] = WeakSet()

    def hook(self, hooks: ExitStack) -> None:
        if keras := keras_3():
            wrappers = dict(
                fit=self._fit, train_on_batch=self._fit, evaluate=self._evaluate, compile=self._compile
            )
            for name, wrapper in wrappers.items():
                hooks.enter_context(wrapped(keras.Model, name, wrapper))

    @contextmanager
    def stepwise(self, model: Any) -> Iterator[None]:
        """Given a Python iterator, Keras calls its compiled step with each batch, where that can be seen."""
        # A step that was traced before the watching began has left no note of what it differentiates.
        model.make_train_function(force=model not in self._traced_in_sight)
        self._traced_in_sight.add(model)
        train = model.train_function

        def train_in_sight(iterator: Any) -> Any:
            if not isinstance(iterator, tf.data.Iterator):
                return train(iterator)
            batches = _drawn_from(iterator)
            return train(chain([next(batches)], batches))

        model.train_function = train_in_sight
        try:
            yield
        finally:
            if model.train_function is train_in_sight:
                model.train_function = train

    def _fit(self, original: Any, model: Any, *arguments: Any, **named: Any) -> Any:
        if not (self._watcher.listening and getattr(model, "compiled", False)):
            return original(model, *arguments, **named)
        with self.stepwise(model):
            return original(model, *arguments, **named)

    def _evaluate(self, original: Any, model: Any, *arguments: Any, **named: Any) -> Any:
        followed = self._eager.model_of(model.trainable_weights) if self._watcher.listening else None
        if not (followed and named.get("_use_cached_eval_dataset")):  # which only `fit` passes
            return original(model, *arguments, **named)
        batches: list[list[Any]] = []
        self._eager.validation = batches if followed.seeks_test_rows else _Forgetful()
        try:
            scores = original(model, *arguments, **named)
        finally:
            self._eager.validation = None
        with self._watcher.own_work(followed):
            arrays = [[each.numpy() for each in batch if each.dtype.is_numpy_compatible] for batch in batches]
            followed.take_validation(
                float(scores.get("loss", "nan")), [dict(enumerate(each)) for each in arrays]
            )
        return scores

    def _compile(self, original: Any, model: Any, *arguments: Any, **named: Any) -> Any:
        """With another loss or optimiser, it is another training."""
        if self._watcher.listening and (followed := self._eager.model_of(model.trainable_weights)):
            self._eager.end_step()
            followed.close()
        return original(model, *arguments, **named)


class _Forgetful(list[list[Any]]):
    def append(self, _: list[Any]) -> None:
        pass


def _drawn_from(iterator: Any) -> Iterator[Any]:
    """`next` would have TensorFlow print a line at the end of the data."""
    while (batch := iterator.get_next_as_optional()).has_value():
        yield batch.get_value()
