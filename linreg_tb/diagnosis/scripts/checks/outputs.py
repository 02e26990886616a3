"""Whether the model's output, the targets and the loss suit one another. These need no trial."""

import math

import numpy as np

from linreg_tb.core.finding import Finding
from linreg_tb.core.wording import listed, number, percent
from linreg_tb.diagnosis.scripts import yardstick
from linreg_tb.diagnosis.scripts.anatomy import ACTIVATIONS, fault, line_of
from linreg_tb.diagnosis.scripts.case import GOOD, Case
from linreg_tb.graphs.ops import Op, Tensor, consumers
from linreg_tb.graphs.roles import SQUASHING

_ELEMENTWISE = ("Sub", "SquaredDifference", "Add", "AddV2", "Mul", "RealDiv")
_ENTROPIES = ("binary", "categorical", "sparse")
_TWO_CLASSES = "a sigmoid and binary cross-entropy for two classes, or one unit for each class"


def broadcast(case: Case) -> Finding | None:
    if not case.roles:
        return None
    parts, meeting = case.parts, case.roles.meeting
    pairs = [op for op in parts.after_meeting if op.type in _ELEMENTWISE and set(op.sources) <= parts.given]
    values = iter(case.on_a_batch(*(each for op in pairs for each in op.inputs)))
    for op, left, right in zip(pairs, values, values, strict=False):
        shape = np.broadcast_shapes(left.shape, right.shape)
        shapes = f"shapes {left.shape} and {right.shape} meet, and broadcast to {shape}"
        if math.prod(shape) > max(left.size, right.size) and (op is meeting or case.behind):
            cause = f"Here {shapes}: each row is compared with every other row's target, not with its own"
            remedy = "giving both the same shape, with tf.reshape or tf.squeeze"
            return fault("broadcast", op, cause, remedy)
        if op is meeting and left.size != right.size and _all_alike(case):
            cause = f"The model's outputs and the targets differ in number: {shapes}"
            remedy = "as many units in the last layer as each row has targets"
            last = parts.layers[-1].op if parts.layers else op
            return Finding("broadcast", "fault", cause, remedy, line_of(last, op), op.name)
    return None


def _all_alike(case: Case) -> bool:
    """Several outputs for one target are fine if each is scored in its own way, as quantiles are."""
    assert case.roles
    plain = {"Square", "Abs", "Pow", "L2Loss", "Mean", "Sum"}
    readers = consumers(case.parts.forward)[case.roles.meeting]
    return case.parts.family == "difference" and all(op.type in plain for op in readers)


def constant_output(case: Case) -> Finding | None:
    parts = case.parts
    # Keras hands its cross-entropies the logits, so the softmax that predicts may be no part of the loss.
    softmaxes = [op for op in case.graph.flow.ops if "Softmax" in op.type and op.sources[0] in parts.learned]
    for op, taken in zip(softmaxes, case.on_a_batch(*(op.inputs[0] for op in softmaxes)), strict=True):
        if taken.shape[-1] == 1 and not op.backward:
            cause = "A softmax makes its units add up to 1. This one has a single unit, so it always gives 1"
            return fault("constant-output", op, cause, _instead_of_one_softmax(case))
    if case.roles and parts.normalises and case.values(parts.output, case.start).shape[1] == 1:
        cause = (
            "Categorical cross-entropy shares out the probability among the outputs. "
            "There is only one, so it always gets all of it"
        )
        meeting = case.roles.meeting
        return fault("constant-output", meeting, cause, _TWO_CLASSES)
    return None


def _instead_of_one_softmax(case: Case) -> str:
    labels = np.unique(case.labels) if case.roles else np.zeros(1)
    if np.isin(labels, (0, 1)).all():
        return _TWO_CLASSES
    if case.parts.family in _ENTROPIES and not (labels % 1).any():
        return "one unit for each class"
    return "no activation, to predict a number"


def wrong_labels(case: Case) -> Finding | None:
    if not case.roles or case.parts.family in ("difference", "other", "sparse"):
        return None
    y, family, meeting = case.labels, case.parts.family, case.roles.meeting
    kinds = np.unique(y)
    whole = not (kinds % 1).any() and len(kinds) <= max(10, len(y) // 10)
    seen = f"run from {number(kinds[0])} to {number(kinds[-1])}"
    seen = f"are {listed([number(each) for each in kinds])}" if len(kinds) <= 4 else seen
    outside = kinds[0] < -1e-3 or kinds[-1] > 1.001
    not_one_hot = float(np.mean(y.sum(axis=1) != 1))
    remedy = "labels of 0 and 1" if len(kinds) <= 2 else "one-hot labels, and one output for each class"
    if not whole:
        remedy = "squared error and no last activation, if the targets are amounts and not classes"

    if family == "margin" and set(kinds) == {0, 1} and y.shape[1] == 1 and case.result.miss > GOOD:
        cause = f"This loss multiplies the prediction by a label of −1 or 1, but the labels {seen}"
        remedy = "2 * y - 1 as the labels"
    elif family == "binary" and outside:
        cause = f"Binary cross-entropy needs labels from 0 to 1, but these {seen}"
    elif family == "categorical" and y.shape[1] == 1 and len(kinds) > 1 and len(case.roles.labels) == 1:
        cause = f"This cross-entropy needs a one-hot row for each label, but gets single numbers that {seen}"
        remedy = "tf.one_hot on the labels, or the sparse cross-entropy"
    elif family == "categorical" and outside and len(case.roles.labels) == 1 and case.behind:
        cause = f"This loss compares the labels with probabilities, from 0 to 1, but the labels {seen}"
    elif family == "categorical" and whole and not outside and not_one_hot > 0.1 and case.behind:
        cause = (
            f"This cross-entropy needs exactly one 1 in each row of labels, and {percent(not_one_hot)} differ"
        )
        remedy = "a sigmoid and binary cross-entropy if a row may have several labels; else one-hot labels"
    else:
        return None
    return fault("wrong-labels", meeting, cause, remedy)


def one_class(case: Case) -> Finding | None:
    parts, graph = case.parts, case.graph
    if not (
        case.comparable and case.evidence.all_rows_seen and (case.squashed or parts.family in _ENTROPIES)
    ):
        return None
    if not all(parts.writes(op) for op in parts.variables):
        return None  # a GAN's generator is rightly told that all its rows are real, through a frozen judge
    y = case.labels
    if len(y) < 30 or np.ptp(y, axis=0).any() or graph.row_layout.count(graph.batches[0]) < 2:
        return None
    assert case.roles
    op = case.roles.labels[0]
    cause = f"All {len(y):,} rows that were looked at have the same label, so there is nothing to tell apart"
    return fault("wrong-labels", op, cause, "checking how y is made")


def other_squash(case: Case) -> Finding | None:
    """Keras takes the logits from behind a sigmoid or softmax, and applies whichever its loss wants."""
    parts = case.parts
    if not case.roles or case.roles.scale not in ("logit", "logits"):
        return None
    if parts.family == "binary" and case.labels.shape[1] == 1:
        return None
    wanted, other = ("Sigmoid", "Softmax") if parts.family == "binary" else ("Softmax", "Sigmoid")
    for op in case.graph.flow.ops:
        if op.type == other and not op.backward and op.inputs[0].origin == parts.output.origin:
            cause = (
                f"The model predicts with a {other.lower()}, but its loss trains it as a "
                f"{wanted.lower()}, so its probabilities are off"
            )
            remedy = (
                "softmax and categorical cross-entropy for one class a row; sigmoid and binary for several"
            )
            return Finding("logits-mismatch", "remark", cause, remedy, line_of(op), op.name)
    return None


def logits_mismatch(case: Case) -> Finding | None:
    parts, roles = case.parts, case.roles
    if not roles:
        return None
    last = parts.output.origin.op
    if last.type in SQUASHING and roles.scale in ("logit", "logits") and parts.family in _ENTROPIES:
        return _twice(
            last, "this loss takes logits, and applies one itself", "giving the loss the raw scores"
        )
    if last.type in SQUASHING and last.inputs[0].origin.op.type in SQUASHING:
        first = last.inputs[0].origin.op
        return _twice(first, f"a {ACTIVATIONS[last.type][0]} follows at once", "leaving one of the two out")
    if parts.takes_log and parts.family in _ENTROPIES and not case.squashed:
        given = [case.values(parts.output, each) for each in (case.start, case.end, case.near_the_start(0))]
        if np.nanmin(given) < -1e-3 or np.nanmax(given) > 1.001:
            cause = (
                "This cross-entropy takes the log of a probability, but the model's output is not one: "
                f"it can leave the range 0 to 1, and ran from {number(np.min(given[:2]))} to "
                f"{number(np.max(given[:2]))}"
            )
            squash = "sigmoid" if parts.family == "binary" else "softmax"
            remedy = f"a {squash} as the last activation, or no activation and a loss that takes logits"
            return Finding("logits-mismatch", "fault", cause, remedy, line_of(last, roles.meeting), last.name)
    return None


def _twice(op: Op, why: str, remedy: str) -> Finding:
    cause = (
        f"The scores are squashed twice: they pass through a {ACTIVATIONS[op.type][0]}, and {why}. "
        "So the model can never be sure of a class"
    )
    return fault("logits-mismatch", op, cause, remedy)


def bounded_output(case: Case) -> Finding | None:
    op = case.parts.last_activation
    if not op or not case.roles or not case.comparable or case.result.miss < GOOD:
        return None
    name, *bounds = ACTIVATIONS[op.type]
    shape, graph = case.on_a_batch(Tensor(op))[0].shape, case.graph
    # The script may stretch or shift what the activation gives.
    fed = ({op: np.full(shape, np.clip(each, -1e30, 1e30))} for each in bounds)
    ends = [graph.values([case.roles.prediction], case.start, each)[0] for each in fed]
    low, high = float(np.min(ends)), float(np.max(ends))
    span = f"from {number(low)} to {number(high)}" if high < 1e20 else f"of {number(low)} or more"
    y = case.predictions(graph, case.start)[1]

    if case.roles.scale in ("logit", "logits", "margin"):
        sure_of_both = low < -3 and high > 3
        if sure_of_both or not case.behind or (case.roles.scale == "logits" and high > 1e20):
            return None
        cause = (
            f"The loss takes raw scores, which must be free to go far either way, but {name} gives "
            f"only {span.removeprefix('of ')}"
        )
        return fault("bounded-output", op, cause, "no activation there")

    nearest = y.clip(low, high)
    cause = (
        f"The last activation, {name}, gives only values {span}, but the targets run from {number(y.min())} "
        f"to {number(y.max())}: {percent(np.mean(nearest != y))} of them are out of its reach"
    )
    if op.type == "Softmax" and yardstick.unexplained(nearest, y) < GOOD:
        nearest, sums = y + (high - y.sum(axis=1, keepdims=True)) / y.shape[1], y.sum(axis=1)
        cause = (
            f"A softmax makes each row's outputs add up to {number(high)}, but a row's targets add up to "
            f"between {number(sums.min())} and {number(sums.max())}"
        )
    if yardstick.unexplained(nearest, y) < max(GOOD, case.yardstick.miss / 2):
        return None
    remedy = "no activation there, or targets that are scaled to its range"
    return fault("bounded-output", op, cause, remedy)
