"""A box, with the terms and ops that it stands for. Every op is in exactly one."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from linreg_tb.graphs.diagram import Box
from linreg_tb.graphs.formulas.terms import Term
from linreg_tb.graphs.ops import RESHAPING, Flow, Op, Tensor, ancestors, consumers


@dataclass(eq=False, repr=False)
class Group:
    box: Box  # as yet without what depends on the others' places
    term: Term | None = None
    sources: list["Group"] = field(default_factory=list)  # those that its formula mentions
    children: list["Group"] = field(default_factory=list)
    parent: "Group | None" = None
    ops: list[Op] = field(default_factory=list)
    layer: str = ""  # its name scope
    parts: tuple[str, ...] = ()  # what it does, in words: ("dense 512", "relu")
    form: str = ""  # its formula without symbols, by which repeats are found

    @property
    def tensor(self) -> Tensor | None:
        return self.term.tensor if self.term else None

    def adopt(self, children: list["Group"]) -> "Group":
        self.children = children
        for child in children:
            child.parent = self
        return self

    def family(self) -> Iterator["Group"]:
        """Itself and all that is inside it."""
        yield self
        for child in self.children:
            yield from child.family()


def share_out(flow: Flow, groups: list[Group], stages: dict[Group, set[Op]], bookkeeping: Group) -> None:
    """Each op goes to the first box that needs it. `stages` are the boxes that have no formula."""
    home = {each.tensor.op: each for each in reversed(groups) if each.tensor}
    readers = consumers(flow.ops)
    for op in flow.ops:  # a reshaped tensor that several ops read still belongs to the box that made it
        is_shared = op not in home and op.type in RESHAPING and len(readers[op]) > 1
        if is_shared and op.sources[0] in home and all(each.type == "Const" for each in op.sources[1:]):
            home[op] = home[op.sources[0]]
    for group in groups:
        waiting = list(group.tensor.op.sources) if group.tensor else []
        while waiting:
            op = waiting.pop()
            if op not in home and not _is_staged(op, stages):
                home[op] = group
                waiting += op.sources
    for group, ops in stages.items():
        home |= {op: group for op in ops if op not in home}
    home |= {op: bookkeeping for op in ancestors(flow.effects) if op not in home}

    # What is left, nothing uses. It stays with its inputs, or with its readers.
    rank = {group: index for index, group in enumerate([*groups, *stages, bookkeeping])}
    for op in flow.ops:
        if op not in home and (found := [home[each] for each in op.sources if each in home]):
            home[op] = max(found, key=rank.__getitem__)
    last = max(home.values(), key=rank.__getitem__, default=bookkeeping)
    for op in reversed(flow.ops):
        last = home.setdefault(op, home[readers[op][0]] if readers[op] else last)
    for op in flow.ops:
        home[op].ops.append(op)


def _is_staged(op: Op, stages: dict[Group, set[Op]]) -> bool:
    """Whether an op is past the forward pass, where a step that reads a gradient must not claim it."""
    return any(op in ops and (group.box.kind == "gradient" or op.written) for group, ops in stages.items())
