"""The GraphDef for TensorBoard's Graphs tab. It is for display only, and cannot be imported or run."""

import re
from collections import Counter
from collections.abc import Iterator
from typing import Any

from linreg_tb.core.backend import tf
from linreg_tb.graphs.boxes.groups import Group
from linreg_tb.graphs.diagram import Diagram
from linreg_tb.graphs.ops import Op, Tensor
from linreg_tb.graphs.text import ems

STAND_IN = "FromElsewhere"  # the type of a node that stands for an op of another box
_MOST_CHILDREN = 100  # TensorBoard lays out all of an opened box at once, which takes minutes for thousands
_LARGEST_ATTRIBUTE = 1024  # bytes
# In a node's name, TensorBoard reads these as a namespace, an output's number and a control edge.
_LOOK_ALIKES = str.maketrans({"/": "∕", ":": "꞉", "^": "ˆ"})
_UNSEEN = "\u2060"
_SHORTENINGS = [
    ("", ""),  # first, as it is
    (r", ", ","),
    (r" ([+−@]) ", r"\1"),
    (r"\bsum\(", "Σ("),
    (r" ([=←]) ", r"\1"),
    (r"^update .* by ", "update꞉ "),
    (r"(.*)←.*", r"update \1"),
]


def display_graph(groups: list[Group], diagram: Diagram) -> bytes:
    """Each group becomes a namespace, as only namespaces get a large label, and opens to what is in it.

    Between boxes there are only the diagram's wires. The backward pass and the update read nearly
    everything, so they read it from stand-ins inside their own boxes.
    """
    scopes = _scopes(groups)
    names = _node_names(groups, scopes)
    home = {inner: group for group in groups for op in group.ops for inner, _ in _with_insides(op)}
    graph = tf.compat.v1.GraphDef()
    stand_ins: dict[tuple[Group, Op], str] = {}
    taken: Counter[str] = Counter()
    joined: set[tuple[Group, Group]] = set()

    def source(tensor: Tensor, reader: Group) -> str:
        maker, port = home[tensor.op], f":{tensor.port}" if tensor.port else ""
        if maker is reader or maker in reader.sources:
            joined.add((maker, reader))
            return names[tensor.op] + port
        if (reader, tensor.op) not in stand_ins:
            label = (maker.box.symbol if maker.tensor == tensor else "") or tensor.op.type
            name = _unique(f"{scopes[reader]}/reads/{label.translate(_LOOK_ALIKES)}", taken)
            stand_ins[reader, tensor.op] = name
            _describe(graph.node.add(name=name, op=STAND_IN), tensor.op)
        return stand_ins[reader, tensor.op] + port

    for op, name in names.items():
        inputs = [source(each, home[op]) for each in op.inputs if each.op in home]
        _describe(graph.node.add(name=name, op=op.type, input=inputs), op)
    for wire in diagram.wires:  # the backward pass starts from a constant 1, and not from the loss itself
        maker, reader = groups[wire.source], groups[wire.target]
        if (maker, reader) not in joined and maker.ops:
            last = maker.tensor.op if maker.tensor else maker.ops[-1]
            name = _unique(f"{scopes[reader]}/of {maker.box.symbol.translate(_LOOK_ALIKES)}", taken)
            _describe(graph.node.add(name=name, op=STAND_IN, input=[names[last]]), last)
    return bytes(graph.SerializeToString(deterministic=True))


def fitted(label: str) -> str:
    """The label, shortened no further than it takes for TensorBoard to show it whole, or nothing."""
    label = label.translate(_LOOK_ALIKES)
    for pattern, shorter in _SHORTENINGS:
        label = re.sub(pattern, shorter, label)
        # TensorBoard sizes type by counting characters, so unseen ones make room for wide letters.
        for padded in (label + _UNSEEN * count for count in range(8)):
            if _fits(padded):
                return padded
    return ""


def _fits(label: str) -> bool:
    """TensorBoard shrinks the type from 9 to 6 px between 11 and 18 characters, for a box 52 px wide."""
    size = min(9, 9 - 3 * (len(label) - 11) / 7)
    return len(label) <= 18 and ems(label.rstrip(_UNSEEN)) * size <= 50


def _scopes(groups: list[Group]) -> dict[Group, str]:
    scopes: dict[Group, str] = {}
    taken: set[str] = set()

    def scope(group: Group) -> str:
        if group not in scopes:
            around = f"{scope(group.parent)}/" if group.parent else ""
            labels = (around + each for each in map(fitted, _wordings(group)) if each)
            scopes[group] = next((e for e in labels if e not in taken), f"{around}box {len(taken) + 1}")
            taken.add(scopes[group])
        return scopes[group]

    return {group: scope(group) for group in groups}


def _wordings(group: Group) -> Iterator[str]:
    """From the one that says most to the one that says least."""
    box = group.box
    if box.kind == "block":
        short = box.label.replace(" block", "")
        if short.startswith("residual"):  # there are many, and each needs a name of its own
            yield f"{box.symbol}: {short}"
        yield from (box.label, short, f"{box.symbol}: {short}")
        yield re.sub(r".*?( × \d+)?$", rf"{box.symbol}: block\1", short, count=1)
    else:
        yield box.label
    if group.term and group.term.args:
        main = group.parts[-1 if box.kind == "loss" else 0]
        words = (" ".join(group.parts), main, box.name, _first_word(main))
        yield from (f"{box.symbol}: {each}" for each in words if each and not re.search(r"\bx\b", each))
        yield f"{box.symbol} = f({', '.join(each.box.symbol or '∇' for each in group.sources)})"
    yield box.symbol or box.kind


def _first_word(part: str) -> str:
    """Of "conv 3×3, 64", or of a formula that is one call, as "mean(x, axis=1)"."""
    found = re.fullmatch(r"([a-z]{2,})( \d.*|\(x, axis=[^=]*\d\)+)", part)
    return found[1] if found else ""


def _node_names(groups: list[Group], scopes: dict[Group, str]) -> dict[Op, str]:
    names: dict[Op, str] = {}
    taken = Counter(scopes.values())
    for group in groups:
        ops = [each for op in group.ops for each in _with_insides(op)]
        for position, (op, name) in enumerate(ops):
            names[op] = _unique(f"{scopes[group]}/{_pages(position, len(ops))}{name}", taken)
    return names


def _unique(name: str, taken: Counter[str]) -> str:
    taken[name] += 1
    return name if taken[name] == 1 else f"{name} ({taken[name]})"


def _with_insides(op: Op, scope: str = "") -> Iterator[tuple[Op, str]]:
    yield op, scope + (op.title.rpartition("/")[2].translate(_LOOK_ALIKES) or op.type)
    for inner in op.inside:
        part = inner.name.removeprefix(f"{op.name}/").partition("/")[0]
        yield from _with_insides(inner, f"{scope}{part}/")


def _pages(index: int, count: int) -> str:
    """Namespaces such as "101–200/", so that no box opens to too many others."""
    path, size = "", _MOST_CHILDREN
    while size < count:
        start = index - index % size
        path = f"{start + 1}–{min(start + size, count)}/{path}"
        size *= _MOST_CHILDREN
    return path


def _describe(node: Any, op: Op) -> None:
    for key, value in op.public_attrs.items():
        if value.ByteSize() <= _LARGEST_ATTRIBUTE:
            node.attr[key].CopyFrom(value)
    node.attr["traced_as"].s = op.name.encode()
    for shape in op.shapes:
        stored = node.attr["_output_shapes"].list.shape.add(unknown_rank=shape is None)
        for size in shape or ():
            stored.dim.add(size=-1 if size is None else size)
