"""Whether gradients reach a network's hidden units, and tell them apart."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from linreg_tb.core.backend import tf
from linreg_tb.core.dataset import Array
from linreg_tb.core.finding import Finding
from linreg_tb.core.wording import number, percent
from linreg_tb.diagnosis.scripts.anatomy import ACTIVATIONS, ADDING, Layer, fault, line_of
from linreg_tb.diagnosis.scripts.case import Case
from linreg_tb.diagnosis.scripts.trials import Trials
from linreg_tb.graphs.ops import Op, Tensor
from linreg_tb.graphs.replay import Edit

DEAD = 0.75  # of a layer's units
FAINT = 0.02  # the first layer's gradient, as a share of the last one's
_USUAL_START = "random starting weights of about 1/√(the layer's inputs), as Keras gives, and biases of 0"


def symmetric_start(case: Case, trials: Trials) -> Finding | None:
    for layer in case.parts.hidden_layers:
        first = np.asarray(case.graph.state[layer.weights])
        if first.size > 1 and np.ptp(first) == 0:
            trial = trials.patiently(start=_usual_start(case))
            if not trials.cures(trial):
                return None
            cause = (
                f"Every weight of {case.name_of(layer.weights)} starts at {number(float(first.flat[0]))}. "
                "Units that start alike get the same gradient, so they act as one: "
                f"the run ends with {case.result.words}"
            )
            line = line_of(layer.weights, layer.op)
            return Finding("symmetric-start", "fault", cause, _USUAL_START, line, layer.op.name, trial.proof)
    return None


def dead_from_the_start(case: Case, trials: Trials) -> Finding | None:
    found = _dead_layer(case, case.start)
    if not found:
        return None
    trial = trials.patiently(start=_usual_start(case))
    if not trials.cures(trial):
        return None
    op, share = found
    cause = f"From the very start, {_dead(share)}"
    biases = [each for each in op.inputs[0].origin.op.sources if each.type == "Variable"]
    return Finding("dead-units", "fault", cause, _USUAL_START, line_of(*biases, op), op.name, trial.proof)


def dead_units(case: Case, trials: Trials) -> Finding | None:
    found = _dead_layer(case, case.end)
    if not found:
        return None
    op, share = found
    if op is case.parts.last_activation:
        edits, remedy = _swapped([op], tf.identity), "no activation on the last layer"
    else:
        relus = [each for each in case.parts.hidden_activations if each.type == "Relu"]
        edits, remedy = _swapped(relus, tf.nn.leaky_relu), "leaky ReLU, which always passes some gradient"
    trial = trials.patiently(edits)
    if not trials.cures(trial):
        return None
    return fault("dead-units", op, f"At the end, {_dead(share)}", remedy, trial.proof)


def killed_units(case: Case) -> str:
    """A sentence for a rate that is too high, if it had this effect."""
    found = None if case.diverged else _dead_layer(case, case.end)
    return f". At the end, {_dead(found[1])}" if found else ""


def vanishing_gradient(case: Case, trials: Trials) -> Finding | None:
    parts = case.parts
    squashers = [op for op in parts.hidden_activations if op.type in ("Sigmoid", "Softmax")]
    if not squashers or case.diverged:
        return None
    share, op = _share_of_the_gradient(case), squashers[0]
    if share > FAINT and all(each.type == "Sigmoid" for each in squashers):
        return None
    for name, activation in (("tanh", tf.tanh), ("ReLU", tf.nn.relu)):
        trial = trials.patiently(_swapped(squashers, activation))
        if trials.cures(trial):
            cause = (
                f"Each hidden {ACTIVATIONS[op.type][0]} passes back only a small part of the gradient. "
                f"The first layer's is {number(share, 2)} times the last one's, so it hardly learns"
            )
            remedy = f"{name} in the hidden layers"
            return fault("vanishing-gradient", op, cause, remedy, trial.proof)
    return None


def start_of_the_wrong_size(case: Case, trials: Trials) -> Finding | None:
    gains = {layer: _gain(case, layer) for layer in case.parts.layers if layer.weights in case.graph.state}
    if not case.parts.hidden_layers:
        return None
    largest = max(gains, key=lambda layer: gains[layer])
    too_large = gains[largest] > 6 or math.prod(gains.values()) > 200
    hidden = [layer for layer in case.parts.hidden_layers if gains[layer]]
    if not too_large and not (hidden and math.prod(gain or 1 for gain in gains.values()) < 0.01):
        return None
    trial = trials.run(start=_usual_start(case))
    if not trials.cures(trial):
        return None
    layer = largest if too_large else min(hidden, key=lambda layer: gains[layer])
    name = case.name_of(layer.weights)
    cause = f"The weights of {name} start at {number(gains[layer], 2)} times the usual size"
    kind = "vanishing-gradient"
    if not too_large:
        cause += ", so the signal and its gradient fade from layer to layer"
    elif any(op.type in ("Sigmoid", "Tanh", "Softmax") for op in case.parts.hidden_activations):
        cause += ", which drives the activations to their flat ends, where almost no gradient passes"
    else:
        kind, cause = "large-start", f"{cause}, so the signal and its gradient swell from layer to layer"
    return Finding(
        kind, "fault", cause, _USUAL_START, line_of(layer.weights, layer.op), layer.op.name, trial.proof
    )


def _dead(share: float) -> str:
    return (
        f"{percent(share)} of a layer's ReLU units give 0 for every row, so no gradient passes through them"
    )


def _dead_layer(case: Case, theta: Array) -> tuple[Op, float] | None:
    for op in (op for op in case.parts.model if op.type == "Relu" and op in case.parts.given):
        values, shape = case.values(Tensor(op), theta), Tensor(op).shape
        units = shape[-1] if shape and len(shape) > 2 and shape[-1] else values.shape[1]
        share = float(np.mean(~values.reshape(-1, units).any(axis=0)))
        if share >= DEAD:
            return op, share
    return None


def _share_of_the_gradient(case: Case) -> float:
    slopes = case.graph.layout.split(case.graph.rough().gradient(case.start))
    names = [case.name_of(layer.weights) for layer in case.parts.layers]
    first, *_, last = (float(np.sqrt(np.mean(slopes[name] ** 2))) for name in names if name in slopes)
    return first / last if last else math.inf


def _fan_in(case: Case, layer: Layer) -> int:
    shape = np.shape(case.graph.state[layer.weights])
    weights_first = layer.op.inputs[-1] == layer.input and len(shape) == 2
    return shape[-1] if weights_first else math.prod(shape[:-1])


def _gain(case: Case, layer: Layer) -> float:
    """By about how much the layer magnifies its input at the start."""
    return math.sqrt(np.mean(np.square(case.graph.state[layer.weights])) * _fan_in(case, layer))


def _usual_start(case: Case) -> Array:
    values, random = dict(case.graph.state), np.random.default_rng(0)
    for op in (op for op in case.parts.model if op.type in ADDING):
        values |= {
            each.origin.op: 0 * values[each.origin.op]
            for each in op.inputs
            if each.origin.op in case.parts.variables
        }
    for layer in case.parts.layers:
        values[layer.weights] = random.normal(
            0, _fan_in(case, layer) ** -0.5, np.shape(values[layer.weights])
        )
    return case.graph.theta_of(values)


def _swapped(ops: list[Op], activation: Callable[[Any], Any]) -> dict[Tensor, Edit]:
    def edit(op: Op) -> Edit:
        return lambda replay: activation(replay.copy(op.inputs[0]))

    return {Tensor(op): edit(op) for op in ops}
