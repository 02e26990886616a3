"""Trace anything that TensorFlow can run into one form. Nothing is run, so no variable changes."""

import inspect
import re
import zipfile
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from numbers import Real
from pathlib import Path
from typing import Any

import numpy as np

from linreg_tb.core.backend import tf
from linreg_tb.core.errors import InputError
from linreg_tb.core.limits import MAX_GRAPH_NODES
from linreg_tb.graphs.differentiation import Derivative, derivatives_in, noting_derivatives

# isort: split
from tensorflow.python.ops.handle_data_util import get_resource_handle_data  # after the quiet import above

# What a v1 graph holds for each variable, and for saving it, whether or not it is used.
_SET_UP = re.compile(r"/Initializer/|/IsInitialized/|/initial_value$|/read$|/Read/|^save(_\d+)?/")


@dataclass(frozen=True)
class Captured:
    """A GraphDef, with what it does not say about itself. Keys and entries are names in that graph."""

    graph_def: Any
    variables: Mapping[str, str]  # node → its name for people, "" if it has none
    trainable: frozenset[str]
    outputs: tuple[str, ...]
    loss: str | None = None
    constants: Mapping[str, Any] = field(default_factory=dict)  # eager tensors that a function closed over
    is_function: bool = True  # a function runs all its ops in order; a session, only those it is asked for
    # These two are by function of the GraphDef's library, with "" for the graph itself.
    derivatives: Mapping[str, Sequence[Derivative]] = field(default_factory=dict)
    lines: Mapping[str, Mapping[str, tuple[int, ...]]] = field(default_factory=dict)  # node → see `Op.lines`
    name: str = ""  # of the Python function
    specs: Mapping[str, Any] = field(default_factory=dict)  # each variable's type and shape, by node
    arrays: Mapping[str, Any] = field(default_factory=dict)  # those that the code has names for, by name


def capture(
    thing: Any,
    *example_inputs: Any,
    names: Sequence[tuple[Any, str]] | None = None,
    outputs: Sequence[Any] | None = None,
    loss: Any = None,
) -> Captured:
    """The graph of a function, a tf.Module, a v1 Graph or a Keras model.

    `names` pairs variables with the names to show. For a v1 Graph, `outputs` are the ops and tensors
    that are really run, and `loss` is the loss tensor.
    """
    if isinstance(thing, tf.Graph):
        if example_inputs:
            raise InputError("A v1 Graph takes no example inputs: its placeholders have their shapes.")
        return _from_graph(thing, names or (), outputs, loss)
    if outputs is not None or loss is not None:
        raise InputError("`outputs` and `loss` are for a v1 Graph. A function's are found from its graph.")
    if not callable(thing):
        raise InputError(
            f"A {type(thing).__name__} has no graph. "
            "Give a function, a tf.Module with __call__, a v1 Graph or a Keras model."
        )
    try:
        with noting_derivatives():
            graph = _trace(thing, [_as_argument(each) for each in example_inputs]).graph
    except Exception as error:  # tracing runs the user's code, which may raise anything
        cause = str(error).strip().rpartition("\n\n    ")[2]  # AutoGraph puts a traceback first
        raise InputError(f"TensorFlow could not trace this with the example inputs given: {cause}") from error

    refuse_if_too_large(len(graph.get_operations()))
    node_of = {id(outside): inside.op.name for outside, inside in graph.captures}
    own = [(each, given_name(each)) for each in graph.variables]
    unnamed = {id(each) for each, name in own if not name}
    in_python = [(each, name) for name, each in _python_names(thing) if id(each) in unnamed]
    named = [*own, *in_python, *(names or ())]
    return Captured(
        graph.as_graph_def(add_shapes=True),
        variables={node_of[id(each.handle)]: name for each, name in named if id(each.handle) in node_of},
        trainable=frozenset(node_of.get(id(each.handle), "") for each in graph.trainable_variables),
        outputs=tuple(each.name for each in graph.outputs),
        constants={
            inside.op.name: outside
            for outside, inside in graph.captures
            if outside.dtype.is_numpy_compatible and not tf.is_symbolic_tensor(outside)
        },
        derivatives=derivatives_of(graph),
        name=getattr(thing, "__name__", ""),
        specs={
            inside.op.name: tf.TensorSpec(held.shape, held.dtype)
            for outside, inside in graph.captures
            if outside.dtype == tf.resource
            for held in get_resource_handle_data(inside).shape_and_type[:1]
        },
        arrays={name: each for name, each in _python_names(thing) if _is_array(each)},
    )


def capture_file(path: Path) -> Captured:
    """The forward pass of the model in a .keras file. Keras's safe mode runs no code that is stored there."""
    if not zipfile.is_zipfile(path):
        raise InputError(f"{path} is not a Keras model: a .keras file is a zip archive.")
    try:
        model = tf.keras.models.load_model(path, compile=False, safe_mode=True)
    except Exception as error:  # Keras raises many kinds, and appends the model's whole description
        cause = re.split(r"\n|(?<=\.) ", str(error).rpartition("Exception encountered: ")[2])[0]
        raise InputError(
            f"Keras cannot load {path}: {cause} "
            "If it has layers of your own, load it in Python and call linreg_tb.write_graph(model)."
        ) from error
    return capture(model)


def derivatives_of(graph: Any, name: str = "") -> dict[str, list[Derivative]]:
    """Those noted in a graph, and in each function that it calls."""
    functions = functions_of(graph) | ({name: graph} if name else {})
    found = {"": [] if name else derivatives_in(graph)}
    for function, inner in functions.items():
        # A function's definition renames its inputs, so they go by their places.
        places = {each.name: f"#{place}" for place, each in enumerate(inner.inputs)}
        found[function] = [
            Derivative(each.loss, {places.get(key, key): value for key, value in each.gradients.items()})
            for each in derivatives_in(inner)
        ]
    return {function: noted for function, noted in found.items() if noted}


def functions_of(graph: Any) -> dict[str, Any]:
    """The graph of each function in a graph's library, by the function's name."""
    found: dict[str, Any] = {}
    for name, function in graph._functions.items():
        if inner := getattr(function, "_cached_graph", None):
            found |= {name: inner, **functions_of(inner)}
    return found


def refuse_if_too_large(nodes: int) -> None:
    if nodes > MAX_GRAPH_NODES:
        raise InputError(f"The graph has more than {MAX_GRAPH_NODES:,} nodes. Give a part of it.")


def _trace(thing: Any, arguments: list[Any]) -> Any:
    if isinstance(thing, tf.types.experimental.ConcreteFunction):
        return thing
    if hasattr(thing, "compute_output_spec"):  # a Keras model or layer, told without loading Keras
        return _trace_keras(thing, arguments)
    if not isinstance(thing, tf.types.experimental.PolymorphicFunction):
        # An object's own __call__ has the signature that names the inputs.
        thing = tf.function(thing.__call__ if isinstance(thing, tf.Module) else thing)
    if not arguments and thing.experimental_get_tracing_count():
        return thing._list_all_concrete_functions()[-1]  # as it was last traced
    return thing.get_concrete_function(*arguments)


def _trace_keras(model: Any, arguments: list[Any]) -> Any:
    if len(arguments) == 2 and getattr(model, "compiled", False):
        step = tf.function(lambda X, y: model.train_step((X, y)), autograph=False)
        return step.get_concrete_function(*arguments)
    inputs = arguments or [
        tf.TensorSpec(each.shape, each.dtype, each.name if len(model.inputs) > 1 else None)
        for each in model.inputs
    ]
    return tf.function(lambda X: model(X)).get_concrete_function(inputs[0] if len(inputs) == 1 else inputs)


def _as_argument(example: Any) -> Any:
    """A list of numbers stands for one tensor; tf.function would take each number as a constant."""
    if isinstance(example, list) and all(isinstance(each, Real) for each in tf.nest.flatten(example)):
        return tf.constant(example)
    return example


def _is_array(thing: Any) -> bool:
    return isinstance(thing, np.ndarray | tf.Tensor) and not tf.is_symbolic_tensor(thing)


def given_name(variable: Any) -> str:
    """Empty if the name is only the one that TensorFlow or Keras makes up."""
    name: str = variable.name.removesuffix(":0")
    return "" if re.fullmatch(r"(.*/)?[Vv]ariable(_\d+)?", name) else name


def _python_names(thing: Any) -> Iterable[tuple[str, Any]]:
    """What the user's code calls things: the best name for a variable that was given none."""
    function = inspect.unwrap(getattr(thing, "python_function", thing))
    yield from getattr(getattr(function, "__self__", thing), "__dict__", {}).items()
    if inspect.isfunction(function):
        yield from function.__globals__.items()
        yield from inspect.getclosurevars(function).nonlocals.items()


def _from_graph(
    graph: Any, names: Sequence[tuple[Any, str]], outputs: Sequence[Any] | None, loss: Any
) -> Captured:
    ops = graph.get_operations()
    refuse_if_too_large(len(ops))
    variables = graph.get_collection("variables") + graph.get_collection("local_variables")
    if outputs is None:
        set_up = {each.initializer for each in variables} | {op for op in ops if _SET_UP.search(op.name)}
        set_up |= {op for op in ops if op.type == "NoOp" and set_up.issuperset(op.control_inputs)}
        read = {each.op for op in ops for each in op.inputs}
        outputs = [op for op in ops if op not in set_up and op not in read]
    try:
        run = [graph.as_graph_element(each).name for each in tf.nest.flatten(outputs)]
        loss_name = None if loss is None else graph.as_graph_element(loss).name
    except (KeyError, TypeError, ValueError) as error:
        raise InputError(f"`outputs` and `loss` must be parts of the graph: {error}") from error
    named = [*((each, given_name(each)) for each in variables), *names]
    return Captured(
        graph.as_graph_def(add_shapes=True),
        variables={each.op.name: name for each, name in named},
        trainable=frozenset(each.op.name for each in variables if each.trainable),
        outputs=tuple(run),
        loss=loss_name,
        is_function=False,
        derivatives=derivatives_of(graph),
    )
