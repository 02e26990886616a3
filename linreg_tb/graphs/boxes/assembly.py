"""From groups to the boxes and wires that a run stores."""

from dataclasses import replace

from linreg_tb.graphs.boxes.groups import Group
from linreg_tb.graphs.diagram import Box, Node, Wire
from linreg_tb.graphs.formulas.chain import chain_rule
from linreg_tb.graphs.formulas.names import Names, full_name
from linreg_tb.graphs.formulas.terms import Term, above, below
from linreg_tb.graphs.ops import Op, Tensor
from linreg_tb.graphs.sizes import Sizes
from linreg_tb.graphs.text import constant_text

MOST_NODES = 80  # a box with more ops than this opens to them only in TensorBoard's Graphs tab


def with_blocks(groups: list[Group]) -> list[Group]:
    """The groups, with each block just after the last that is in it."""
    last_in = {}
    for group in groups:
        block = group.parent
        while block:
            last_in[block], block = group, block.parent
    ending: dict[Group, list[Group]] = {}
    for block, group in last_in.items():
        if block.box.kind == "block":
            ending.setdefault(group, []).append(block)
    return [each for group in groups for each in (group, *ending.get(group, ()))]


def boxes(groups: list[Group], sizes: Sizes) -> tuple[Box, ...]:
    place = {group: index for index, group in enumerate(groups)}
    home = {op: index for group, index in place.items() for op in group.ops}
    made = []
    for group in groups:
        family = list(group.family())
        variables = [each.term for each in family[1:] if each.box.kind == "variable" and each.term]
        weights = [each for each in variables if Tensor(each.op).is_float]  # a random seed is none
        box = replace(
            group.box,
            lines=tuple(sorted({op.lines[0] for each in family for op in each.ops if op.lines})),
            parent=place.get(group.parent) if group.parent else None,
            parameters=sum(each.size or 0 for each in weights),
            nodes=() if group.box.kind in ("input", "variable") else _nodes(group.ops, home, sizes),
        )
        made.append(box)
    return tuple(made)


def wires(groups: list[Group], names: Names, losses: list[Term], sizes: Sizes) -> tuple[Wire, ...]:
    place = {group: index for index, group in enumerate(groups)}
    terms = below(losses) if len(losses) == 1 else []
    trained = above((each for each in terms if each.is_trainable), terms)
    made = []
    for group in groups:
        for source in (each for each in group.sources if each in place):
            back = ""
            if group.term and source.term and {group.term, source.term} <= trained:
                back = chain_rule(group.term, source.term, names, names[losses[0]], sizes)
            made.append(Wire(place[source], place[group], back))
    return tuple(made)


def _nodes(ops: list[Op], home: dict[Op, int], sizes: Sizes) -> tuple[Node, ...]:
    """A constant stands in the label of the op that reads it."""
    place = {op: index for index, op in enumerate(each for each in ops if each.type != "Const")}
    if len(place) > MOST_NODES:
        return ()
    nodes = []
    for op in place:
        constants = [each for each in op.inputs if each.op.type == "Const" and sizes.shape(each) == ()]
        numbers = [constant_text(float(sizes.value(each))) for each in constants if each.is_float]
        others = [e.op for e in op.inputs if home[e.op] != home[op] and e not in constants]
        label = " ".join([full_name(op) or op.type if op.is_leaf else op.type, *numbers])
        inner = dict.fromkeys(place[each] for each in op.sources if each in place)
        outer = dict.fromkeys(home[each] for each in others if each in sizes.live or Tensor(each).is_float)
        nodes.append(Node(label, sizes.text(sizes.shape(Tensor(op))), tuple(inner), tuple(outer)))
    return tuple(nodes)
