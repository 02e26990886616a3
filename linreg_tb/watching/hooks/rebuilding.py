"""An eager step has no graph. This makes one from the ops that were seen to run."""

from collections import Counter
from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from typing import Any

from linreg_tb.core.backend import tf
from linreg_tb.graphs.capture import Captured, derivatives_of
from linreg_tb.graphs.differentiation import Derivative
from linreg_tb.watching.hooks.functions import captured_function, graphs_in
from linreg_tb.watching.hooks.owners import Owners
from linreg_tb.watching.hooks.window import Call, Slice

# isort: split
from tensorflow.python.framework.op_def_library import value_to_attr_value  # after the quiet import above


@dataclass(frozen=True)
class EagerStep:
    """Its leaves' keys are their places, and its variables' keys are their handles' ids."""

    ops: Slice
    loss: Any  # None if it is inside a function, or was never differentiated
    gradients: Mapping[int, Any]
    scores: list[Any]  # with no loss, the numbers that may be it
    owners: Owners

    def captured(self, inputs: Collection[Any], names: Mapping[Any, str]) -> tuple[Captured, dict[Any, str]]:
        """Also gives each key's node. Leaves that are not among the `inputs` become constants."""
        keys = {id(leaf): place for place, leaf in enumerate(self.ops.leaves)}
        keys |= {id(handle): id(handle) for handle in self.ops.handles}
        (call, *others) = self.ops.calls
        if call.function and not others:
            return self._of_function(call, keys, inputs, names)
        builder, nodes = _Builder(self.owners), {}
        for handle in self.ops.handles:
            nodes[id(handle)] = builder.variable(handle, names.get(id(handle), ""))
        for place, leaf in enumerate(self.ops.leaves):
            nodes[place] = builder.leaf(leaf, place in inputs)
        for call in self.ops.calls:
            builder.call(call)
        made = builder.tensors
        if loss := made.get(id(self.loss)):
            gradients = {
                made[key]: made[id(each)]
                for key, each in self.gradients.items()
                if id(each) in made and key in made
            }
            builder.derivatives[""] = [Derivative(loss, gradients)]
        captured = Captured(
            builder.graph_def,
            variables={nodes[id(handle)]: names.get(id(handle), "") for handle in self.ops.handles},
            trainable=frozenset(),
            outputs=tuple(made[id(each)] for each in self.scores if id(each) in made),
            loss=loss,
            derivatives=builder.derivatives,
            lines=builder.lines,
        )
        return captured, nodes

    def _of_function(
        self, call: Call, keys: dict[int, int], inputs: Collection[Any], names: Mapping[Any, str]
    ) -> tuple[Captured, dict[Any, str]]:
        graph = call.function.graph
        lines = {name: self.owners.lines_in(each) for name, each in graphs_in(graph).items()}
        lines[""] = {node: (*own, *call.lines) for node, own in lines[""].items()}
        given = [
            (keys[id(outer)], inner.op.name, outer)
            for outer, inner in zip(call.inputs, graph.inputs, strict=True)
        ]
        captured = replace(
            captured_function(graph, lines),
            variables={node: names.get(key, "") for key, node, outer in given if outer.dtype is tf.resource},
            constants={
                node: outer
                for key, node, outer in given
                if outer.dtype.is_numpy_compatible and key not in inputs
            },
        )
        # A tensor that is passed twice has one key, so its second node reads the first.
        nodes: dict[Any, str] = {}
        for key, node, outer in given:
            if nodes.setdefault(key, node) != node and key in inputs:
                twin = next(each for each in captured.graph_def.node if each.name == node)
                twin.op, twin.attr["T"].type = "Identity", outer.dtype.as_datatype_enum
                twin.input.append(nodes[key])
        return captured, nodes


class _Builder:
    def __init__(self, owners: Owners) -> None:
        self._owners, self._scratch = owners, tf.Graph()
        self.graph_def = tf.compat.v1.GraphDef(versions=self._scratch.graph_def_versions)
        self.tensors: dict[int, str] = {}  # the name of each eager tensor, by its id
        self.lines: dict[str, dict[str, tuple[int, ...]]] = {"": {}}
        self.derivatives: dict[str, list[Derivative]] = {}
        self._taken: Counter[str] = Counter()

    def variable(self, handle: Any, name: str) -> str:
        held = handle._handle_data.shape_and_type[0]
        plain = "".join(each if each.isascii() and (each.isalnum() or each == "/") else "_" for each in name)
        node = self._node(plain.strip("_/") or "Variable", "VarHandleOp", [handle])
        node.attr["dtype"].type = held.dtype
        node.attr["shape"].shape.CopyFrom(held.shape)
        return str(node.name)

    def leaf(self, tensor: Any, is_input: bool) -> str:
        kind = "Placeholder" if is_input or not tensor.dtype.is_numpy_compatible else "Const"
        node = self._node(kind, kind, [tensor])
        node.attr["dtype"].type = tensor.dtype.as_datatype_enum
        if kind == "Const":
            node.attr["value"].tensor.CopyFrom(tf.make_tensor_proto(tensor.numpy(), tensor.dtype))
        return str(node.name)

    def call(self, call: Call) -> None:
        inputs = [self.tensors[id(each)] for each in call.inputs]
        kind = "StatefulPartitionedCall" if call.function else call.type
        node = self._node(call.scope + kind, kind, call.outputs)
        node.input.extend(inputs)
        self.lines[""][node.name] = call.lines
        if call.function:
            self._link(node, call)
            return
        kinds = {each.name: each.type for each in self._scratch.op_def_for_type(kind).attr}
        for key, value in zip(call.attrs[::2], call.attrs[1::2], strict=True):
            if value is not None and key in kinds:
                node.attr[key].CopyFrom(value_to_attr_value(value, kinds[key], key))

    def _link(self, node: Any, call: Call) -> None:
        name, graph = call.function.name, call.function.graph
        node.attr["f"].func.name = name
        node.attr["Tin"].list.type.extend(each.dtype.as_datatype_enum for each in call.inputs)
        node.attr["Tout"].list.type.extend(each.dtype.as_datatype_enum for each in call.outputs)
        if name in self.lines:
            return
        self.derivatives |= derivatives_of(graph, name)
        self.lines |= {each: self._owners.lines_in(inner) for each, inner in graphs_in(graph, name).items()}
        self._scratch._add_function_recursive(call.function.atomic)
        self.graph_def.library.CopyFrom(self._scratch.as_graph_def(add_shapes=True).library)

    def _node(self, name: str, kind: str, outputs: Any) -> Any:
        while (count := self._taken[name]) and self._taken[f"{name}_{count}"]:
            self._taken[name] += 1
        self._taken[name] += 1
        node = self.graph_def.node.add(name=f"{name}_{count}" if count else name, op=kind)
        self._taken[node.name] = self._taken[node.name] or 1
        for port, tensor in enumerate(outputs):
            self.tensors[id(tensor)] = f"{node.name}:{port}"
            node.attr["_output_shapes"].list.shape.add().CopyFrom(tensor.shape.as_proto())
        return node
