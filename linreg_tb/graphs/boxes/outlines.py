"""Put boxes into a block: its title, its name and its list of layers."""

import itertools
import math
import re
from dataclasses import replace

from linreg_tb.graphs.boxes.groups import Group
from linreg_tb.graphs.diagram import Box
from linreg_tb.graphs.formulas.terms import ACTIVATIONS

MOST_OPEN = 10  # a model of up to this many layers is shown whole
MOST_BOXES = 24  # side by side, where nothing repeats
_LONGEST_OUTLINE = 9


def outlined(label: str, members: list[Group], name: str | None = None) -> Group:
    """A block that lists its layers."""
    rows = outline_rows([each.parts for each in members])
    if len(rows) > _LONGEST_OUTLINE:
        rows = [*rows[: _LONGEST_OUTLINE - 2], "⋮", rows[-1]]
    last = members[-1].box
    name = _common_name(members) if name is None else name
    box = Box(label, "block", last.symbol, last.shape, name=name, outline=tuple(rows))
    return Group(box, parts=(label,)).adopt(members)


def titled(label: str, members: list[Group], name: str | None = None) -> Group:
    """A block whose label says all that an outline would."""
    block = outlined(label, members, name)
    block.box = replace(block.box, outline=())
    return block


def at_most_a_page(members: list[Group]) -> list[Group]:
    """Where there are too many to show side by side, join them, in the gentlest way that is enough."""
    for join in (_by_row, _between_blocks):
        if len(members) > MOST_BOXES:
            members = join(members)
    return paged(members)


def paged(members: list[Group]) -> list[Group]:
    while len(members) > MOST_BOXES:
        size = min(MOST_BOXES, math.ceil(len(members) / MOST_OPEN))
        members = [_page(members[start : start + size]) for start in range(0, len(members), size)]
    return members


def outline_rows(layers: list[tuple[str, ...]]) -> list[str]:
    """A layer's normalisation and activation stand in its row."""
    rows: list[list[str]] = []
    for parts in filter(None, layers):
        if rows and _follows(parts):
            rows[-1] += parts
        else:
            rows.append(list(parts))
    return [" · ".join(row) for row in rows]


def span(first: str, last: str) -> str:
    return f"{first} … {last}" if first and last else ""


def _by_row(layers: list[Group]) -> list[Group]:
    """Each layer in one box with its normalisation and its activation."""
    rows: list[list[Group]] = []
    for layer in layers:
        if rows and _follows(layer.parts) and rows[-1][0].box.kind != "block":
            rows[-1].append(layer)
        else:
            rows.append([layer])
    return [titled(outline_rows([e.parts for e in row])[0], row) if len(row) > 1 else row[0] for row in rows]


def _between_blocks(members: list[Group]) -> list[Group]:
    """One box for all the layers from one block to the next."""
    joined = []
    for are_blocks, run in itertools.groupby(members, key=lambda each: bool(each.box.outline)):
        layers = list(run)
        joined += layers if are_blocks or len(layers) > _LONGEST_OUTLINE else [_page(layers)]
    return joined


def _page(members: list[Group]) -> Group:
    if len(members) == 1:
        return members[0]
    first, *_, last = (e.box for member in members for e in member.family() if e.box.kind == "forward")
    return outlined(span(first.symbol, last.symbol), members, span(first.name, last.name))


def _common_name(members: list[Group]) -> str:
    """Of "conv2_block1_1_conv" and "conv2_block1_add", that is "conv2_block1"."""
    scopes = [each.layer for member in members for each in member.family() if each.layer]
    words = zip(*(re.split(r"(?=[/_])", scope) for scope in scopes), strict=False)
    common = "".join(each[0] for each in itertools.takewhile(lambda each: len(set(each)) == 1, words))
    # The outermost scope is the whole model, and "dense" is no name for dense_1 and dense_2.
    is_own = re.search(r"/.*\d", common) or ("/" in common and all(f"{common}/" in each for each in scopes))
    return common.rpartition("/")[2] if is_own else ""


def _follows(parts: tuple[str, ...]) -> bool:
    return parts[0].partition(" ")[0] in {*ACTIVATIONS, "batchnorm", "dropout"}
