"""From a traced graph to one that reads like the blackboard."""

from dataclasses import dataclass

from linreg_tb.graphs.capture import Traced
from linreg_tb.graphs.diagram import Box, Diagram, Wire
from linreg_tb.graphs.display import display_graph
from linreg_tb.graphs.flatten import flatten
from linreg_tb.graphs.groups import Group, make_groups
from linreg_tb.graphs.ops import MEASURING, Flow, Op, Tensor, descendants
from linreg_tb.graphs.stages import find_stages
from linreg_tb.graphs.steps import Steps
from linreg_tb.graphs.text import shape_text
from linreg_tb.graphs.updates import Update, read_updates


@dataclass(frozen=True, repr=False)
class Legible:
    raw: bytes  # the GraphDef as traced
    display: bytes  # the GraphDef for TensorBoard's Graphs tab
    diagram: Diagram
    # What the diagram stands for, so that it can be evaluated.
    flow: Flow
    groups: list[Group]  # one for each box, in the same order
    symbols: dict[Op, str]
    updates: list[Update]
    loss: Tensor | None

    def box_of(self, op_name: str) -> int | None:
        """The place in `diagram.boxes` of the box that holds this op of `flow`."""
        holds = (index for index, group in enumerate(self.groups) for op in group.ops if op.name == op_name)
        return next(holds, None)

    def _repr_svg_(self) -> str:
        from linreg_tb.graphs.draw import render  # only a notebook pays for loading Graphviz

        return render(self.diagram, "svg").decode()


def simplify(traced: Traced, flow: Flow | None = None) -> Legible:
    flow = flow or flatten(traced)
    stages = find_stages(flow)
    steps = Steps(flow, stages)
    updates = read_updates(flow, stages, steps)
    groups = make_groups(flow, stages, steps, updates)
    boxes = tuple(
        Box(
            each.label,
            each.kind,
            each.symbol,
            shape_text(Tensor(each.result).shape) if each.result else "",
            tuple(sorted({op.lines[0] for op in each.ops if op.lines})),
        )
        for each in groups
    )
    rules = tuple(
        (steps.symbols[each.variable], each.rule) for each in updates if each.variable in steps.symbols
    )
    sign = next((1 if box.label[4:5] == "ŷ" else -1 for box in boxes if box.symbol == "r"), 0)
    diagram = Diagram(boxes, _wires(flow, groups, stages.needed), rules, sign)
    raw = traced.graph_def.SerializeToString()
    display = display_graph(groups)
    return Legible(raw, display, diagram, flow, groups, steps.symbols, updates, stages.loss)


def _wires(flow: Flow, groups: list[Group], needed: set[Op]) -> tuple[Wire, ...]:
    leaves = [op for op in flow.ops if op.is_leaf]
    live = descendants(leaves, flow.ops, values_only=True)
    sizes = descendants(leaves, flow.ops) - live
    box_of = {op: index for index, group in enumerate(groups) for op in group.ops}
    carried: dict[tuple[int, int], set[str]] = {}
    for op, box in box_of.items():
        for tensor in op.inputs:
            if box_of[tensor.op] != box:
                shapes = carried.setdefault((box_of[tensor.op], box), set())
                has_values = tensor.op in live or (tensor.is_float and tensor.op not in sizes)
                if has_values and op in needed and op.type not in MEASURING:
                    shapes.add(shape_text(tensor.shape))
    return tuple(
        Wire(source, target, min(shapes) if len(shapes) == 1 else "", faint=not shapes)
        for (source, target), shapes in sorted(carried.items())
    )
