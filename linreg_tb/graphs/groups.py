"""Put every op in exactly one group. A group is one box of the picture."""

import math
from dataclasses import dataclass, field

from linreg_tb.graphs import formulas
from linreg_tb.graphs.diagram import Kind
from linreg_tb.graphs.ops import Flow, Op, consumers
from linreg_tb.graphs.stages import Stages
from linreg_tb.graphs.steps import Steps
from linreg_tb.graphs.updates import Update

MOST_BOXES = 40  # past this, neighbouring steps are folded into FOLDS boxes
FOLDS = 12


@dataclass(eq=False)
class Group:
    label: str
    kind: Kind
    symbol: str = ""
    result: Op | None = None
    brief: str = ""  # for where the label has no room
    ops: list[Op] = field(default_factory=list)
    parts: dict[Op, str] = field(default_factory=dict)  # the inner box, if any, that an op is found in


def make_groups(flow: Flow, stages: Stages, steps: Steps, updates: list[Update]) -> list[Group]:
    """The groups, each after those that it reads from."""
    home: dict[Op, Group] = {}
    for op in (op for op in flow.ops if op in steps.symbols):
        is_loss = stages.loss is not None and op is stages.loss.origin.op
        leaf_kind: Kind = "variable" if op.type == "Variable" else "input"
        kind: Kind = leaf_kind if op.is_leaf else "loss" if is_loss else "forward"
        home[op] = Group(steps.labels[op], kind, steps.symbols[op], op, steps.briefs.get(op, ""))
    groups = list(home.values())

    update = Group(_update_label(updates, steps), "update")
    for stage, group in [
        (stages.gradient, Group("∇L", "gradient")),
        (stages.update, update),
        (stages.bookkeeping, Group("bookkeeping", "bookkeeping")),
    ]:
        groups.append(group)
        home |= dict.fromkeys(stage, group)

    readers = consumers(flow.ops)
    _place_the_rest(flow.ops, stages, readers, home, groups)
    for op in flow.ops:
        home[op].ops.append(op)
    update.parts = _by_parameter(update.ops, updates, readers)
    groups = [group for group in groups if group.ops]
    return _folded(groups, home, readers) if len(groups) > MOST_BOXES else groups


def _place_the_rest(
    ops: list[Op], stages: Stages, readers: dict[Op, list[Op]], home: dict[Op, Group], groups: list[Group]
) -> None:
    rank = {group: index for index, group in enumerate(groups)}
    for op in ops:  # a reshaped tensor that several ops read still belongs to the box that made it
        if op in stages.forward and op not in home and formulas.changes_nothing(op):
            made_by, settings = home.get(op.inputs[0].origin.op), op.sources[1:]
            shared = len(stages.needed.intersection(readers[op])) != 1
            if made_by and shared and all(each.type == "Const" for each in settings):
                chain = op
                while chain not in home:
                    home[chain], chain = made_by, chain.sources[0]
    for op in reversed(ops):  # joining the earliest reader can make no cycle
        if op not in home and (found := [home[each] for each in readers[op] if each in home]):
            home[op] = min(found, key=rank.__getitem__)

    # What is left, nothing uses. It stays with its inputs, or with the op that was made before it.
    last = next((home[op] for op in ops if op in home and not op.is_leaf), groups[0])
    unused = [op for op in ops if op not in home]
    for op in ops:
        if op not in home:
            home[op] = max((home[each] for each in op.sources), key=rank.__getitem__, default=last)
        last = last if op.is_leaf else home[op]
    for op in unused:
        if not op.inputs and readers[op]:
            home[op] = min((home[each] for each in readers[op]), key=rank.__getitem__)


def _update_label(updates: list[Update], steps: Steps) -> str:
    names = list(dict.fromkeys(steps.symbols.get(each.variable, "θ") for each in updates))
    listed = ", ".join(names) if len(names) <= 2 else "θ"
    if all(each.rate for each in updates):
        return f"{listed} ← {listed} − lr·∇L"
    return f"update {listed}"


def _by_parameter(ops: list[Op], updates: list[Update], readers: dict[Op, list[Op]]) -> dict[Op, str]:
    """The update opens to one box a parameter, which holds the ops that serve that parameter alone."""
    rules = {each.write: each.rule for each in updates}
    for op in reversed(ops):
        served = {rules.get(each) for each in readers[op]}
        if op not in rules and len(served) == 1 and (rule := served.pop()):
            rules[op] = rule
    return rules


def _folded(groups: list[Group], home: dict[Op, Group], readers: dict[Op, list[Op]]) -> list[Group]:
    """Runs of steps as one box each, with the inputs and variables that they are first to read."""
    steps = [group for group in groups if group.kind == "forward"]
    size = math.ceil(len(steps) / FOLDS) or 1
    fold_of: dict[Group, Group] = {}
    for start in range(0, len(steps), size):
        first, last = steps[start], steps[start : start + size][-1]
        label = last.label if first is last else f"{first.symbol} … {last.symbol}"
        fold_of |= dict.fromkeys(
            steps[start : start + size], Group(label, "forward", last.symbol, last.result)
        )
    leaves = [group for group in groups if group.kind in ("input", "variable")]
    rank = {group: index for index, group in enumerate(groups)}
    for kind in ("input", "variable"):
        if len(many := [group for group in leaves if group.kind == kind]) > FOLDS:
            others = Group(f"{kind}s", many[0].kind)
            for leaf in many:
                read_by = {home[each] for op in leaf.ops for each in readers[op]} - {leaf}
                first = min(read_by, key=rank.__getitem__, default=leaf)
                fold_of[leaf] = fold_of.get(first, others)
    for group in groups:
        if fold := fold_of.get(group):
            fold.ops += group.ops
            fold.parts |= dict.fromkeys(group.ops, group.label)
    return list(dict.fromkeys(fold_of.get(group, group) for group in [*leaves, *groups]))
