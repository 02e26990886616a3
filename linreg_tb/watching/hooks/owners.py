"""Tie ops to the script's lines. A layer's ops belong to the line that made the layer, not to `fit`."""

from collections.abc import Callable
from contextlib import ExitStack
from typing import Any
from weakref import WeakKeyDictionary, WeakSet

from linreg_tb.core.backend import tf
from linreg_tb.core.patching import wrapped
from linreg_tb.graphs.differentiation import handle_of
from linreg_tb.watching.script import Script


class Owners:
    def __init__(self, script: Script) -> None:
        self._script = script
        self._made_at: WeakKeyDictionary[Any, tuple[int, ...]] = WeakKeyDictionary()
        self._owned: WeakKeyDictionary[Any, list[tuple[range, tuple[int, ...]]]] = WeakKeyDictionary()
        self._layers: WeakSet[Any] = WeakSet()
        self._at_work: list[tuple[str, tuple[int, ...]]] = []  # each one's name scope and line

    def hook(self, hooks: ExitStack) -> None:
        old_optimizer = tf.compat.v1.train.Optimizer
        making = [(old_optimizer, "__init__")]
        working = [(old_optimizer, "apply_gradients")]
        if keras := keras_3():
            layer, optimizer = keras.layers.Layer, keras.optimizers.Optimizer
            making += [
                (layer, "_initialize_tracker"),
                (keras.losses.Loss, "__init__"),
                (optimizer, "__init__"),
            ]
            working += [(layer, "__call__"), (keras.losses.Loss, "__call__"), (optimizer, "apply")]
            hooks.enter_context(wrapped(keras.Model, "compile", self._compiling))
            hooks.enter_context(wrapped(keras.Model, "_compute_loss", self._computing_loss))
        for places, wrapper in ((making, self._making), (working, self._working)):
            for owner, name in places:
                hooks.enter_context(wrapped(owner, name, wrapper))

    @property
    def scope_now(self) -> str:
        return "".join(scope for scope, _ in self._at_work)

    def lines_now(self) -> tuple[int, ...]:
        return next((at for _, at in self._at_work[::-1] if at), ())[:1] + self._script.lines_now()

    def lines_in(self, graph: Any, ops: Any = None) -> dict[str, tuple[int, ...]]:
        owned = self._owned.get(graph, [])  # the innermost first
        places = {op: place for place, op in enumerate(graph.get_operations())}
        return {
            op.name: next((made_at[:1] for span, made_at in owned if places[op] in span), ())
            + self._script.lines((frame.filename, frame.lineno) for frame in list(op.traceback or ())[::-1])
            for op in (places if ops is None else ops)
        }

    def frozen(self) -> set[int]:
        """The handles, by id, of the weights that Keras was told not to train."""
        return {id(handle_of(each)) for layer in self._layers for each in layer.non_trainable_weights}

    def _making(self, original: Any, thing: Any, *arguments: Any, **named: Any) -> Any:
        if not self._at_work:  # Keras makes losses and layers of its own as it goes
            self._made_at.setdefault(thing, self._script.lines_now())
        return original(thing, *arguments, **named)

    def _compiling(self, original: Any, model: Any, *arguments: Any, **named: Any) -> Any:
        result = original(model, *arguments, **named)
        if loss := getattr(model, "_compile_loss", None):
            self._made_at[loss] = self._script.lines_now()
        return result

    def _computing_loss(self, original: Any, model: Any, *arguments: Any, **named: Any) -> Any:
        made_at = self._made_at.get(model._compile_loss, ()) if model._compile_loss else ()
        return self._as(("compile_loss/", made_at), lambda: original(model, *arguments, **named))

    def _working(self, original: Any, thing: Any, *arguments: Any, **named: Any) -> Any:
        if is_layer := hasattr(thing, "non_trainable_weights"):
            self._layers.add(thing)
        # What the script's own `call` does belongs to its own lines.
        own = is_layer and not type(thing).__module__.startswith("keras")
        scope, made_at = (
            f"{getattr(thing, 'name', 'optimizer')}/",
            () if own else self._made_at.get(thing, ()),
        )
        return self._as((scope, made_at), lambda: original(thing, *arguments, **named))

    def _as(self, owner: tuple[str, tuple[int, ...]], work: Callable[[], Any]) -> Any:
        graph = None if tf.executing_eagerly() or not owner[1] else tf.compat.v1.get_default_graph()
        first = graph.num_operations() if graph else 0
        self._at_work.append(owner)
        try:
            return work()
        finally:
            self._at_work.pop()
            if graph:
                self._owned.setdefault(graph, []).append((range(first, graph.num_operations()), owner[1]))


def keras_3() -> Any:
    """None where the script's Keras runs on another library, and so makes no TensorFlow ops."""
    import keras

    return keras if keras.backend.backend() == "tensorflow" else None
