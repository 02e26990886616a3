"""Find, in the graph of a loss, the prediction and the target that it is compared with."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from typing import Literal

from linreg_tb.core.backend import tf
from linreg_tb.graphs.ops import (
    MEASURING,
    RESHAPING,
    Flow,
    Op,
    Tensor,
    ancestors,
    consumers,
    descendants,
    reached,
)

Scale = Literal["value", "probability", "logit", "logits", "margin"]

_DIFFERENCES = {"Sub": (1, -1), "SquaredDifference": (1, -1), "Add": (1, 1), "AddV2": (1, 1)}
_WEIGHTED = {"MatMul", "BatchMatMulV2", "Conv2D", "DepthwiseConv2dNative", "Einsum", "BiasAdd"}
SQUASHING = {"Sigmoid", "Softmax"}
_GUARDS = {"Log", "ClipByValue", "Maximum", "Minimum", "Neg", "Add", "AddV2", "Sub", *RESHAPING}


@dataclass(frozen=True)
class Roles:
    """With classes, `scale` says whether the prediction is before or after a sigmoid or softmax."""

    meeting: Op  # where the two first meet
    prediction: Tensor
    target: Tensor
    scale: Scale
    features: list[Op]  # the inputs that the prediction is made from
    labels: list[Op]  # and those that the target is made from


def find_roles(flow: Flow, loss: Tensor, parameters: Collection[Op], data: Collection[Op]) -> Roles | None:
    """None for a loss that compares nothing with an input, or does so in a way not known here."""
    found = list(_meetings(flow, loss, parameters, data))
    # An input that is added to the score, as an offset is, meets it before the target does.
    of_logits = [each for each in found if each.scale in ("logit", "logits")]
    differences = [each for each in found if each.meeting.type in ("Sub", "SquaredDifference")]
    if differences and found[0].meeting.type in ("Add", "AddV2"):
        found = differences
    return next(iter(of_logits or found), None)


def _meetings(flow: Flow, loss: Tensor, parameters: Collection[Op], data: Collection[Op]) -> Iterator[Roles]:
    within = ancestors([loss.op])
    ops = [op for op in flow.ops if op in within]
    learned = descendants(parameters, ops, values_only=True)
    given = descendants(data, ops, values_only=True)
    before_a_layer = ancestors(
        op for op in ops if op.type in _WEIGHTED and any(each in learned - given for each in op.sources)
    )
    fitted = learned & given
    for op in ops:
        model = [each for each in op.inputs if each.op in fitted]
        truth = [each for each in op.inputs if each.op in given and each.op not in learned]
        if len(model) != 1 or len(truth) != 1 or op in before_a_layer or op.type in MEASURING:
            continue
        labels = _inputs_of(truth[0], data)
        if set(labels) & set(_inputs_of(model[0], data)):
            continue
        if op.type in _DIFFERENCES:
            prediction = _predicted(op, model[0], truth[0], ops, learned, descendants(labels, ops))
            scale: Scale = "probability" if prediction.origin.op.type in SQUASHING else "value"
        elif op.type in ("Mul", "RealDiv") or "CrossEntropy" in op.type:
            prediction, scale = _classifier(op, model[0], ops, learned)
        else:
            continue
        yield Roles(op, prediction, truth[0].origin, scale, _inputs_of(prediction, data), labels)


def dropouts(flow: Flow) -> dict[Tensor, Tensor]:
    """Each dropout's result, and what went into it."""
    random = descendants((op for op in flow.ops if "RandomUniform" in op.type), flow.ops)
    return {
        Tensor(op): op.sources[1].inputs[0]
        for op in flow.ops
        if op.type in ("Select", "SelectV2")
        and not op.backward
        and op.sources[0].type == "GreaterEqual"
        and op.sources[0] in random
        and op.sources[1].type in ("Mul", "RealDiv")
    }


def across_rows(prediction: Tensor, flow: Flow, data: Collection[Op]) -> list[Op]:
    """The statistics of a batch that go into each row's prediction, as in batch normalisation."""
    found = ancestors([prediction.op]) & descendants(data, flow.ops, values_only=True)
    return [
        op
        for op in flow.ops
        if op in found
        and op.type in ("Mean", "Sum", "Max", "Min")
        and op.sources[1].type == "Const"
        and 0 in op.sources[1].value
    ]


def _inputs_of(tensor: Tensor, data: Collection[Op]) -> list[Op]:
    """Those whose values it depends on, and not only their shapes."""
    found = reached([tensor.op], lambda op: () if op.type in MEASURING else op.sources)
    return [op for op in data if op in found]


def _predicted(
    meeting: Op, model: Tensor, truth: Tensor, ops: list[Op], learned: set[Op], labelled: set[Op]
) -> Tensor:
    """In `y − X@w − b` the prediction is no tensor of the graph, so it is added up here."""
    signs, readers, residual = _DIFFERENCES[meeting.type], consumers(ops), meeting
    sign_of_y = signs[meeting.inputs.index(truth)]
    if signs[meeting.inputs.index(model)] == sign_of_y:
        model = new_op("Neg", model)
    while residual.type != "SquaredDifference" and len(set(readers[residual])) == 1:
        further = readers[residual][0]
        terms = [each for each in further.inputs if each.op in learned and each.op not in labelled]
        if further.type not in ("Sub", "Add", "AddV2") or len(terms) != 1:
            break
        signs, place = _DIFFERENCES[further.type], further.inputs.index(terms[0])
        sign_of_y *= signs[1 - place]
        model, residual = new_op("Sub" if signs[place] == sign_of_y else "AddV2", model, terms[0]), further
    return model


def new_op(kind: str, *inputs: Tensor) -> Tensor:
    """One that the script never ran, of its first input's type and shape."""
    like = inputs[0]
    dtype = like.op.dtypes[like.port]
    attrs = {"T": tf.compat.v1.AttrValue(type=dtype.base_dtype.as_datatype_enum)}
    return Tensor(Op(f"added/{kind}", kind, list(inputs), attrs, [like.shape], [dtype], lines=like.op.lines))


def _classifier(meeting: Op, model: Tensor, ops: list[Op], learned: set[Op]) -> tuple[Tensor, Scale]:
    """A cross-entropy multiplies the labels by logits, or by the log of a probability that it has clipped."""
    tensor, logged = model, False
    while tensor.op.type in _GUARDS or tensor.op.normalises:
        inputs = tensor.op.inputs[:1] if tensor.op.type == "RealDiv" else tensor.op.inputs
        if len(further := [each for each in inputs if each.op in learned]) != 1:
            break
        logged |= tensor.op.type == "Log"
        tensor = further[0]
    if logged:
        if tensor.op.type in SQUASHING:
            return tensor, "probability"
        return _under_log(model), "value"
    if "CrossEntropy" in meeting.type:
        return model, "logits"
    if tensor.op.type == "LogSoftmax":
        return tensor.op.inputs[0], "logits"
    later = {op.type for op in descendants([model.op], ops)}
    if later & {"Log1p", "Softplus", "Log"}:
        return model, "logit"
    return model, "margin" if later & {"Maximum", "Relu"} else "value"


def _under_log(tensor: Tensor) -> Tensor:
    while tensor.op.type != "Log":
        tensor = next(each for each in tensor.op.inputs if each.op.type != "Const")
    return tensor.op.inputs[0]
