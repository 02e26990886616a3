"""From a GraphDef to pure data flow: calls inlined; reads, identities, no-ops and control edges gone."""

import re
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from linreg_tb.core.backend import tf
from linreg_tb.core.errors import InputError
from linreg_tb.graphs.capture import Captured, refuse_if_too_large
from linreg_tb.graphs.ops import Descent, Flow, Op, Shape, Tensor, consumers, definition_of

CALLS = {"PartitionedCall", "StatefulPartitionedCall"}
PLUMBING = {"Identity", "IdentityN", "NoOp", "ReadVariableOp"}
# The attributes that hold an op's functions, and how many of its first inputs they do not receive.
_CONTROL_FLOW = {"While": (("cond", "body"), 0), "If": (("then_branch", "else_branch"), 1)}
_BACKWARD = re.compile(r"(^|/)(gradient_tape|gradients)(_\d+)?/")


def flatten(captured: Captured) -> Flow:
    nodes = list(captured.graph_def.node)
    wanted = [*captured.outputs, *filter(None, [captured.loss])]
    flattener = _Flattener(captured)
    ops: list[Op] = []
    tensors: dict[str, Tensor] = {}
    flattener.add(_in_order(nodes, None if captured.is_function else wanted), tensors, ops)

    outputs = [tensors[_full(name)] for name in captured.outputs if _full(name) in tensors]
    readers, returned = consumers(ops), {each.op for each in outputs}
    ops = [op for op in ops if not op.is_leaf or readers[op] or op in returned]
    if not ops:
        raise InputError("The graph is empty: it computes nothing with TensorFlow.")
    return Flow(ops, outputs, tensors.get(_full(captured.loss or "")), flattener.descents)


class _Flattener:
    def __init__(self, captured: Captured) -> None:
        self.captured = captured
        self.functions = {each.signature.name: each for each in captured.graph_def.library.function}
        self.last_write: dict[Op, Op] = {}
        self.count = 0
        self.descents: list[Descent] = []

    def add(
        self,
        nodes: Iterable[Any],
        tensors: dict[str, Tensor],
        ops: list[Op],
        prefix: str = "",
        function: str = "",
        called_at: tuple[int, ...] = (),
    ) -> None:
        """Append to `ops` what these nodes compute. `tensors` holds what each name in them stands for."""
        for node in nodes:
            lines = (*self.captured.lines.get(function, {}).get(node.name, ()), *called_at)
            self.count += 1
            refuse_if_too_large(self.count)
            # Only the back edge of a v1 loop, or a call's result that is never made, is missing.
            inputs = [tensors[name] for name in map(_full, node.input) if name in tensors]
            ports = list(self._ports(node))
            if node.op in CALLS:
                results = self._inline(node.attr["f"].func.name, inputs, ops, f"{prefix}{node.name}/", lines)
            elif node.op == "ReadVariableOp":
                results = [self._read(node, inputs[0])]
            elif node.op in PLUMBING:
                results = inputs
            else:
                op = self._op(node, prefix, inputs, [dtype for _, dtype in ports])
                op.lines = tuple(dict.fromkeys(lines))
                ops.append(op)
                results = [Tensor(op, port) for port in range(len(ports))]
            for port, ((in_function, _), result) in enumerate(zip(ports, results, strict=False)):
                tensors[f"{node.name}:{port}"] = tensors[f"{node.name}:{in_function}"] = result
        for derivative in self.captured.derivatives.get(function, ()):
            gradients = {
                tensors[variable].op: tensors[gradient]
                for variable, gradient in derivative.gradients.items()
                if variable in tensors and gradient in tensors
            }
            if gradients and derivative.loss in tensors:
                self.descents.append(Descent(tensors[derivative.loss], gradients))

    def _inline(
        self, name: str, inputs: list[Tensor], ops: list[Op], prefix: str, called_at: tuple[int, ...] = ()
    ) -> list[Tensor]:
        function = self.functions[name]
        signature = function.signature
        tensors = {_full(arg.name): each for arg, each in zip(signature.input_arg, inputs, strict=False)}
        tensors |= {f"#{place}": each for place, each in enumerate(inputs)}
        self.add(_in_order(list(function.node_def)), tensors, ops, prefix, name, called_at)
        return [tensors[_full(function.ret[arg.name])] for arg in signature.output_arg]

    def _read(self, node: Any, handle: Tensor) -> Tensor:
        """A read stands for the variable, or for the write that it has to wait for."""
        variable = handle.op
        if variable.type == "Variable":
            variable.dtypes = [tf.as_dtype(node.attr["dtype"].type)]
            variable.shapes = _shapes(node) or variable.shapes
        waits = self.captured.is_function or len(node.input) > 1
        if waits and (write := self.last_write.get(variable)):
            write.shapes, write.dtypes = variable.shapes, variable.dtypes
            return Tensor(write)
        return handle

    def _op(self, node: Any, prefix: str, inputs: list[Tensor], dtypes: list[Any]) -> Op:
        name = prefix + node.name
        op = Op(name, node.op, inputs, node.attr, _shapes(node), dtypes, bool(_BACKWARD.search(name)))
        if name in self.captured.constants:
            value = tf.compat.v1.AttrValue(tensor=tf.make_tensor_proto(self.captured.constants[name]))
            op.type, op.attrs = "Const", {"dtype": node.attr["dtype"], "value": value}
        elif name in self.captured.variables or (not inputs and dtypes == [tf.resource]):
            op.type, op.title = "Variable", self.captured.variables.get(name, name)
            op.trainable = name in self.captured.trainable
            if spec := self.captured.specs.get(name):  # a variable that is only looked up is never read
                op.dtypes, op.shapes = [spec.dtype], [_shape(spec.shape.as_proto())]
            elif node.op == "VarHandleOp":
                op.dtypes = [tf.as_dtype(node.attr["dtype"].type)]
                op.shapes = [_shape(node.attr["shape"].shape)]
        elif op.type == "Placeholder":
            op.title = name
        elif op.written:
            self.last_write[op.written] = op
        elif control := _CONTROL_FLOW.get(op.type.removeprefix("Stateless")):
            parts, skipped = control
            earlier_writes = dict(self.last_write)
            for part in parts:
                self._inline(node.attr[part].func.name, inputs[skipped:], op.inside, f"{name}/{part}/")
                self.last_write = dict(earlier_writes)  # nothing outside may point into the body
        if op.type == "Const" and Tensor(op).shape:
            op.title = self._array_name(op)
        return op

    def _array_name(self, constant: Op) -> str:
        """What the code calls a constant, if it has one array with those numbers."""
        alike = {
            name: e for name, e in self.captured.arrays.items() if tuple(e.shape) == Tensor(constant).shape
        }
        value = constant.value if alike else ()
        names = [name for name, each in alike.items() if np.array_equal(each, value)]
        return names[0] if len(names) == 1 else ""

    def _ports(self, node: Any) -> Iterator[tuple[str, Any]]:
        """Each output's type, and its name inside a function, where "z:0" stands for a plain "0"."""
        function = self.functions.get(node.op)
        definition = function.signature if function else definition_of(node.op)

        def attr(name: str) -> Any:
            if name in node.attr:
                return node.attr[name]
            return next(each.default_value for each in definition.attr if each.name == name)

        for arg in definition.output_arg:
            if arg.type_list_attr:
                types = list(attr(arg.type_list_attr).list.type)
            else:
                types = [arg.type or attr(arg.type_attr).type]
                types *= attr(arg.number_attr).i if arg.number_attr else 1
            for index, each in enumerate(types):
                yield f"{arg.name}:{index}", tf.as_dtype(each)


def _full(name: str) -> str:
    return name if ":" in name else f"{name}:0"


def _shapes(node: Any) -> list[Shape]:
    if "_output_shapes" not in node.attr:
        return []
    return [_shape(each) for each in node.attr["_output_shapes"].list.shape]


def _shape(stored: Any) -> Shape:
    return None if stored.unknown_rank else tuple(dim.size if dim.size >= 0 else None for dim in stored.dim)


def _in_order(nodes: list[Any], wanted: list[str] | None = None) -> list[Any]:
    """The nodes that `wanted` needs (or all), each after its inputs and otherwise as they were made."""
    position = {node.name: index for index, node in enumerate(nodes)}

    def positions(names: Iterable[str]) -> list[int]:
        found = (position.get(name.lstrip("^").partition(":")[0]) for name in names)
        return sorted(index for index in found if index is not None)

    ordered: list[int] = []
    seen: set[int] = set()
    stack = [(-1, iter(range(len(nodes)) if wanted is None else positions(wanted)))]
    while stack:  # depth first, without recursion: a chain may be 100,000 ops long
        index, inputs = stack[-1]
        unseen = next((each for each in inputs if each not in seen), None)
        if unseen is not None:
            seen.add(unseen)
            stack.append((unseen, iter(positions(nodes[unseen].input))))
        else:
            ordered.append(index)
            stack.pop()
    needed = [nodes[index] for index in ordered[:-1]]
    return needed if wanted is None else _in_order([nodes[index] for index in sorted(seen)])
