"""Turn what was seen of a step into a graph that can be replayed: its loss, its data, and their names."""

from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import permutations
from typing import Any

import numpy as np

from linreg_tb.core.backend import tf
from linreg_tb.graphs.capture import Traced
from linreg_tb.graphs.feeding import Arrays, RowLayout
from linreg_tb.graphs.flatten import flatten
from linreg_tb.graphs.ops import Flow, Op, Tensor, ancestors, descendants
from linreg_tb.graphs.replay import Replay, ReplayError
from linreg_tb.graphs.roles import SQUASHING, Roles, find_roles
from linreg_tb.watching.pool import LARGE_INPUT, changing, same
from linreg_tb.watching.script import Script
from linreg_tb.watching.sightings import Sightings

_TAKING_WHOLE_NUMBERS = ("Cast", "ExpandDims", "OneHot")
LARGEST_CONSTANT = 10_000  # bytes: the raw graph leaves out the contents of larger data


@dataclass(frozen=True, eq=False)
class Stage:
    traced: Traced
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


def staged(seen: Sightings, script: Script) -> Stage:
    assert seen.step
    step, names, parameter_keys, variables, batches = (
        seen.step,
        seen.names,
        seen.parameters,
        seen.start,
        seen.batches,
    )
    first, varying = batches[0], changing(batches)
    traced, nodes = step.traced(varying | {key for key in first if first[key].size > LARGE_INPUT}, names)
    flow = flatten(traced)
    by_name = {op.name: op for op in flow.ops}
    ops = {key: by_name[node] for key, node in nodes.items() if node in by_name}
    for key, value in variables.items():
        if key in ops or key in parameter_keys:  # a parameter that the step never reads still has its place
            op = ops.setdefault(key, Op(str(key), "Variable", [], {}, [], [], title=names.get(key, "")))
            op.shapes, op.dtypes, op.trainable = (
                [value.shape],
                [tf.as_dtype(value.dtype)],
                key in parameter_keys,
            )
    # A constant is fed only where a short batch needs another value of it.
    fixed = {key for key in first if all(batch.get(key, first[key]) is first[key] for batch in batches)}
    ops = {key: op for key, op in ops.items() if op.type != "Const" or key not in fixed}
    parameters = {names[key]: ops[key] for key in parameter_keys}
    values = {ops[key]: value for key, value in first.items() if key in ops}

    loss, assumed = flow.loss or _differentiated(flow, parameters.values()), False
    if not loss:
        feeds = {ops[key]: value for key, value in variables.items() if key in ops} | values
        loss, assumed = _matching_the_update(flow, traced, list(parameters.values()), feeds)
    flow = _pruned(flow, loss, traced.is_function and not assumed)
    within = ancestors([loss.op] if loss else [each.op for each in flow.outputs] + flow.effects)
    moving = {ops[key] for key in varying if key in ops} & within
    data, constant_data = _data(flow, within, values, moving)
    targets = _targets(flow, parameters.values())
    copies = _constants([op for op in flow.ops if op not in within]) | {
        op: values[op] for op in values if op not in within
    }
    for op, twin in _twins(data, copies, {op: key for key, op in ops.items()}, batches).items():
        if (op in targets) != (twin in targets) and op in data:
            continue
        _merge(flow, op, twin)
        data.pop(op, None)
        constant_data.pop(op, None)
        ops = {key: each for key, each in ops.items() if each is not op}
    row_layout = RowLayout.of(data)
    for op in row_layout.axes.keys() & constant_data.keys():
        _as_input(op)
    constant_data = {op: value for op, value in constant_data.items() if op in row_layout.axes}
    for op, value in values.items():
        if op.type == "Placeholder" and (Tensor(op).shape is None or None in (Tensor(op).shape or ())[1:]):
            op.shapes = [value.shape]
    roles = loss and find_roles(flow, loss, parameters.values(), list(row_layout.axes))
    _name_inputs(flow, values | constant_data, roles, seen.scope, set(parameters))
    _add_lines(flow, script)
    return Stage(traced, flow, ops, parameters, constant_data, row_layout, roles, assumed)


def _differentiated(flow: Flow, parameters: Collection[Op]) -> Tensor | None:
    ours = (each.loss for each in flow.descents if each.gradients.keys() & set(parameters))
    return next((loss for loss in ours if loss.op in flow.ops), None)


def _matching_the_update(
    flow: Flow, traced: Traced, parameters: list[Op], feeds: Arrays[Op]
) -> tuple[Tensor | None, bool]:
    """Where no gradient was asked for, the loss is the number whose gradient the step works out by hand.

    If there is none such, the last number that it computes is assumed to be, and the second result says so.
    """
    writes = [op for op in flow.ops if op.written in parameters]
    learned = descendants(parameters, flow.ops, values_only=True) - descendants(writes, flow.ops)
    update = ancestors(writes)
    candidates = [
        each for each in flow.outputs if each.op in learned - update and each.is_float and not each.shape
    ]
    random = np.random.default_rng(0)
    feeds = feeds | {op: feeds[op] + random.normal(size=feeds[op].shape) for op in parameters}
    matches = []
    with suppress(ReplayError):
        replay = Replay(flow, traced.graph_def.library, precise=True)
        after = replay.after_step()
        moved = [op for op in parameters if op in after]
        move = np.concatenate(
            [
                np.ravel(new - feeds[op])
                for op, new in zip(moved, replay([after[op] for op in moved], feeds), strict=True)
            ]
        )
        for candidate in candidates:
            slopes = replay(replay.gradients(candidate, [Tensor(op) for op in moved]), feeds)
            slope = np.concatenate([np.ravel(each) for each in slopes])
            if abs(slope @ move) > 0.999999 * np.linalg.norm(slope) * np.linalg.norm(move):
                matches.append(candidate)
    # Of a sum and its mean, or a loss and its root, the script's own loss is the one that it goes on to.
    found = matches or candidates
    read = {source for each in found for source in ancestors(each.op.sources)}
    return next((each for each in found if each.op not in read), None), not matches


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
    arrays = {op: found[op] for op in flow.ops if op in found and found[op].ndim}
    return arrays or {op: values[op] for op in flow.ops if op in found}, constants


def _constants(ops: list[Op]) -> Arrays[Op]:
    """Those that are arrays, and no mere shape or axis."""
    counted = {op.sources[0] for op in ops if op.type in _TAKING_WHOLE_NUMBERS}
    arrays = (op for op in ops if op.type == "Const" and Tensor(op).shape and not op.backward)
    values = {op: tf.make_ndarray(op.attrs["value"].tensor) for op in arrays}
    return {
        op: value
        for op, value in values.items()
        if value.size > (1 if Tensor(op).is_float or op in counted else 4)
    }


def _targets(flow: Flow, parameters: Collection[Op]) -> set[Op]:
    """What a prediction is subtracted from, or the other way round. It is y, even where y equals x."""
    learned = descendants(parameters, flow.ops)
    differences = (op for op in flow.ops if op.type in ("Sub", "SquaredDifference") and op in learned)
    return {each.origin.op for op in differences for each in op.inputs}


def _twins(
    data: Arrays[Op], elsewhere: Arrays[Op], keys: Mapping[Op, Any], batches: Sequence[Arrays[Any]]
) -> dict[Op, Op]:
    """An array that is used twice is converted twice. Each later copy, with the first."""

    def always_equal(one: Op, other: Op) -> bool:
        both = [batch for batch in batches if keys.get(one) in batch and keys.get(other) in batch]
        return same(values[one], values[other]) and all(
            same(each[keys[one]], each[keys[other]]) for each in both
        )

    values = data | elsewhere
    ops = list(values)
    found = {
        op: next((first for first in ops[: min(at, len(data))] if always_equal(op, first)), None)
        for at, op in enumerate(ops)
    }
    return {op: first for op, first in found.items() if first}


def _merge(flow: Flow, copy: Op, first: Op) -> None:
    flow.ops[:] = [first, *(op for op in flow.ops if op not in (first, copy))]
    for op in flow.ops:
        op.inputs = [Tensor(first) if each.op is copy else each for each in op.inputs]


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
