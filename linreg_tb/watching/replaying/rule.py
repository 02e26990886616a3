"""Read a step's update: its rate, and whether it is plain descent, momentum or something else."""

import re
from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import islice
from typing import Any

import numpy as np

from linreg_tb.core.trace import Step, Trace
from linreg_tb.diagnosis.scripts.evidence import Rate
from linreg_tb.graphs.landscape import GraphLandscape
from linreg_tb.graphs.ops import RESHAPING, Flow, Op, Tensor, ancestors, definition_of, descendants
from linreg_tb.graphs.replay import ReplayError
from linreg_tb.watching.script import Script

_PASSING = {"Add", "AddV2", "Sub", "Neg", "Mul", "RealDiv", *RESHAPING}
_NAMED = re.compile(r"adadelta|adafactor|adagrad|adamax|adamw|nadam|adam|ftrl|lamb|lion|rmsprop")


def rate_of(graph: GraphLandscape, script: Script) -> Rate | None:
    parameters = list(graph.parameters.values())
    write = next((op for op in graph.flow.ops if op.written in parameters), None)
    with suppress(ReplayError, ValueError):
        if write and (tensor := _rate_tensor(graph.flow, write, parameters)):
            value = abs(float(f"{graph.values([tensor], graph.somewhere)[0].item():.7g}"))
            reader = next((op for op in graph.flow.ops if tensor in op.inputs and op.lines), write)
            return Rate(value, script.setting(reader.lines[0], value) if reader.lines else None, tensor)
    return None


def _rate_tensor(flow: Flow, write: Op, parameters: list[Op]) -> Tensor | None:
    """The number, known before any gradient, by which a parameter's move is multiplied last."""
    for op in ancestors([write]):
        if op.type == "Variable" and op.title.endswith("learning_rate"):
            return Tensor(op)
    for tensor, argument in zip(write.inputs, definition_of(write.type).input_arg, strict=False):
        if argument.name in ("lr", "alpha"):
            return tensor.origin
    data = [op for op in flow.ops if op.backward or (op.type == "Placeholder" and Tensor(op).shape)]
    pulled, waiting = descendants([*parameters, *data], flow.ops), write.inputs[1:]
    for tensor in waiting:
        op = tensor.op
        factors = [each for each in op.inputs if each.op not in pulled]
        decays = not set(op.sources).isdisjoint(parameters)
        if op.type == "Mul" and len(factors) == 1 and not factors[0].shape and not decays:
            return _without_correction(factors[0].origin)
        if (op.type in _PASSING or op.written) and not op.backward:
            waiting += [each for each in op.inputs if each.op in pulled]
    return None


def _without_correction(rate: Tensor) -> Tensor:
    """Adam multiplies its rate by √(1 − β₂ᵗ), and divides it by 1 − β₁ᵗ."""
    while rate.op.type in ("Mul", "RealDiv") and rate.op.sources[1].type in ("Sqrt", "Sub"):
        if not any(each.type == "Pow" for each in ancestors(rate.op.sources[1:])):
            break
        rate = rate.op.inputs[0].origin
    return rate


def hidden_state(graph: GraphLandscape, rate: Rate | None, changing: Collection[Op]) -> bool:
    """Whether the update reads something that Python carries from step to step, which no replay could."""
    update = ancestors(op for op in graph.flow.ops if op.written)
    known = ancestors([graph.objective.op, *([rate.tensor.op] if rate else [])])
    return any(op in update and op not in known and not op.backward for op in changing)


@np.errstate(all="ignore")
def update_rule(graph: GraphLandscape, rate: Rate | None) -> dict[str, Any]:
    """As settings. It is called plain descent or momentum only if three replayed steps bear that out."""
    state = " ".join(
        op.type if op.written else op.title for op in graph.flow.ops if op.written or not op.trainable
    )
    named = _NAMED.search(state.lower().replace("lambda", "").replace("_", ""))
    settings: dict[str, Any] = {
        "lr": rate.value if rate else np.nan,
        "optimizer": named[0] if named else "unknown",
    }
    if named or not rate:
        return settings
    with suppress(ReplayError):
        one = replace(graph, dropout=False).on(graph.row_layout.rows_of(graph.batches[0]), graph.batches[:1])
        start = one.variables_at(one.somewhere)
        steps = one.descend(start)
        states = [start, *(variables for variables, _ in islice(steps, 3))]
        path = np.array([one.theta_of(each) for each in states])
        rates = [abs(one.values([rate.tensor], one.somewhere, each)[0].item()) for each in states[:-1]]
        moves, downhill = np.diff(path, axis=0), -np.c_[rates] * one.gradient(path[:-1])
        gain = moves[0] @ downhill[0] / (downhill[0] @ downhill[0])
        momentum = (moves[1] - gain * downhill[1]) @ moves[0] / (moves[0] @ moves[0])
        earlier = np.vstack([0 * moves[0], moves[:-1]])
        misses = np.linalg.norm(moves - gain * downhill - momentum * earlier, axis=1)
        rounding = 1e-4 if one.precise else 2e-2
        if (
            gain > 0
            and (misses <= rounding * np.linalg.norm(moves, axis=1)).all()
            and -rounding < momentum < 1
        ):
            digits = 3 if one.precise else 2
            momentum = max(0.0, round(float(momentum), digits))
            kind = "momentum" if momentum else "sgd"
            settings |= {"optimizer": kind, "momentum": momentum, "gain": float(f"{gain:.{digits}g}")}
    return settings


@np.errstate(all="ignore")
def repeats_the_update(graph: GraphLandscape, steps: Sequence[Step], trace: Trace) -> bool:
    """Whether the replay makes the same step as the script did. It does not if numpy had a hand in it."""
    if any(op.type == "RandomUniform" for op in graph.flow.ops):
        return True  # its draws cannot be made again, but others are as good
    with suppress(ReplayError):
        for step in steps[:1]:
            if len(later := trace.parameters[trace.steps == step.number + 1]):
                before = graph.layout.join(step.parameters)
                variables, _ = next(
                    graph.descend({**step.state, **graph.variables_at(before)}, batches=[step.batch])
                )
                tolerance = 1e-3 * np.nanmax(np.abs(later[0] - before), initial=0)
                agree = np.isclose(graph.theta_of(variables), later[0], 1e-6, tolerance, equal_nan=True)
                return bool(agree.mean() > 0.8)  # Adam magnifies the rounding of a gradient near 0
    return False
