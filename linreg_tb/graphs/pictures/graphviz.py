"""The Graphviz inside pygraphviz: lay nodes and edges out, and draw them."""

import itertools
import re
import threading
from dataclasses import dataclass, field

import pygraphviz

from linreg_tb.core.errors import unknown
from linreg_tb.core.hush import hushed

FORMATS = ("svg", "png", "dot")
Point = tuple[float, float]
UP, DOWN = 1, -1
_LARGEST_PNG = 50  # inches
_POINTS_AN_INCH = 72
_LOCK = threading.Lock()  # it keeps global state, and TensorBoard serves from many threads


@dataclass
class Sketch:
    """Nodes and edges, each with its attributes in the DOT language."""

    settings: str
    nodes: dict[str, str] = field(default_factory=dict)
    edges: dict[tuple[str, str], str] = field(default_factory=dict)
    ranks: dict[str, str] = field(default_factory=dict)  # of nodes that must come first or last

    def dot(self, more: str = "") -> str:
        nodes = (f"{name} [{attributes}]" for name, attributes in self.nodes.items())
        ranks = (f"{{ rank={rank} {name} }}" for name, rank in self.ranks.items())
        edges = (f"{tail} -> {head} [{attributes}]" for (tail, head), attributes in self.edges.items())
        return "\n".join([f"digraph {{ {more} {self.settings}", *nodes, *ranks, *edges, "}\n"])


class Placed:
    """A sketch, once Graphviz has given everything in it a position."""

    def __init__(self, sketch: Sketch) -> None:
        self._sketch = sketch
        self.bottom = 0.0  # where it stands in the whole picture
        with _LOCK, hushed():  # its Fontconfig complains of newer systems' settings
            self._graph = pygraphviz.AGraph(string=sketch.dot())
            self._graph.layout("dot")
        _, _, self.width, self.height = map(float, self._graph.graph_attr["bb"].split(","))

    def position(self, node: str) -> Point:
        x, y = map(float, self._graph.get_node(node).attr["pos"].split(","))
        return x, y + self.bottom

    def edge_of(self, node: str, side: int) -> Point:
        """The middle of its top or its bottom."""
        x, y = self.position(node)
        return x, y + side * self._half(node, "height")

    def is_clear(self, node: str, side: int) -> bool:
        """Whether a line straight up or down from it meets no other node."""
        x, y = self.position(node)
        others = {each: self.position(each) for each in self._sketch.nodes}
        beyond = (each for each, (_, height) in others.items() if side * (height - y) > 0)
        return all(abs(others[each][0] - x) > self._half(each, "width") for each in beyond)

    def _half(self, node: str, size: str) -> float:
        return _POINTS_AN_INCH * float(self._graph.get_node(node).attr[size]) / 2

    def copy_to(self, whole: Sketch) -> None:
        """With every position fixed."""

        def moved(points: str) -> str:
            return re.sub(r",(-?[\d.e]+)(?= |$)", lambda y: f",{float(y[1]) + self.bottom:.2f}", points)

        for name, attributes in self._sketch.nodes.items():
            whole.nodes[name] = f'{attributes} pos="{moved(self._graph.get_node(name).attr["pos"])}"'
        for ends, attributes in self._sketch.edges.items():
            found = self._graph.get_edge(*ends).attr
            fixed = (f'{key}="{moved(found[key])}"' for key in ("pos", "lp") if found[key])
            whole.edges[ends] = " ".join([attributes, *fixed])


def polyline(corners: list[Point]) -> str:
    points = [corners[0], *(each for start, end in itertools.pairwise(corners) for each in (start, end, end))]
    return " ".join(f"{x:.2f},{y:.2f}" for x, y in points)


def drawn(dot: str, format: str, *, is_laid_out: bool = False) -> bytes:
    if format not in FORMATS:
        raise unknown("picture format", format, FORMATS)
    if format == "dot":
        return dot.encode()
    options = f"-Gdpi=144 -Gsize={_LARGEST_PNG}" if format == "png" else ""
    with _LOCK, hushed():
        graph = pygraphviz.AGraph(string=dot)
        return bytes(graph.draw(format=format, prog="nop2" if is_laid_out else "dot", args=options))
