"""What the page's graph panel draws. Every level is laid out here, so a report opens one offline."""

import functools
import re
from collections.abc import Sequence
from typing import Any

from linreg_tb.graphs.diagram import Box, Diagram, Numbers
from linreg_tb.graphs.draw import REDRAWN
from linreg_tb.graphs.pictures.graphviz import Point
from linreg_tb.graphs.pictures.layout import Picture
from linreg_tb.graphs.pictures.levels import level, opens
from linreg_tb.graphs.pictures.lines import Lines, shape_of
from linreg_tb.graphs.pictures.tables import COLOURS, MARK, Cell, box_table, cell
from linreg_tb.graphs.text import ems

MOST_LEVELS = 400
_SENT = "label", "kind", "symbol", "shape", "name", "lines", "parent"
_STRIPS = (1_340, 230), (890, 230)  # the room under the charts, and beside a script
_PAGE = 900, 400
_NARROW = (660, 260), (360, 330)  # a slide, where type should be large, and a phone


def panel(diagram: Diagram, frames: Sequence[Numbers], note: str = "") -> dict[str, Any]:
    """`frames` holds the numbers at each stop of the slider, and `note` says which rows they are for."""
    slots: list[list[str]] = []  # for each place where a number stands, its text at every stop
    lines = Lines(diagram, tight=True)
    tables = tuple(_table(box, lines, frames, slots) for box in diagram.boxes)
    rooms = (*_STRIPS, _PAGE) if any(frames) else (_PAGE,)
    redrawn = any(each.get("redrawn") for each in frames)
    return {
        "levels": _levels(diagram, tables, rooms),
        "slots": slots,
        "boxes": [{key: getattr(box, key) for key in _SENT} for box in diagram.boxes],
        "wires": [[wire.source, wire.target, wire.back] for wire in diagram.wires],
        "rules": dict(diagram.rules),
        "frames": [{key: each.get(key, {}) for key in ("values", "gradients", "after")} for each in frames],
        "note": " ".join(filter(None, [note and f"Numbers for {note}.", REDRAWN if redrawn else ""])),
    }


def _table(box: Box, lines: Lines, frames: Sequence[Numbers], slots: list[list[str]]) -> str:
    """Graphviz lays out a mark in each slot, with room for the longest text that will stand there."""

    def slot(texts: list[str]) -> Cell:
        slots.append(texts)
        return f"{MARK}{len(slots) - 1}", max(map(ems, set(texts)))

    if box.kind == "bookkeeping":
        return ""
    steps = [lines.of(box, numbers) for numbers in frames]
    by_slot = [{line.slot: line.text for line in step} for step in steps]
    longest = {line.slot: line for step in sorted(steps, key=len, reverse=True) for line in step}
    rows = [(line, slot([step.get(name, "") for step in by_slot])) for name, line in longest.items()]
    shapes = [shape_of(box, numbers) for numbers in frames or [{}]]
    return box_table(box, slot(shapes) if len(set(shapes)) > 1 else cell(shapes[0]), rows)


@functools.lru_cache(maxsize=8)
def _levels(diagram: Diagram, tables: tuple[str, ...], rooms: tuple[Point, ...]) -> dict[str, list[str]]:
    """By the box that is opened, with "" for the outermost: a picture for each room, if they differ."""
    levels = {}
    for opened in [None, *opens(diagram)[:MOST_LEVELS]]:
        picture = Picture(diagram, level(diagram, opened), dict(enumerate(tables)), tight=True)
        svgs = picture.draw_for((*rooms, *_NARROW) if opened is None else rooms)
        levels["" if opened is None else str(opened)] = [_for_page(each.decode()) for each in svgs]
    return levels


def _for_page(svg: str) -> str:
    svg = svg[svg.index("<svg") :]
    svg = re.sub(r'<!--.*?-->|<title>.*?</title>|\n| id="\w+"| xml:space="preserve"', "", svg)
    svg = re.sub(r'width="(\d+)pt" height="(\d+)pt"', r'width="\1" height="\2"', svg, count=1)
    svg = re.sub(rf">{MARK}(\d+)<", r' data-slot="\1"><', svg)
    return re.sub(r"<(?:path|polygon|polyline|text)\b[^>]*", lambda match: _restylable(match[0]), svg)


def _restylable(tag: str) -> str:
    """The opening of an SVG tag, with its colours read from CSS variables."""
    styles = [
        f"{paint}:var(--graph-{name},{colour})"
        for paint in ("fill", "stroke")
        for name, colour in COLOURS.items()
        if f' {paint}="{colour}"' in tag
    ]
    return tag.replace(" ", f' style="{";".join(styles)}" ', 1) if styles else tag
