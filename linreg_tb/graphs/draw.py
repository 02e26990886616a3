"""Pictures of a graph for slides. Imports no TensorFlow."""

from typing import Any

from google.protobuf import text_format
from google.protobuf.message import DecodeError
from tensorboard.compat.proto.graph_pb2 import GraphDef

from linreg_tb.core.errors import InputError
from linreg_tb.graphs.diagram import Diagram, Numbers
from linreg_tb.graphs.pictures.graphviz import drawn
from linreg_tb.graphs.pictures.layout import FONT, Picture
from linreg_tb.graphs.pictures.levels import level
from linreg_tb.graphs.pictures.lines import Lines, shape_of
from linreg_tb.graphs.pictures.tables import box_table, cell, escaped

MOST_RAW_NODES = 1_000
_SLIDE = 1_400, 700  # the room on one, in points
KEY = "▸ value, computed forwards      ◂ gradient of the loss, computed backwards"
REDRAWN = "Random numbers, such as dropout's, were drawn anew."


def render(diagram: Diagram, format: str, numbers: Numbers | None = None, caption: str = "") -> bytes:
    """The outermost boxes, with one step's numbers if they are given."""
    numbers, lines = numbers or {}, Lines(diagram, tight=False)
    tables = {}
    for index in diagram.children(None):
        box = diagram.boxes[index]
        rows = [(line, cell(line.text)) for line in lines.of(box, numbers)]
        tables[index] = box_table(box, cell(shape_of(box, numbers)), rows)
    footer = [caption, KEY if numbers else "", REDRAWN if numbers.get("redrawn") else ""]
    return Picture(diagram, level(diagram), tables, tight=False).draw(format, _SLIDE, filter(None, footer))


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
    dot = [f'digraph {{ rankdir=BT nslimit=2 mclimit=0.2 splines=line node [shape=box fontname="{FONT}"]']
    for index, node in enumerate(nodes):
        dot.append(f"{index} [label=<<b>{escaped(node.op)}</b><br/>{escaped(node.name)}>]")
        for name in node.input:
            style = "dashed" if name.startswith("^") else "solid"
            dot.append(f"{place[name.lstrip('^').partition(':')[0]]} -> {index} [style={style}]")
    return drawn("\n".join([*dot, "}\n"]), format)


def pbtxt(graph_def: bytes) -> str:
    return text_format.MessageToString(_parsed(graph_def), as_utf8=True)


def _parsed(graph_def: bytes) -> Any:
    try:
        return GraphDef.FromString(graph_def)
    except DecodeError as error:
        raise InputError("The stored graph is damaged.") from error
