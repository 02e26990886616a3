"""Turn what was seen of a step into a graph that can be replayed: its loss, its data, and their names."""

from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import permutations
from typing import Any

import numpy as np

from linreg_tb.core.backend import tf
from linreg_tb.graphs.capture import Captured
from linreg_tb.graphs.feeding import Arrays, RowLayout
from linreg_tb.graphs.flatten import flatten
from linreg_tb.graphs.ops import Flow, Op, Tensor, ancestors, descendants
from linreg_tb.graphs.roles import SQUASHING, Roles, find_roles
from linreg_tb.watching.replaying.by_hand import Found, loss_by_hand
from linreg_tb.watching.replaying.pool import LARGE_INPUT, changing, same
from linreg_tb.watching.replaying.sightings import Sightings
from linreg_tb.watching.script import Script

_TAKING_WHOLE_NUMBERS = ("Cast", "ExpandDims", "OneHot")
LARGEST_CONSTANT = 10_000  # bytes: the raw graph leaves out the contents of larger data


@dataclass(frozen=True, eq=False)
class Prepared:
    captured: Captured
    flow: Flow
    ops: dict[Any, Op]  # by the keys that the hooks use
    parameters: dict[str, Op]
    constant_data: Arrays[Op]  # arrays that the graph holds, and is not fed
    row_layout: RowLayout[Op]
    roles: Roles | None
    loss_is_assumed: bool

    def by_op(self, values: Mapping[Any, Any]) -> Arrays[Op]:
        return {self.ops[key]: value for key, value in values.items() if key in self.ops}

    def batch(self, values: Mapping[Any, Any]) -> Arrays[Op]:
        return self.constant_data | self.by_op(values)


def prepare(sightings: Sightings, script: Script) -> Prepared:
    assert sightings.step
    batches, first = sightings.batches, sightings.batches[0]
    varying, large = changing(batches), {key for key in first if first[key].size > LARGE_INPUT}
    captured, nodes = sightings.step.captured(varying | large, sightings.names)
    flow = flatten(captured)
    ops = _ops_by_key(flow, nodes, sightings)
    parameters = {sightings.names[key]: ops[key] for key in sightings.parameters}
    values = {ops[key]: value for key, value in first.items() if key in ops}

    moving = {ops[key] for key in varying if key in ops}
    _merge_copies(flow, {op: values[op] for op in moving}, values, ops, batches)
    found = Found(flow.loss or _differentiated(flow, parameters.values()))
    if not found.loss:
        feeds = {ops[key]: value for key, value in (sightings.start | first).items() if key in ops}
        found = loss_by_hand(flow, captured.graph_def.library, list(parameters.values()), feeds)
    if found.added:
        sightings.notes.append("The step computes no loss. The one shown is that whose gradient it follows.")
    loss = found.loss
    flow = _pruned(flow, loss, captured.is_function and not found.assumed)

    within = ancestors([loss.op] if loss else flow.effects)
    data, constant_data = _data(flow, within, values, moving & within)
    _merge_copies(flow, data, values, ops, batches)
    data = {op: value for op, value in data.items() if op in flow.ops}
    row_layout = RowLayout.of(data)
    for op in row_layout.axes.keys() & constant_data.keys():
        _as_input(op)
    constant_data = {op: value for op, value in constant_data.items() if op in row_layout.axes}
    for op, value in values.items():
        shape = Tensor(op).shape
        if op.type == "Placeholder" and (shape is None or None in shape[1:]):
            op.shapes = [value.shape]

    roles = loss and find_roles(flow, loss, parameters.values(), list(row_layout.axes))
    _name_inputs(flow, values | constant_data, roles, sightings.scope, set(parameters))
    _add_lines(flow, script)
    return Prepared(captured, flow, ops, parameters, constant_data, row_layout, roles, found.assumed)


def _ops_by_key(flow: Flow, nodes: Mapping[Any, str], sightings: Sightings) -> dict[Any, Op]:
    by_name = {op.name: op for op in flow.ops}
    ops = {key: by_name[node] for key, node in nodes.items() if node in by_name}
    for key in sightings.parameters:  # one that the step never reads still has its place
        ops.setdefault(key, Op(str(key), "Variable", [], {}, [], [], title=sightings.names.get(key, "")))
    for key in ops.keys() & sightings.start.keys():
        op, value = ops[key], sightings.start[key]
        op.shapes, op.dtypes = [value.shape], [tf.as_dtype(value.dtype)]
        op.trainable = key in sightings.parameters
    # A constant is fed only where a short batch needs another value of it.
    first = sightings.batches[0]
    fixed = {
        key for key in first if all(batch.get(key, first[key]) is first[key] for batch in sightings.batches)
    }
    return {key: op for key, op in ops.items() if op.type != "Const" or key not in fixed}


def _differentiated(flow: Flow, parameters: Collection[Op]) -> Tensor | None:
    ours = (each.loss for each in flow.descents if each.gradients.keys() & set(parameters))
    return next((loss for loss in ours if loss.op in flow.ops), None)


def _pruned(flow: Flow, loss: Tensor | None, keeps_outputs: bool) -> Flow:
    """Without what is only printed or summarised along with the step."""
    ends = [op for op in flow.ops if op.written or op.inside]
    ends += [each.op for descent in flow.descents for each in descent.gradients.values()]
    outputs = [
        each for each in flow.outputs if each == loss or (keeps_outputs and each.op in ancestors(ends))
    ]
    kept = ancestors([*ends, *([loss.op] if loss else [])])
    # Keras's cross-entropies reach behind the model's last activation, which is part of it all the same.
    kept |= {op for op in flow.ops if op.type in SQUASHING and op.sources[0] in kept}
    descents = [each for each in flow.descents if each.loss.op in kept]
    return replace(
        flow, ops=[op for op in flow.ops if op in kept], outputs=outputs, loss=loss, descents=descents
    )


def _data(flow: Flow, within: set[Op], values: Arrays[Op], moving: set[Op]) -> tuple[Arrays[Op], Arrays[Op]]:
    """What may hold rows, and which of those are constants: with full batches, data need never be fed."""
    if len(moving) > 1 or any(values[op].ndim for op in moving):
        layout = RowLayout.of({op: values[op] for op in moving})
        rows = layout.count(values) if None not in layout.axes.values() else -1
        fed = {
            op
            for op in values
            if op in within and op.type == "Placeholder" and values[op].shape[:1] == (rows,)
        }
        return {op: values[op] for op in flow.ops if op in moving or op in fed}, {}
    constants = _constants([op for op in flow.ops if op in within])
    found = constants | {
        op: value for op, value in values.items() if op in within and op.type == "Placeholder"
    }
    # An array of zeros is what TensorFlow has made of a `zeros_like`.
    arrays = {op: found[op] for op in flow.ops if op in found and found[op].ndim and found[op].any()}
    return arrays or {op: values[op] for op in flow.ops if op in found}, constants


def _constants(ops: list[Op]) -> Arrays[Op]:
    """Those that are arrays, and no mere shape or axis."""
    counted = {op.sources[0] for op in ops if op.type in _TAKING_WHOLE_NUMBERS}
    arrays = (op for op in ops if op.type == "Const" and Tensor(op).shape and not op.backward)
    values = {op: op.value for op in arrays}
    return {
        op: value
        for op, value in values.items()
        if value.size > (1 if Tensor(op).is_float or op in counted else 4)
    }


def _merge_copies(
    flow: Flow, originals: Arrays[Op], values: Arrays[Op], ops: dict[Any, Op], batches: Sequence[Arrays[Any]]
) -> None:
    """An array that is used twice is converted twice. Each copy gives way to the first, here and in `ops`."""
    keys = {op: key for key, op in ops.items()}
    values = _constants(flow.ops) | values | originals
    learned = descendants((op for op in flow.ops if op.trainable), flow.ops)
    differences = (op for op in learned if op.type in ("Sub", "SquaredDifference"))
    targets = {each.origin.op for op in differences for each in op.inputs}  # y stays y, even if it equals x

    def is_copy(op: Op, first: Op) -> bool:
        both = (batch for batch in batches if keys.get(op) in batch and keys.get(first) in batch)
        return (
            same(values[op], values[first])
            and (values[op].size > 1 or op in originals)
            and all(same(each[keys[op]], each[keys[first]]) for each in both)
        )

    kept: list[Op] = []
    for op in sorted((op for op in flow.ops if op in values), key=lambda op: op not in originals):
        copied = [each for each in kept if is_copy(op, each)]
        in_its_role = [each for each in copied if (each in targets) == (op in targets)]
        if first := next(iter(in_its_role if op in originals else in_its_role + copied), None):
            flow.ops[:] = [first, *(each for each in flow.ops if each not in (first, op))]
            for reader in flow.ops:
                reader.inputs = [Tensor(first) if each.op is op else each for each in reader.inputs]
            ops.pop(keys.get(op), None)
        elif op in originals:
            kept.append(op)


def _as_input(constant: Op) -> None:
    if constant.attrs["value"].ByteSize() > LARGEST_CONSTANT:
        constant.attrs["value"].tensor.tensor_content = b""
    constant.type, constant.attrs = "Placeholder", {}


def _name_inputs(
    flow: Flow, values: Arrays[Op], roles: Roles | None, scope: Sequence[tuple[str, Any]], taken: set[str]
) -> None:
    """By the script's own name, wherever it has one for the placeholder or for just those numbers."""
    inputs = [op for op in flow.ops if op.type == "Placeholder"]
    scope = sorted(
        (each for each in scope if each[0].isidentifier()), key=lambda each: not tf.is_tensor(each[1])
    )
    for op in inputs:
        named = (
            name for name, thing in scope if name not in taken and _stands_for(thing, op, values.get(op))
        )
        usual = ["input"]
        if roles and op in roles.labels:
            usual = ["y", "target"]
        elif roles and op in roles.features:
            usual = ["x" if values[op].size == len(np.atleast_1d(values[op])) else "X", "input"]
            usual = usual if len(roles.features) == 1 else [f"x{roles.features.index(op) + 1}"]
        numbered = (f"{usual[-1]}{number}" for number in range(2, len(inputs) + len(taken) + 3))
        op.title = next(named, None) or next(name for name in (*usual, *numbered) if name not in taken)
        taken.add(op.title)
    # A power that numpy worked out, as in `a * x**2`, comes in as an input of its own.
    for op, base in permutations(roles.features[:10], 2) if roles else ():
        for power, sign in enumerate("²³⁴⁵⁶⁷⁸⁹", 2):
            if values[op].shape == values[base].shape and np.allclose(
                values[op], values[base] ** power, 1e-6, 0
            ):
                op.title = op.title if np.isin(values[base], (0, 1, -1)).all() else base.title + sign


def _add_lines(flow: Flow, script: Script) -> None:
    """A leaf's line is the one that names it, or else that of the first op to read it."""
    for op in flow.ops:
        for source in op.sources:
            if not source.inputs and not source.lines:
                source.lines = op.lines
    for op in flow.ops:
        if op.is_leaf and op.title.isidentifier() and (line := script.assignment(op.title)):
            op.lines = (line, *op.lines)


def _stands_for(thing: Any, op: Op, value: Any) -> bool:
    if tf.is_symbolic_tensor(thing):
        return bool(thing.name.replace(":0", "").replace(":", "_") == op.name)
    if (
        value is None
        or not isinstance(thing, np.ndarray | np.generic | tf.Tensor)
        or thing.shape != value.shape
    ):
        return False
    with suppress(TypeError, ValueError):
        return bool(value.any()) and same(np.asarray(thing).astype(value.dtype), value)
    return False
