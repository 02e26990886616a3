"""Note what is differentiated while a graph is traced. The graph itself does not record it."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any
from weakref import WeakKeyDictionary

from linreg_tb.core.backend import tf
from linreg_tb.core.patching import wrapped

# isort: split
from tensorflow.python.ops import gradients_util  # after the quiet import above


@dataclass(frozen=True)
class Derivative:
    """One call of `tape.gradient` or `tf.gradients`, as names of tensors in one graph."""

    loss: str
    gradients: dict[str, str]  # a variable's handle → ∂loss/∂variable, for those that have one


_noted: "WeakKeyDictionary[Any, list[Derivative]]" = WeakKeyDictionary()


def derivatives_in(graph: Any) -> list[Derivative]:
    return _noted.get(graph, [])


@contextmanager
def noting_derivatives() -> Iterator[None]:
    def tape_gradient(original: Any, tape: Any, target: Any, sources: Any, *more: Any, **named: Any) -> Any:
        return _note(target, sources, original(tape, target, sources, *more, **named))

    def graph_gradients(original: Any, ys: Any, xs: Any, *more: Any, **named: Any) -> Any:
        gradients = original(ys, xs, *more, **named)
        # With `src_graph`, TensorFlow is differentiating the inside of a call or a loop for itself.
        return gradients if "src_graph" in named else _note(ys, xs, gradients)

    with (
        wrapped(tf.GradientTape, "gradient", tape_gradient),
        wrapped(gradients_util, "_GradientsHelper", graph_gradients),
    ):
        yield


def handle_of(source: Any) -> Any:
    """The tensor that stands for a variable, be it Keras's, TensorFlow 2's or TensorFlow 1's."""
    if tf.is_tensor(source) and not hasattr(source, "assign"):
        return source
    return source.handle if hasattr(source, "handle") else source.op.outputs[0]


def _note(target: Any, sources: Any, gradients: Any) -> Any:
    loss, *others = tf.nest.flatten(target)
    if others or not tf.is_symbolic_tensor(loss):
        return gradients
    graph = loss.graph
    inside = {id(outside): inner for outside, inner in getattr(graph, "captures", ())}
    found = {}
    for source, gradient in zip(tf.nest.flatten(sources), tf.nest.flatten(gradients), strict=False):
        handle = handle_of(source)
        handle, gradient = inside.get(id(handle), handle), getattr(gradient, "values", gradient)
        if tf.is_symbolic_tensor(handle) and tf.is_symbolic_tensor(gradient):
            found[handle.name] = gradient.name
    noted = _noted.setdefault(graph, [])
    if (derivative := Derivative(loss.name, found)) not in noted:  # a watcher and a capture both note it
        noted.append(derivative)
    return gradients
