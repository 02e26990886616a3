"""Read a step's update: its rate, and whether it is plain descent, momentum or something else."""

import re
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np

from linreg_tb.core.backend import tf
from linreg_tb.graphs.landscape import GraphLandscape
from linreg_tb.graphs.ops import RESHAPING, Flow, Op, Tensor, ancestors, descendants
from linreg_tb.graphs.replay import ReplayError

_PASSING = {"Add", "AddV2", "Sub", "Neg", "Mul", "RealDiv", *RESHAPING}
_NAMED = re.compile(r"adadelta|adafactor|adagrad|adamax|adamw|nadam|adam|ftrl|lamb|lion|rmsprop")


def rate_tensor(flow: Flow, parameters: list[Op]) -> Tensor | None:
    """The number, known before any gradient, by which each parameter's move is multiplied last."""
    write = next((op for op in flow.ops if op.written in parameters), None)
    if not write:
        return None
    behind = ancestors([write])
    if kept := [op for op in behind if op.type == "Variable" and op.title.endswith("learning_rate")]:
        return Tensor(kept[0])
    arguments = [each.name for each in tf.Graph().op_def_for_type(write.type).input_arg]
    if named := [
        each for each, name in zip(write.inputs, arguments, strict=False) if name in ("lr", "alpha")
    ]:
        return named[0].origin
    pulled = descendants(
        [
            *parameters,
            *(op for op in flow.ops if op.backward or (op.type == "Placeholder" and Tensor(op).shape)),
        ],
        flow.ops,
    )
    waiting = write.inputs[1:]
    for tensor in waiting:
        op = tensor.op
        factors = [each for each in op.inputs if each.op not in pulled]
        if (
            op.type == "Mul"
            and len(factors) == 1
            and not factors[0].shape
            and not set(op.sources) & set(parameters)
        ):
            rate = factors[0].origin
            while rate.op.type in ("Mul", "RealDiv") and any(
                each.type == "Pow" for each in ancestors(rate.op.sources[1:])
            ):
                if (
                    rate.op.type == "Mul" and rate.op.sources[1].type == "Pow"
                ):  # a decay, not Adam's correction
                    break
                rate = rate.op.inputs[0].origin
            return rate
        if (op.type in _PASSING or op.written) and not op.backward:
            waiting += [each for each in op.inputs if each.op in pulled]
    return None


def update_rule(graph: GraphLandscape, rate: float) -> dict[str, Any]:
    """The settings that two replayed steps bear out."""
    state = " ".join(
        f"{op.title.partition('/')[0]} {op.type}"
        for op in graph.flow.ops
        if op.written or (op.type == "Variable" and not op.trainable)
    )
    if named := _NAMED.search(state.lower()):
        return {"optimizer": named[0]}
    with suppress(ReplayError), np.errstate(all="ignore"):
        one = graph.on(graph.row_layout.rows_of(graph.batches[0]), graph.batches[:1])
        start = one.somewhere
        steps = one.descend(dict(zip(one.parameters.values(), one.layout.split(start).values(), strict=True)))
        path = np.array([start, *(one.theta_of(next(steps)[0]) for _ in range(2))])
        moves, downhill = np.diff(path, axis=0), -rate * one.gradient(path[:2])
        gain = moves[0] @ downhill[0] / (downhill[0] @ downhill[0])
        momentum = (moves[1] - gain * downhill[1]) @ moves[0] / (moves[0] @ moves[0])
        expected = gain * downhill + [0 * moves[0], momentum * moves[0]]
        fits = np.linalg.norm(moves - expected, axis=1) <= 1e-4 * np.linalg.norm(moves, axis=1)
        if gain > 0 and fits.all() and -1e-3 < momentum < 1:
            momentum = round(float(momentum), 3) + 0.0
            return {
                "optimizer": "momentum" if momentum else "sgd",
                "momentum": momentum,
                "gain": float(f"{gain:.4g}"),
            }
    return {"optimizer": "unknown"}


def in_float64(graph: GraphLandscape) -> GraphLandscape:
    """Where every op has a kernel for that."""
    precise = replace(graph, precise=True)
    with suppress(ReplayError):
        precise.gradient(precise.somewhere)
        return precise
    return graph
