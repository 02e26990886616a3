"""The GraphDef for TensorBoard's Graphs tab. It is for display only, and cannot be imported or run."""

import re
from collections import Counter
from collections.abc import Iterator
from typing import Any

from linreg_tb.core.backend import tf
from linreg_tb.graphs.groups import Group
from linreg_tb.graphs.ops import Op
from linreg_tb.graphs.text import ems
from linreg_tb.graphs.updates import state_name

_MOST_CHILDREN = 100  # TensorBoard lays out all of an opened box at once, which takes minutes for thousands
_LARGEST_ATTRIBUTE = 1024  # bytes
# In a node's name, TensorBoard reads these as a namespace, an output's number and a control edge.
_LOOK_ALIKES = str.maketrans({"/": "∕", ":": "꞉", "^": "ˆ"})
_SHORTENINGS = [
    (r", ", ","),
    (r"∂L/∂\w+", "∇L"),
    (r"(?<=: ).*/", ""),
    (r" ([+−@]) ", r"\1"),
    (r"\bsum\(", "Σ("),
    (r" ([=←]) ", r"\1"),
    (r"(?<![\w.])\d[\d.]{2,}(e−?\d+)?", "c"),
    (r"(.*)←.*", r"update \1"),
]


def display_graph(groups: list[Group]) -> bytes:
    """Each group becomes a namespace, as only namespaces get a large label, and opens to its ops."""
    names = _node_names(groups)
    graph = tf.compat.v1.GraphDef()
    for op, name in names.items():
        inputs = [names[each.op] + (f":{each.port}" if each.port else "") for each in op.inputs]
        _describe(graph.node.add(name=name, op=op.type, input=inputs), op)
    return bytes(graph.SerializeToString(deterministic=True))


def fitted(label: str, brief: str = "") -> str:
    """The label, shortened no further than it takes for TensorBoard to show it whole."""
    for pattern, shorter in _SHORTENINGS:
        if not _fits(label):
            label = re.sub(pattern, shorter, label)
    if brief and not _fits(label):
        return fitted(brief)
    return label.translate(_LOOK_ALIKES)  # at worst TensorBoard cuts it, and shows the rest on a click


def _fits(label: str) -> bool:
    """TensorBoard shrinks the type from 9 to 6 px between 11 and 18 characters, for a box 52 px wide."""
    size = min(9, 9 - 3 * (len(label) - 11) / 7)
    return len(label) <= 18 and ems(label) * size <= 52


def _node_names(groups: list[Group]) -> dict[Op, str]:
    names: dict[Op, str] = {}
    taken: Counter[str] = Counter()

    def unique(name: str) -> str:
        taken[name] += 1
        return name if taken[name] == 1 else f"{name} ({taken[name]})"

    for group in groups:
        box = unique(fitted(group.label, group.brief))
        members: dict[str, list[tuple[Op, str]]] = {}
        for op in group.ops:
            members.setdefault(group.parts.get(op, ""), []).extend(_with_insides(op))
        for index, (part, ops) in enumerate(members.items()):
            scope = f"{box}/{_pages(index, len(members))}"
            scope = f"{unique(scope + fitted(part))}/" if part else scope
            for position, (op, name) in enumerate(ops):
                names[op] = unique(scope + _pages(position, len(ops)) + name)
    return names


def _with_insides(op: Op, scope: str = "") -> Iterator[tuple[Op, str]]:
    yield op, scope + (state_name(op).translate(_LOOK_ALIKES) if op.title else op.type)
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
    for key, value in op.attrs.items():
        if not key.startswith("_") and value.ByteSize() <= _LARGEST_ATTRIBUTE:
            node.attr[key].CopyFrom(value)
    node.attr["traced_as"].s = op.name.encode()
    for shape in op.shapes:
        stored = node.attr["_output_shapes"].list.shape.add(unknown_rank=shape is None)
        for size in shape or ():
            stored.dim.add(size=-1 if size is None else size)
