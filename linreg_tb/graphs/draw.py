"""Pictures of a graph, laid out by the Graphviz inside pygraphviz. Imports no TensorFlow."""

import html
import re
from collections import Counter
from collections.abc import Sequence
from typing import Any

import pygraphviz
from google.protobuf import text_format
from google.protobuf.message import DecodeError
from tensorboard.compat.proto.graph_pb2 import GraphDef

from linreg_tb.errors import InputError, unknown
from linreg_tb.graphs.diagram import Box, Diagram, Numbers
from linreg_tb.graphs.lines import Line, box_lines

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
    "update-fill": "#d9f0e7",
    "bookkeeping-fill": "#fafafa",
}
_FONT = "Helvetica,Arial,sans-serif"
_TYPE, _TITLE = 14, 16  # in points, which are pixels in the template
_LARGEST_PNG = 50  # inches
_NARROW = str.maketrans("", "", " .,[]()/·")


def render(diagram: Diagram, format: str, numbers: Numbers | None = None, caption: str = "") -> bytes:
    """The diagram as a picture for a slide, with one step's numbers if they are given."""
    key = "▸ value, computed forwards      ◂ gradient of the loss, computed backwards" if numbers else ""
    lines = {index: box_lines(diagram, box, numbers) for index, box in enumerate(diagram.boxes)}
    tables = {index: _table(diagram.boxes[index], each, _width(each)) for index, each in lines.items()}
    footer = "<br/>".join(_escaped(each) for each in (caption, key) if each)
    settings = f"nodesep=0.3 ranksep=0.3 pad=0.2 fontsize={_TITLE}" + (
        f" label=<<br/>{footer}>" if footer else ""
    )
    return _drawn(_dot(diagram, tables, settings, in_full=True), format)


def template(diagram: Diagram, all_numbers: Sequence[Numbers]) -> tuple[str, list[dict[str, str]]]:
    """One wide, low SVG that has room for every step, and each step's text for its `data-slot` elements."""
    tables: dict[int, str] = {}
    texts: list[dict[str, str]] = [{} for _ in all_numbers]
    for index, box in enumerate(diagram.boxes):
        if box.kind == "bookkeeping":
            continue
        steps = [box_lines(diagram, box, numbers) for numbers in all_numbers] or [
            box_lines(diagram, box, None)
        ]
        slots = {line.slot: line for lines in sorted(steps, key=len, reverse=True) for line in lines}
        rows = list(slots.values())
        for step, lines in zip(texts, steps, strict=False):
            now = {line.slot: line.text for line in lines}
            step |= {f"{index}.{row}": now.get(slot, "") for row, slot in enumerate(slots)}
        if texts:  # Graphviz lays out a mark in each slot, which is then swapped for the first step's text
            rows = [line._replace(text=f"\ue000{index}.{row}") for row, line in enumerate(rows)]
        tables[index] = _table(
            box, rows, _width([line for lines in steps for line in lines]), with_shape=True
        )

    settings = 'nodesep=0.11 ranksep=0.3 pad=0.03 bgcolor="transparent"'
    svg = _drawn(_dot(diagram, tables, settings, in_full=False), "svg").decode()
    svg = re.sub(r"<!--.*?-->\n|<title>.*?</title>\n", "", svg[svg.index("<svg") :])
    svg = re.sub(r'width="(\d+)pt" height="(\d+)pt"', r'class="graph" width="\1" height="\2"', svg, count=1)
    svg = re.sub(r">\ue000([\d.]+)<", lambda m: f' data-slot="{m[1]}">{html.escape(texts[0][m[1]])}<', svg)
    return re.sub(r"<(?:path|polygon|text)\b[^>]*", lambda match: _restylable(match[0]), svg), texts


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
    return bytes(pygraphviz.AGraph(string=dot).draw(format=format, prog="dot", args=options))


def _dot(diagram: Diagram, tables: dict[int, str], settings: str, *, in_full: bool) -> str:
    dot = [
        f'digraph {{ rankdir=LR fontname="{_FONT}" fontcolor="{COLOURS["ink"]}" {settings}',
        f'node [shape=box margin="0.08,0.03" width=0.5 height=0.3 fontname="{_FONT}" fontsize={_TYPE}]',
        f'edge [penwidth=1.5 arrowsize=0.7 fontname="{_FONT}" fontsize=12 fontcolor="{COLOURS["muted"]}"]',
    ]
    for index, table in tables.items():
        kind = diagram.boxes[index].kind
        outline = {"input": "", "variable": ",bold", "gradient": ",rounded,dashed"}.get(kind, ",rounded")
        colours = f'fillcolor="{COLOURS[f"{kind}-fill"]}" color="{COLOURS["gradient" if kind == "gradient" else "wire"]}"'
        dot.append(f'{index} [class="{kind}" style="filled{outline}" {colours} label=<{table}>]')
    fan_out = Counter(wire.source for wire in diagram.wires)
    for wire in diagram.wires:
        if wire.source not in tables or wire.target not in tables or (wire.shape_only and not in_full):
            continue
        kinds = {diagram.boxes[wire.source].kind, diagram.boxes[wire.target].kind}
        if wire.shape_only or "bookkeeping" in kinds:
            look = f'style=dotted color="{COLOURS["wire"]}" penwidth=1 weight=0'
        elif "gradient" in kinds:
            look = f'style=dashed color="{COLOURS["gradient"]}"'
        else:  # the forward pass is the spine of the picture, so keep it straight
            look = f'color="{COLOURS["wire"]}" weight={1 if "update" in kinds else 4 + 4 // fan_out[wire.source]}'
        label = f" label=< {_escaped(wire.shape)} >" if in_full and wire.shape else ""
        dot.append(f"{wire.source} -> {wire.target} [{look}{label}]")
    return "\n".join([*dot, "}\n"])


def _table(box: Box, lines: list[Line], width: int, *, with_shape: bool = False) -> str:
    title = f'<font point-size="{_TITLE}" color="{COLOURS["ink"]}"><b>{_escaped(box.label)}</b></font>'
    if with_shape and box.shape not in ("", "scalar"):
        title += f'<font color="{COLOURS["muted"]}">   {_escaped(box.shape)}</font>'
    rows = [f'<tr><td colspan="2">{title}</td></tr>']
    for line in lines:
        lead, text = (_styled(each, line) for each in (line.lead and f"{line.lead} ", line.text))
        if line.role == "rule":
            rows.append(f'<tr><td colspan="2" align="left" width="{_width([line])}">{text}</td></tr>')
        else:
            rows.append(f'<tr><td align="right">{lead}</td><td align="left" width="{width}">{text}</td></tr>')
    return f'<table border="0" cellspacing="0" cellpadding="0">{"".join(rows)}</table>'


def _styled(text: str, line: Line) -> str:
    if not text:
        return ""
    inner = f"<i>{_escaped(text)}</i>" if line.role == "gradient" else _escaped(text)
    return f'<font color="{COLOURS.get(line.role, COLOURS["ink"])}">{inner}</font>'


def _width(lines: list[Line]) -> int:
    """Room for the widest text in Helvetica, where a digit is 0.56 of the type size and a comma half that."""
    texts = {line.text for line in lines if line.role != "rule" or len(lines) == 1}
    halves = (
        len(text) + len(text.translate(_NARROW)) + 2 * (text.count("…") + text.count("→")) for text in texts
    )
    return round((max(halves, default=0) + 1) * 0.29 * _TYPE)


def _escaped(text: str) -> str:
    """Text that stays text in a Graphviz HTML label, where a backslash would start an escape."""
    printable = "".join(each if each.isprintable() or each == "\ue000" else " " for each in text)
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
