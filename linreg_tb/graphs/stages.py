"""Which ops are the forward pass, the gradients and the update. The loss is never guessed."""

import re
from dataclasses import dataclass
from typing import Any

from linreg_tb.graphs.ops import Descent, Flow, Op, Tensor, ancestors, consumers, descendants
from linreg_tb.graphs.proof import proved_descents
from linreg_tb.graphs.sizes import Sizes


@dataclass(frozen=True)
class Stages:
    """No op is in two stages. One that is in none is bookkeeping, or computes something that nothing uses."""

    forward: set[Op]
    gradient: set[Op]
    update: set[Op]  # with the learning rate and the optimiser's state
    losses: list[Tensor]
    results: list[Tensor]  # whatever else is returned, but for running totals and summaries
    descents: list[Descent]
    gradients: list[Tensor]  # what the backward pass hands on, whether or not it is known of what
    writes: list[Op]  # those that change the model's parameters, or the optimiser's state
    parameters: list[Op]


def find_stages(flow: Flow, sizes: Sizes, library: Any) -> Stages:
    ops, readers = flow.ops, consumers(flow.ops)
    of_variables = [each for each in flow.descents if any(op.type == "Variable" for op in each.gradients)]
    descents = [Descent(each.loss, _whole_gradients(each, readers)) for each in of_variables]
    pairs = (pair for each in [*descents, *of_variables] for pair in each.gradients.items())
    handed_on = [gradient for op, gradient in pairs if op.type == "Variable"]
    backward = set() if flow.descents else _marked_backward(flow)
    all_writes = [op for op in ops if op.written]
    if backward:
        returned = [each for each in flow.outputs if each.op in backward]
        handed_on = _read_from(backward, ancestors(all_writes)) or returned
        descents = proved_descents(flow, sizes, handed_on, library)
    losses = [each.loss for each in descents] or ([flow.loss] if flow.loss else [])
    losses = list({each.origin: each for each in losses}.values())

    moved = descendants((each.op for each in handed_on), ops)
    model = ancestors(each.op for each in [*losses, *handed_on])
    trained = {
        op.sources[0]: None
        for op in all_writes
        if op.sources[0].trainable or (op in moved and op.written in model)
    }
    used = model or ancestors(each.op for each in flow.outputs if not each.op.written)
    if used:
        # A velocity is often left trainable, but the model does not use it, and a parameter's update does.
        feeds_update = ancestors(op for op in all_writes if op.written in used and op.written in trained)
        trained = {op: None for op in trained if op in used or op not in feeds_update}
    changes = [op for op in all_writes if op.written in trained]
    state = {op for op in ancestors(changes) - model if op.type == "Variable" and op not in trained}
    tallies = descendants((op for op in all_writes if op.written not in {*trained, *model}), ops)
    results = [e for e in flow.outputs if _is_worth_a_box(e) and e.op not in tallies and e.op not in backward]
    results += [Tensor(op) for op in ops if op not in moved and any(each.written for each in op.inside)]

    late = moved | descendants(changes, ops)
    forward = ancestors(each.op for each in [*losses, *(each for each in results if each.op not in late)])
    gradient = ancestors(each.op for each in handed_on) - forward
    if not losses:  # whatever the backward pass reads, it did not make
        forward |= ancestors(op for op in gradient - backward if op in sizes.live)
        gradient -= forward
    state -= forward
    writes = [op for op in all_writes if op.written in trained or op.written in state]
    update = ancestors(writes) - forward - gradient
    forward |= ancestors(each.op for each in results) - gradient - update
    also_read = _read_from({op for op in gradient & sizes.live if op.inputs}, update)
    handed_on = list(dict.fromkeys([*handed_on, *also_read]))
    return Stages(forward, gradient, update, losses, results, descents, handed_on, writes, list(trained))


def _whole_gradients(descent: Descent, readers: dict[Op, list[Op]]) -> dict[Op, Tensor]:
    """The gradient of a table that is looked up is only some rows, until they are put in their places."""
    whole: dict[Op, Tensor] = {}
    for variable, gradient in descent.gradients.items():
        takers = [op for op in readers[gradient.op] if gradient in op.inputs]
        is_looked_up = any(op.type in ("GatherV2", "ResourceGather") for op in readers[variable])
        if is_looked_up and any(re.search("Segment|Scatter|Sparse", op.type) for op in takers):
            for op in takers:
                if op.type == "UnsortedSegmentSum" and Tensor(op).shape == Tensor(variable).shape:
                    whole[variable] = Tensor(op)
        elif variable.type == "Variable" and (not is_looked_up or gradient.shape == Tensor(variable).shape):
            whole[variable] = gradient
    return whole


def _marked_backward(flow: Flow) -> set[Op]:
    """By the names of the ops, in a graph that was built while nothing took note."""
    marked = {op for op in flow.ops if op.backward}
    if flow.loss:  # a derivative that the loss is made of is a part of the forward pass
        marked -= ancestors([flow.loss.op])
    found = descendants(marked, flow.ops) & ancestors(marked)
    for op in flow.ops:  # a tape adds up the paths to a variable outside its own name scope
        if op.type == "AddN" and found.issuperset(op.sources):
            found.add(op)
    return found


def _read_from(backward: set[Op], readers: set[Op]) -> list[Tensor]:
    """What the backward pass hands on to these ops."""
    ops = sorted((op for op in readers - backward if not op.inside), key=lambda op: op.name)
    return list(dict.fromkeys(e for op in ops for e in op.inputs if e.op in backward and e.is_float))


def _is_worth_a_box(tensor: Tensor) -> bool:
    return not tensor.op.written and not tensor.op.type.endswith("Summary")
