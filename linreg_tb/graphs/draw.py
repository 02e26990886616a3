"""Pictures of a graph, laid out by the Graphviz inside pygraphviz. Imports no TensorFlow."""

import html
import os
import re
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import pygraphviz
from google.protobuf import text_format
from google.protobuf.message import DecodeError
from tensorboard.compat.proto.graph_pb2 import GraphDef

from linreg_tb.core.errors import InputError, unknown
from linreg_tb.graphs.diagram import Box, Diagram, Numbers
from linreg_tb.graphs.lines import Line, box_lines
from linreg_tb.graphs.text import ems

FORMATS = ("svg", "png", "dot")
MOST_RAW_NODES = 1_000
# In the template, each is the default of the CSS variable `--graph-NAME`. Hue is never the only sign.
COLOURS = {
    "ink": "#1b1f24",
    "muted": "#5b6570",
    "wire": "#77818c",
    "value": "#005a9e",
    "gradient": "#a84300",
    "input-fill": "#eceff2",
    "variable-fill": "#d9f0e6",
    "forward-fill": "#e3f0fb",
    "loss-fill": "#fdf3c9",
    "gradient-fill": "#fde8d7",
    "update-fill": "#ebe4f5",
    "bookkeeping-fill": "#fafafa",
}
_FONT = "Helvetica,Arial,sans-serif"
_TYPE, _TITLE = 14, 16  # in points, which are pixels in the template
_LARGEST_PNG = 50  # inches
_MARK = "\ue000"  # a private-use character, which `_escaped` takes out of all other text
_GRAPHVIZ = threading.Lock()  # it keeps global state, and TensorBoard serves from many threads


def render(diagram: Diagram, format: str, numbers: Numbers | None = None, caption: str = "") -> bytes:
    """The diagram as a picture for a slide, with one step's numbers if they are given."""
    key = "▸ value, computed forwards      ◂ gradient of the loss, computed backwards" if numbers else ""
    tables = {}
    for index, box in enumerate(diagram.boxes):
        rows = [(line, _escaped(line.text), ems(line.text)) for line in box_lines(diagram, box, numbers)]
        tables[index] = _table(box, rows, with_shape=bool(numbers))  # tall boxes leave no room on the wires
    footer = "<br/>".join(_escaped(each) for each in (caption, key) if each)
    label = f"<<br/>{footer}<br/> >" if footer else '""'
    settings = f"nodesep=0.3 ranksep=0.45 pad=0.2 fontsize={_TITLE} label={label}"
    return _drawn(_dot(diagram, tables, settings, wire_shapes=not numbers), format)


def template(diagram: Diagram, all_numbers: Sequence[Numbers]) -> tuple[str, list[dict[str, str]]]:
    """One wide, low SVG that has room for every step, and each step's text for its `data-slot` elements."""
    tables: dict[int, str] = {}
    shown: Sequence[Numbers | None] = all_numbers or (None,)
    texts: list[dict[str, str]] = [{} for _ in shown]
    for index, box in enumerate(diagram.boxes):
        if box.kind == "bookkeeping":
            continue
        steps = [box_lines(diagram, box, numbers, tight=True) for numbers in shown]
        by_slot = [{line.slot: line.text for line in lines} for lines in steps]
        slots = {line.slot: line for lines in sorted(steps, key=len, reverse=True) for line in lines}
        rows = []
        for row, (slot, line) in enumerate(slots.items()):
            column = [step.get(slot, "") for step in by_slot]
            for step, text in zip(texts, column, strict=True):
                step[f"{index}.{row}"] = text
            # Graphviz lays out a mark in each slot, which is then swapped for the first step's text.
            rows.append((line, f"{_MARK}{index}.{row}", max(map(ems, set(column)))))
        tables[index] = _table(box, rows, with_shape=True)

    settings = 'splines=polyline nodesep=0.11 ranksep=0.3 pad=0.03 bgcolor="transparent"'  # curves bulge
    svg = _drawn(_dot(diagram, tables, settings, wire_shapes=False), "svg").decode()
    svg = re.sub(r"<!--.*?-->\n|<title>.*?</title>\n", "", svg[svg.index("<svg") :])
    svg = re.sub(r'width="(\d+)pt" height="(\d+)pt"', r'class="graph" width="\1" height="\2"', svg, count=1)
    svg = re.sub(rf">{_MARK}([\d.]+)<", lambda m: f' data-slot="{m[1]}">{html.escape(texts[0][m[1]])}<', svg)
    return re.sub(r"<(?:path|polygon|text)\b[^>]*", lambda match: _restylable(match[0]), svg), texts[
        : len(all_numbers)
    ]


def render_raw(raw: bytes, format: str) -> bytes:
    """The graph as traced: every node and every edge, with control edges dashed."""
    nodes = _parsed(raw).node
    if len(nodes) > MOST_RAW_NODES and format != "dot":
        raise InputError(
            f"The traced graph has {len(nodes):,} nodes, and a picture can hold {MOST_RAW_NODES:,}. "
            "Write it as .dot or .pbtxt, or draw the legible graph."
        )
    place = {node.name: index for index, node in enumerate(nodes)}
    # The limits keep a tangled graph's layout to seconds.
    dot = [f'digraph {{ rankdir=BT nslimit=2 mclimit=0.2 splines=line node [shape=box fontname="{_FONT}"]']
    for index, node in enumerate(nodes):
        dot.append(f"{index} [label=<<b>{_escaped(node.op)}</b><br/>{_escaped(node.name)}>]")
        for name in node.input:
            style = "dashed" if name.startswith("^") else "solid"
            dot.append(f"{place[name.lstrip('^').partition(':')[0]]} -> {index} [style={style}]")
    return _drawn("\n".join([*dot, "}\n"]), format)


def pbtxt(graph_def: bytes) -> str:
    return text_format.MessageToString(_parsed(graph_def), as_utf8=True)


def _parsed(graph_def: bytes) -> Any:
    try:
        return GraphDef.FromString(graph_def)
    except DecodeError as error:
        raise InputError("The stored graph is damaged.") from error


def _drawn(dot: str, format: str) -> bytes:
    if format not in FORMATS:
        raise unknown("picture format", format, FORMATS)
    if format == "dot":
        return dot.encode()
    options = f"-Gdpi=144 -Gsize={_LARGEST_PNG}" if format == "png" else ""
    with _GRAPHVIZ, _no_font_warnings():
        return bytes(pygraphviz.AGraph(string=dot).draw(format=format, prog="dot", args=options))


@contextmanager
def _no_font_warnings() -> Iterator[None]:
    """The Fontconfig inside pygraphviz is older than some systems' settings, and complains of them."""
    usual = os.dup(2)
    with Path(os.devnull).open("wb") as nowhere:
        os.dup2(nowhere.fileno(), 2)
    try:
        yield
    finally:
        os.dup2(usual, 2)
        os.close(usual)


def _dot(diagram: Diagram, tables: dict[int, str], settings: str, *, wire_shapes: bool) -> str:
    dot = [
        f'digraph {{ rankdir=LR fontname="{_FONT}" fontcolor="{COLOURS["ink"]}" {settings}',
        f'node [shape=box margin="0.1,0.04" width=0.5 height=0.3 fontname="{_FONT}" fontsize={_TYPE}]',
        f'edge [arrowsize=0.7 fontname="{_FONT}" fontsize=12 fontcolor="{COLOURS["muted"]}"]',
    ]
    for index, table in tables.items():
        kind = diagram.boxes[index].kind
        outline = {"input": "", "variable": ",bold", "gradient": ",rounded,dashed"}.get(kind, ",rounded")
        fill, pen = COLOURS[f"{kind}-fill"], COLOURS["gradient" if kind == "gradient" else "wire"]
        colours = f'fillcolor="{fill}" color="{pen}"'
        dot.append(f'{index} [class="{kind}" style="filled{outline}" {colours} label=<{table}>]')
    fed = {wire.target for wire in diagram.wires if not wire.faint}
    for wire in diagram.wires:
        if not {wire.source, wire.target} <= tables.keys() or (wire.faint and wire.target in fed):
            continue
        source, target = diagram.boxes[wire.source].kind, diagram.boxes[wire.target].kind
        if source == "gradient":
            look = f'style=dashed color="{COLOURS["gradient"]}" penwidth=2 weight=4'
        elif target in ("forward", "loss"):  # the spine of the picture, so keep it straight
            look = f'color="{COLOURS["value"]}" penwidth=2 weight=4'
            look += f" label=< {_escaped(wire.shape)} >" if wire_shapes and wire.shape else ""
        else:
            look = f'color="{COLOURS["wire"]}"'
        dot.append(f"{wire.source} -> {wire.target} [{look}]")
    return "\n".join([*dot, "}\n"])


def _table(box: Box, rows: list[tuple[Line, str, float]], *, with_shape: bool) -> str:
    """A box's label. Each row is a line, the markup for its text, and the room to keep for that in ems."""
    title = f'<font point-size="{_TITLE}" color="{COLOURS["ink"]}"><b>{_escaped(box.label)}</b></font>'
    if with_shape and box.shape not in ("", "scalar"):
        title += f'<font color="{COLOURS["muted"]}">   [{_escaped(box.shape)}]</font>'
    cells = [f'<td colspan="2">{title}</td>']
    for line, markup, room in rows:
        text = f'align="left" width="{round((room + 0.3) * _TYPE)}">{_styled(markup, line)}</td>'
        lead = _styled(f"{_escaped(line.lead)}&#160;&#160;", line) if line.lead else ""
        cells.append(
            f'<td colspan="2" {text}' if line.role == "rule" else f'<td align="left">{lead}</td><td {text}'
        )
    return f'<table border="0" cellspacing="0" cellpadding="0"><tr>{"</tr><tr>".join(cells)}</tr></table>'


def _styled(markup: str, line: Line) -> str:
    inner = f"<i>{markup}</i>" if line.role == "gradient" else markup
    return f'<font color="{COLOURS.get(line.role, COLOURS["ink"])}">{inner}</font>'


def _escaped(text: str) -> str:
    """Text that stays text in a Graphviz HTML label, where a backslash would start an escape."""
    printable = "".join(each if each.isprintable() else " " for each in text)
    return html.escape(printable).replace("\\", "\\\\")


def _restylable(tag: str) -> str:
    """The opening of an SVG tag, with its colours read from CSS variables."""
    styles = [
        f"{paint}:var(--graph-{name},{colour})"
        for paint in ("fill", "stroke")
        for name, colour in COLOURS.items()
        if f' {paint}="{colour}"' in tag
    ]
    return tag.replace(" ", f' style="{";".join(styles)}" ', 1) if styles else tag
