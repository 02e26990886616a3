"""The numbers on the wires: run a copy of the graph's ops in which every variable is an input."""

import math
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from linreg_tb.core.backend import tf
from linreg_tb.core.errors import InputError
from linreg_tb.graphs.diagram import Numbers
from linreg_tb.graphs.ops import Op, Tensor, ancestors, descendants
from linreg_tb.graphs.simplify import Legible
from linreg_tb.graphs.text import shape_text
from linreg_tb.graphs.updates import state_name

# isort: split
from tensorflow.core.protobuf.config_pb2 import CallableOptions  # after the quiet import above

SMALL = 6  # a tensor of up to this many numbers is kept whole
_Results = dict[tuple[str, str], Any]  # by section of `Numbers`, and symbol
_Run = Callable[[Mapping[Op, ArrayLike]], _Results]
Feeds = Mapping[Any, ArrayLike]  # by a leaf of `Legible.flow`, or by its name


class Evaluator:
    """Gives one step's `Numbers`. Whatever depends on something that was not fed is left out."""

    def __init__(self, legible: Legible) -> None:
        self._legible = legible
        leaves = [op for op in legible.flow.ops if op.is_leaf]
        self._leaves = {state_name(op): op for op in leaves if op not in legible.symbols}
        self._leaves |= {legible.symbols[op]: op for op in leaves if op in legible.symbols}
        self._leaves = {op.title: op for op in leaves} | self._leaves
        self._runs: dict[frozenset[Op], _Run] = {}

    def __call__(self, feeds: Feeds, after: Feeds | None = None) -> Numbers:
        """`feeds` holds inputs and variables before the step, and `after` the variables after it."""
        fed = self._by_leaf(feeds)
        if (leaves := frozenset(fed)) not in self._runs:
            self._runs[leaves] = self._prepare(list(fed))
        numbers: Numbers = {"values": {}, "gradients": {}, "after": {}, "rates": {}}
        with np.errstate(all="ignore"):  # a run that diverges has numbers worth showing too
            results = self._runs[leaves](fed)
            results |= _descended(results)
            for op, value in self._by_leaf(after or {}).items():
                if op in self._legible.symbols:
                    results["after", self._legible.symbols[op]] = _shaped(value, op)
            for (section, symbol), value in results.items():
                numbers[section][symbol] = _safe(float(value)) if section == "rates" else _stored(value)
        return numbers

    def _by_leaf(self, feeds: Feeds) -> dict[Op, ArrayLike]:
        found = {self._leaves.get(key, key): value for key, value in feeds.items()}
        return {op: value for op, value in found.items() if isinstance(op, Op)}

    def _prepare(self, fed: list[Op]) -> _Run:
        legible, ops = self._legible, self._legible.flow.ops
        with tf.Graph().as_default() as graph:
            given = set(fed)
            unknown = descendants((op for op in ops if op not in given and _is_opaque(op, graph)), ops)
            wanted = {key: each for key, each in _wanted(legible).items() if each.op not in unknown}
            loss = legible.loss if legible.loss and legible.loss.op not in unknown else None
            needed = ancestors([*given, *(each.op for each in [*wanted.values(), loss] if each)])
            copies = _copy([op for op in ops if op in needed], graph)
            fetches = {key: copies[each.op].outputs[each.port] for key, each in wanted.items()}
            if loss:
                fetches = _gradients(copies[loss.op].outputs[loss.port], fetches) | fetches
            ends = [tf.identity(each) for each in fetches.values()]  # what is fed cannot be fetched as well
        if not fetches:
            return lambda feeds: {}
        call = _callable(graph, [copies[op].outputs[0] for op in fed], ends)

        def run(feeds: Mapping[Op, ArrayLike]) -> _Results:
            arrays = [_shaped(feeds[op], op) for op in fed]
            try:
                return dict(zip(fetches, call(*arrays), strict=True))
            except tf.errors.InvalidArgumentError as error:
                raise InputError(f"The values do not fit the graph: {error.message}") from error

        return run


def _callable(graph: Any, feeds: list[Any], fetches: list[Any]) -> Any:
    """`Session.run` would spend longer on reading its arguments, and on optimising, than on these few ops."""
    config = tf.compat.v1.ConfigProto(device_count={"GPU": 0}, inter_op_parallelism_threads=-1)
    config.graph_options.rewrite_options.disable_meta_optimizer = True
    config.graph_options.optimizer_options.opt_level = tf.compat.v1.OptimizerOptions.L0
    options = CallableOptions(feed=[each.name for each in feeds], fetch=[each.name for each in fetches])
    return tf.compat.v1.Session(graph=graph, config=config)._make_callable_from_options(options)


def _descended(results: _Results) -> _Results:
    """The variables after a step of plain descent, which needs no state to work out."""
    after = {}
    for (section, symbol), rate in results.items():
        if section == "rates" and ("gradients", symbol) in results and ("values", symbol) in results:
            old = results["values", symbol]
            after["after", symbol] = old - rate * np.reshape(results["gradients", symbol], np.shape(old))
    return after


def _is_opaque(op: Op, graph: Any) -> bool:
    """Whether the op's result is not a function of its inputs alone, or needs more than the op to compute."""
    calls = any(value.HasField("func") or value.list.func for value in op.attrs.values())
    return op.is_leaf or calls or bool(op.written) or bool(graph.op_def_for_type(op.type).is_stateful)


def _wanted(legible: Legible) -> dict[tuple[str, str], Tensor]:
    results = [group.result for group in legible.groups if group.result]
    shown = [*results, *(each.variable for each in legible.updates if each.variable in legible.symbols)]
    wanted = {
        ("values", legible.symbols[op]): Tensor(op)
        for op in shown
        if op.dtypes and (op.dtypes[0].is_floating or op.dtypes[0].is_integer or op.dtypes[0].is_bool)
    }
    for update in legible.updates:
        if (symbol := legible.symbols.get(update.variable)) and update.gradient:
            wanted["gradients", symbol] = update.gradient
            if update.rate:
                wanted["rates", symbol] = update.rate
    return wanted


def _copy(ops: list[Op], graph: Any) -> dict[Op, Any]:
    graph_def = tf.compat.v1.GraphDef(versions=graph.graph_def_versions)
    names = {op: f"op{index}" for index, op in enumerate(ops)}
    for op, name in names.items():
        if op.is_leaf:
            node = graph_def.node.add(name=name, op="Placeholder")
            node.attr["dtype"].type = op.dtypes[0].base_dtype.as_datatype_enum
            shape = Tensor(op).shape if op.type == "Variable" else None  # a batch may have any size
            node.attr["shape"].shape.CopyFrom(tf.TensorShape(shape).as_proto())
        else:
            attrs = {key: value for key, value in op.attrs.items() if not key.startswith("_")}
            inputs = [f"{names[each.op]}:{each.port}" for each in op.inputs]
            graph_def.node.add(name=name, op=op.type, input=inputs, attr=attrs)
    copies = tf.graph_util.import_graph_def(graph_def, return_elements=list(names.values()), name="")
    return dict(zip(ops, copies or [], strict=True))


def _gradients(loss: Any, fetches: _Results) -> _Results:
    """The traced graph keeps the gradients of its variables only, so differentiate again for the rest."""
    values = {symbol: each for (section, symbol), each in fetches.items() if section == "values"}
    values = {symbol: each for symbol, each in values.items() if each.dtype.is_floating}
    found = zip(values, tf.gradients(loss, list(values.values())), strict=True)
    return {("gradients", symbol): tf.convert_to_tensor(each) for symbol, each in found if each is not None}


def _shaped(value: ArrayLike, op: Op) -> NDArray[Any]:
    array, shape = np.asarray(value, op.dtypes[0].as_numpy_dtype), Tensor(op).shape
    if shape is None or (op.type == "Placeholder" and len(shape) == array.ndim):
        return array
    try:
        return array.reshape([-1 if size is None else size for size in shape])
    except ValueError:
        raise InputError(
            f"{op.title} has shape {array.shape}, but the graph takes {shape_text(shape)}."
        ) from None


def _stored(value: ArrayLike) -> dict[str, Any]:
    array = np.asarray(value, np.float64)
    flat = array.ravel()
    if flat.size <= SMALL:
        return {"shape": list(array.shape), "values": [_safe(each) for each in flat.tolist()]}
    summary = {
        "min": flat.min(),
        "max": flat.max(),
        "mean": flat.sum() / flat.size,
        "norm": math.sqrt(flat @ flat),
    }
    return {"shape": list(array.shape), **{key: _safe(float(each)) for key, each in summary.items()}}


def _safe(number: float) -> float | str:
    return number if math.isfinite(number) else str(number)
