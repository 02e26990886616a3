"""From a traced graph to one that reads like the blackboard."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

from linreg_tb.graphs.boxes import assembly, backward
from linreg_tb.graphs.boxes.display import display_graph
from linreg_tb.graphs.boxes.forward import Forward
from linreg_tb.graphs.boxes.groups import Group, share_out
from linreg_tb.graphs.capture import Captured
from linreg_tb.graphs.diagram import Box, Diagram
from linreg_tb.graphs.flatten import flatten
from linreg_tb.graphs.formulas import landmarks
from linreg_tb.graphs.formulas.landmarks import Landmarks
from linreg_tb.graphs.formulas.names import Names, is_short
from linreg_tb.graphs.formulas.reading import Reading
from linreg_tb.graphs.formulas.terms import Term, below
from linreg_tb.graphs.formulas.updates import Update, Updates
from linreg_tb.graphs.ops import Flow, Op, Tensor, consumers
from linreg_tb.graphs.sizes import Sizes
from linreg_tb.graphs.stages import Stages, find_stages


@dataclass(frozen=True, repr=False)
class Legible:
    raw: bytes  # the GraphDef as traced
    diagram: Diagram
    # What the diagram stands for, so that it can be evaluated.
    flow: Flow
    library: Any  # the functions of its loops and conditions
    groups: list[Group]  # one for each box, in the same order
    stages: Stages
    updates: list[Update]
    row_counts: set[Op]  # the constants that turn a sum into a mean

    @cached_property
    def display(self) -> bytes:
        """The GraphDef for TensorBoard's Graphs tab."""
        return display_graph(self.groups, self.diagram)

    def box_of(self, op_name: str) -> int | None:
        """The place in `diagram.boxes` of the box that holds this op of `flow`."""
        holds = (index for index, group in enumerate(self.groups) for op in group.ops if op.name == op_name)
        return next(holds, None)


def simplify(captured: Captured, flow: Flow | None = None) -> Legible:
    # Which ops do what, and their formulas.
    flow = flow or flatten(captured)
    sizes = Sizes(flow.ops)
    stages = find_stages(flow, sizes, captured.graph_def.library)
    sizes.take_as_given(stages.gradients, stages.descents)
    written_out = [op for op in flow.ops if op in stages.forward or op in stages.update]
    reading = Reading(written_out, sizes, stages.gradients, stages.forward)
    losses = list(dict.fromkeys(map(reading.natural, stages.losses)))
    results = list(dict.fromkeys(map(reading.natural, stages.results)))
    marks, letters = _letters(losses, results, stages, captured.name)
    if stages.gradient and not losses:
        results += map(reading.natural, _last_before_backward(flow, stages, sizes))
    updates = Updates(reading, stages, set(below([*losses, *results])))

    # A symbol and a box for each step.
    names = Names(sizes.letters)
    leaves = [reading.loose(Tensor(op)) for op in _always_shown(flow, stages)]
    forward = Forward([*losses, *results, *updates.by_hand(), *leaves], letters, marks, names, sizes)
    gradient = Group(Box(backward.name_gradients(stages, reading, names), "gradient"))
    update, bookkeeping = Group(Box("", "update")), Group(Box("bookkeeping", "bookkeeping"))
    homes = {reading.loose(each): gradient for each in stages.gradients}
    for term, write in backward.name_changed(forward.steps, reading, names).items():
        homes[term] = update if write in stages.writes else bookkeeping
    of_term = forward.groups(losses, homes)
    rules = updates.read(names)
    update.box = backward.update_box(rules, gradient.box.label)

    # The ops in each box, and the wires between the boxes.
    read = (of_term.get(each) or homes.get(each) for each in below(updates.terms, names))
    update.sources = [e for e in dict.fromkeys(read) if e and e.box.kind in ("forward", "loss", "gradient")]
    gradient.sources = [of_term[each] for each in losses or results if each in of_term]
    share_out(flow, list(of_term.values()), {gradient: stages.gradient, update: stages.update}, bookkeeping)
    groups = assembly.with_blocks([*of_term.values(), *(e for e in (gradient, update, bookkeeping) if e.ops)])
    diagram = Diagram(
        assembly.boxes(groups, sizes),
        assembly.wires(groups, names, losses, sizes),
        tuple((each.symbol, "; ".join(each.lines)) for each in rules),
        marks.residual_sign,
    )
    raw, library = captured.graph_def.SerializeToString(), captured.graph_def.library
    return Legible(raw, diagram, flow, library, groups, stages, rules, reading.row_counts)


def _always_shown(flow: Flow, stages: Stages) -> list[Op]:
    """The parameters, and any input with an open size: it may lend a formula no more than its n."""
    differentiated = [op for descent in stages.descents for op in descent.gradients]
    inputs = [op for op in flow.ops if op.type == "Placeholder" and op in stages.forward]
    return [*stages.parameters, *differentiated, *(op for op in inputs if None in (Tensor(op).shape or ()))]


def _letters(
    losses: list[Term], results: list[Term], stages: Stages, function: str
) -> tuple[Landmarks, dict[Term, str]]:
    if len(losses) == 1:
        marks = landmarks.of_loss(losses[0])
    elif not losses and not stages.gradient and len(results) == 1 and not _trains(stages):
        marks = landmarks.of_result(results[0])
        if not marks.letters and is_short(function):
            return marks, {results[0]: function}
    else:
        marks = Landmarks()
    return marks, marks.letters | dict.fromkeys(losses, "L")


def _trains(stages: Stages) -> bool:
    return bool(stages.writes) or any(inner.written for op in stages.forward for inner in op.inside)


def _last_before_backward(flow: Flow, stages: Stages, sizes: Sizes) -> list[Tensor]:
    """Where it is not known what was differentiated, the forward pass is shown as far as it goes."""
    readers = consumers(flow.ops)
    ops = [
        op
        for op in flow.ops
        if op in stages.forward and op in sizes.live and op.inputs and Tensor(op).is_float
    ]
    return [Tensor(op) for op in ops if stages.forward.isdisjoint(readers[op])]
