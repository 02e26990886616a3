"""Which ops are the forward pass, the gradients and the update, and which are the loss and prediction."""

from dataclasses import dataclass

from linreg_tb.graphs.ops import MEASURING, RESHAPING, Flow, Op, Tensor, ancestors, descendants

ACTIVATIONS = {"Relu", "Sigmoid", "Softmax", "Tanh"}
_INSIDE_CROSS_ENTROPY = {"ClipByValue", "Log", "Maximum", "Minimum", "Neg", "RealDiv"}
SUMS = {"Add", "AddN", "AddV2", "BiasAdd"}


@dataclass(frozen=True)
class Stages:
    """No op is in two stages. One that is in none computes something that nothing uses."""

    leaves: set[Op]  # the inputs and variables that get a box of their own
    forward: set[Op]
    gradient: set[Op]
    update: set[Op]  # with the learning rate and the optimiser's state
    bookkeeping: set[Op]  # metrics, counters, printing
    writes: list[Op]  # those that change the model's parameters
    loss: Tensor | None
    needed: set[Op]  # by the loss, or by what the graph is run for


def find_stages(flow: Flow) -> Stages:
    ops = flow.ops
    leaves = {op for op in ops if op.is_leaf}
    gradient = _gradient_ops(ops)
    all_writes = [op for op in ops if op.written]
    late = descendants([*gradient, *all_writes], ops)
    loss = flow.loss or _find_loss(flow, gradient, late)

    returned = {each.op for each in flow.outputs if not each.op.type.endswith("Summary")}
    training_loops = [op for op in ops if op not in late and any(e.written or e.inside for e in op.inside)]
    forward = ancestors([*(returned - late), *training_loops, *([loss.op] if loss else [])]) - gradient
    if gradient:
        model, moved = forward | ancestors(gradient), descendants(gradient, ops)
        writes = [op for op in all_writes if op in moved and op.written in model]
    else:  # any gradient is written by hand, and worth seeing
        writes = [op for op in all_writes if op.inputs[0].op.trainable]
        forward |= ancestors(source for op in writes for source in op.sources) - set(writes)
    gradient = ancestors(gradient) - forward
    update = ancestors(writes) - forward - gradient
    update |= ancestors(op for op in all_writes if op.written in update) - forward - gradient
    # What is returned after the step, such as a gradient's norm, reads like the forward pass.
    forward |= ancestors(returned & descendants([*writes, *gradient - leaves], ops)) - gradient - update
    needed = ancestors([*flow.effects, *([loss.op] if loss else [])])
    bookkeeping = needed - forward - gradient - update
    leaves -= update | bookkeeping
    return Stages(leaves, forward - leaves, gradient - leaves, update, bookkeeping, writes, loss, needed)


def _gradient_ops(ops: list[Op]) -> set[Op]:
    # Differentiating a loop gives the forward loop empty lists to fill, which are part of that loop.
    live = descendants((op for op in ops if op.is_leaf), ops, values_only=True)
    lists = ancestors(op for op in ops if op.inside and not op.backward) - live
    marked = {op for op in ops if op.backward} - lists
    found = descendants(marked, ops) & ancestors(marked)
    for op in ops:  # a tape adds up the paths to a variable outside its own name scope
        if op.type == "AddN" and not found.isdisjoint(op.sources):
            found.add(op)
    return found


def _find_loss(flow: Flow, gradient: set[Op], late: set[Op]) -> Tensor | None:
    """A graph does not record what was differentiated, as the backward pass starts from a constant 1.

    So take the scalar, made before the gradients, whose intermediate results they use most.
    """
    ops, returned = flow.ops, {each.origin.op for each in flow.outputs}
    if not gradient:
        reduced = descendants((op for op in ops if op.type in ("Mean", "Sum")), ops) - late
        return next((each.origin for each in flow.outputs if _is_scalar(each) and each.op in reduced), None)

    from_leaves = descendants((op for op in ops if op.is_leaf), ops, values_only=True)
    tallies = descendants(_running_totals(ops, ancestors(gradient), from_leaves), ops)
    used = {source for op in gradient if op.type not in MEASURING for source in op.sources}
    score: dict[Op, int] = {}
    ranked = []
    for position, op in enumerate(ops):
        if op in gradient:
            break
        score[op] = max((score[each] for each in op.sources), default=0) + (op in used and op in from_leaves)
        plain = op.inputs and op.type not in RESHAPING and op not in tallies and op not in late
        if plain and op in from_leaves and Tensor(op).is_float:
            # TensorFlow sums a loss that is no scalar, and a v1 placeholder may have no shape at all.
            scalar = _is_scalar(Tensor(op)) or Tensor(op).shape is None
            ranked.append((scalar, score[op], op in returned, -position if op in returned else position, op))
    return Tensor(max(ranked)[-1]) if ranked else None


def _running_totals(ops: list[Op], differentiated: set[Op], from_leaves: set[Op]) -> list[Op]:
    """Where a metric begins: at its own variables, or at the row count that weights a batch's loss."""
    return [
        op
        for op in ops
        if op not in differentiated
        and (
            (op.type == "Variable" and not op.trainable)
            or (op.type == "BroadcastTo" and op not in from_leaves)
        )
    ]


def _is_scalar(tensor: Tensor) -> bool:
    return tensor.is_float and tensor.shape is not None and all(size == 1 for size in tensor.shape)


def find_landmarks(flow: Flow, stages: Stages) -> dict[Op, str]:
    """The ops that have a letter of their own on a blackboard."""
    if stages.loss is None:
        results = {each.origin.op for each in flow.outputs} & stages.forward
        is_model = len(results) == 1 and not stages.gradient and any(op.trainable for op in stages.leaves)
        return dict.fromkeys(results, "ŷ") if is_model else {}

    loss = stages.loss.origin.op
    before_loss = ancestors([loss])
    ops = [op for op in flow.ops if op in before_loss]
    from_variables = descendants((op for op in ops if op.type == "Variable"), ops, values_only=True)
    from_data = descendants((op for op in ops if op.type == "Placeholder"), ops, values_only=True)
    landmarks = _prediction(ops, from_variables & from_data, from_data - from_variables)
    if loss.type in SUMS or (loss.type == "Sum" and loss.sources[0].type == "Pack"):
        terms = loss.sources[0].inputs if loss.type == "Sum" else loss.inputs
        penalties = [op for each in terms if (op := each.origin.op) in from_variables and op not in from_data]
        if len(penalties) == 1 and loss in from_data:
            landmarks[penalties[0]] = "P"
    return {op: letter for op, letter in (landmarks | {loss: "L"}).items() if op in stages.forward}


def _prediction(ops: list[Op], modelled: set[Op], data: set[Op]) -> dict[Op, str]:
    """The model ends where its result first meets data that it was not computed from: the target."""
    features: set[Op] = set()
    for op in ops:
        sides = [each.origin.op for each in op.inputs]
        ours = [each for each in sides if each in modelled]
        theirs = [each for each in sides if each in data and each not in features]
        if op in modelled and not ours:
            features |= ancestors(theirs)
        elif ours and theirs and op.type not in SUMS | RESHAPING | {"ConcatV2"}:
            if op.type == "Sub":
                return {ours[0]: "ŷ", op: "r"}
            end = ours[0]
            while end.type in _INSIDE_CROSS_ENTROPY:
                end = end.inputs[0].origin.op
            if end.type in ACTIVATIONS:
                return {end: "ŷ"}
            return {ours[0]: "ŷ" if op.type == "SquaredDifference" else "z"}
    return {}
