"""The picture of one level of a diagram. A long one is broken into rows, like a line of text."""

import itertools
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property

from linreg_tb.graphs.diagram import Diagram
from linreg_tb.graphs.pictures.graphviz import DOWN, UP, Placed, Point, Sketch, drawn, polyline
from linreg_tb.graphs.pictures.levels import Level, Link, Place
from linreg_tb.graphs.pictures.tables import COLOURS, SMALL, TITLE, TYPE, escaped, styled

FONT = "Helvetica,Arial,sans-serif"
_OUTLINES = {"input": "", "variable": ",bold", "gradient": ",rounded,dashed", "block": ",rounded,bold"}
_BETWEEN_ROWS, _LANE, _ARROW = 26, 9, 9  # in points
_MOST_ROWS = 8
_WORTH_A_ROW = 1.08  # the text must come out this much larger
_JOINT = "shape=point width=0 height=0 style=invis"
_Rows = tuple[tuple[Place, ...], ...]


class Picture:
    def __init__(self, diagram: Diagram, level: Level, tables: Mapping[int, str], *, tight: bool) -> None:
        """`tables` has what is written in each box. A `tight` picture is for the page."""
        self._boxes, self._level, self._tables = diagram.boxes, level, tables
        spacing = "nodesep=0.12 ranksep=0.3 pad=0.06" if tight else "nodesep=0.25 ranksep=0.4 pad=0.2"
        self._settings = (
            f'rankdir=LR {spacing} bgcolor="{"transparent" if tight else "white"}" fontname="{FONT}"\n'
            f'node [shape=box margin="0.1,0.04" width=0.3 height=0.3 fontname="{FONT}" fontsize={TYPE}]\n'
            f'edge [arrowsize=0.7 fontname="{FONT}" fontsize={SMALL}]'
        )

    def draw(self, format: str, room: Point, footer: Iterable[str]) -> bytes:
        """`room` is the width and height that the picture should fill as well as it can."""
        words = "<br/>".join(styled(escaped(each), "ink", TITLE) for each in footer)
        caption = f"label=<<br/>{words}>" if words else ""
        if format == "dot":
            return drawn(self._sketch(self._level.places, self._level.links).dot(caption), format)
        return self._drawn(self._rows(room), format, caption)

    def draw_for(self, rooms: Sequence[Point]) -> list[bytes]:
        """An SVG for each way of breaking the picture that suits one of these rooms."""
        return [self._drawn(rows, "svg") for rows in dict.fromkeys(map(self._rows, rooms))]

    @cached_property
    def _in_one_row(self) -> Placed:
        return Placed(self._sketch(self._level.places, self._level.links))

    def _drawn(self, rows: _Rows, format: str, caption: str = "") -> bytes:
        whole = Sketch(self._settings.removeprefix("rankdir=LR"))
        if len(rows) > 1:
            self._stack(rows, whole)
        else:
            self._in_one_row.copy_to(whole)
        return drawn(whole.dot(caption), format, is_laid_out=True)

    def _rows(self, room: Point) -> _Rows:
        """Break where few wires cross, into as many rows as make the text largest."""
        layout = self._in_one_row
        width, height = layout.width, 0.9 * layout.height + _BETWEEN_ROWS
        scales = {
            count: min(1, room[0] / (width / count + 60), room[1] / (height * count))
            for count in range(1, _MOST_ROWS + 1)
        }
        count = next(count for count, scale in scales.items() if scale * _WORTH_A_ROW >= max(scales.values()))
        across = {each: layout.position(_name(each))[0] for each in self._level.places}
        links = [each for each in self._level.links if each not in self._level.skips]
        columns = itertools.pairwise(sorted(across.values()))
        gaps = [(left + right) / 2 for left, right in columns if right - left > 20]

        def cost(gap: float, ideal: float) -> float:
            crossing = {e.source for e in links if across[e.source] < gap < across[e.target]}
            return len(crossing) + 7 * abs(gap - ideal) * count / width

        breaks = {
            min(gaps, key=lambda gap: cost(gap, width * row / count)) for row in range(1, count) if gaps
        }
        edges = itertools.pairwise([-1.0, *sorted(breaks), width + 1])
        return tuple(tuple(e for e in across if left < across[e] < right) for left, right in edges)

    def _stack(self, rows: _Rows, whole: Sketch) -> None:
        """Each row is laid out alone. A wire that leaves one goes back between it and the next."""
        row_of = {place: row for row, places in enumerate(rows) for place in places}
        layouts, skips = self._laid_out(rows, row_of)
        links = [each for each in self._level.links if each not in skips]
        lanes: dict[tuple[int, Link], float] = {}  # the height at which a skip runs above a row
        margin = 0.0
        layouts[0].copy_to(whole)
        for row, (upper, lower) in enumerate(itertools.pairwise(layouts), 1):
            turning = [each for each in skips if row in (row_of[each.source] + 1, row_of[each.target])]
            carried = {e.source: e for e in links if row_of[e.source] < row <= row_of[e.target]}
            lower.bottom = upper.bottom - _BETWEEN_ROWS - _LANE * (len(turning) + len(carried)) - lower.height
            lower.copy_to(whole)
            heights = itertools.count(upper.bottom - 16, -_LANE)
            lanes |= {(row, each): next(heights) for each in turning}
            leaving = {each: upper.position(f"out{row - 1}{_name(each)}") for each in carried}
            for turn, source in enumerate(sorted(carried, key=lambda each: leaving[each][1])):
                ends = f"out{row - 1}{_name(source)}", f"in{row}{_name(source)}"
                start, end = leaving[source], lower.position(ends[1])
                right, left, lane = upper.width + _LANE * turn, -_LANE * turn, next(heights)
                corners = [start, (right, start[1]), (right, lane), (left, lane), (left, end[1]), end]
                whole.edges[ends] = f'{self._look(carried[source])} arrowhead=none pos="{polyline(corners)}"'
                margin = min(margin, left)

        for skip in reversed(skips):
            first, last = row_of[skip.source], row_of[skip.target]
            ends = _name(skip.source), _name(skip.target)
            start, end = layouts[first].edge_of(ends[0], DOWN), layouts[last].edge_of(ends[1], UP)
            high, low = lanes[first + 1, skip], lanes[last, skip]
            corners = [start, (start[0], high), (end[0], low), (end[0], end[1] + _ARROW)]
            if high != low:  # round the rows between
                margin -= _LANE
                corners[2:2] = [(margin, high), (margin, low)]
            whole.edges[ends] = f'{self._look(skip)} pos="e,{end[0]:.2f},{end[1]:.2f} {polyline(corners)}"'

    def _laid_out(self, rows: _Rows, row_of: dict[Place, int]) -> tuple[list[Placed], list[Link]]:
        """The rows, and the skips left out of them: those that can leave downwards and arrive from above."""
        skips = [each for each in self._level.skips if row_of[each.source] < row_of[each.target]]
        while True:
            links = [each for each in self._level.links if each not in skips]
            layouts = []
            for row, places in enumerate(rows):
                passing = [each for each in links if row_of[each.source] <= row <= row_of[each.target]]
                layouts.append(Placed(self._sketch(places, passing, row)))
            clear = [
                each
                for each in skips
                if layouts[row_of[each.source]].is_clear(_name(each.source), DOWN)
                and layouts[row_of[each.target]].is_clear(_name(each.target), UP)
            ]
            if clear == skips:
                return layouts, skips
            skips = clear

    def _sketch(self, places: Sequence[Place], links: list[Link], row: int = 0) -> Sketch:
        sketch = Sketch(self._settings, {_name(place): self._node(place) for place in places})
        for link in links:
            source, target, look = _name(link.source), _name(link.target), self._look(link)
            if link.source not in places:
                source = f"in{row}{source}"
                sketch.nodes[source], sketch.ranks[source] = _JOINT, "source"
            elif label := self._wire_label(link):
                look += f" label=<{styled(escaped(label), 'muted', SMALL)}>"
            if link.target not in places:
                target, look = f"out{row}{_name(link.source)}", f"{look} arrowhead=none"
                sketch.nodes[target], sketch.ranks[target] = _JOINT, "sink"
            sketch.edges[source, target] = look
        return sketch

    def _node(self, place: Place) -> str:
        if place.kind == "op":
            assert self._level.opened is not None
            node = self._boxes[self._level.opened].nodes[place.number]
            label = styled(escaped(node.label), "ink")
            if node.shape not in ("", "scalar"):
                label += f"<br/>{styled(escaped(node.shape), 'muted', SMALL)}"
            return f'class="op" style="filled,rounded" {_colours("op", "wire")} label=<{label}>'
        box = self._boxes[place.number]
        if place.kind == "tag":
            label = styled(f"<b>{escaped(box.symbol or box.label)}</b>", "muted", TITLE)
            return f'class="tag of-{place.number}" shape=plain label=<{label} >'
        look = _colours(box.kind, "gradient" if box.kind == "gradient" else "wire")
        style = f"filled{_OUTLINES.get(box.kind, ',rounded')}"
        classes = f"box of-{place.number} {box.kind}"
        return f'class="{classes}" style="{style}" {look} label=<{self._tables[place.number]}>'

    def _look(self, link: Link) -> str:
        if link.tensor is None:
            return f'color="{COLOURS["wire"]}"'
        kinds = {self._boxes[each.number].kind for each in (link.source, link.target) if each.kind != "op"}
        if "gradient" in kinds:
            look = f'color="{COLOURS["gradient"]}" penwidth=2 weight=4 style=dashed'
        elif self._wire_label(link):
            look = f'color="{COLOURS["wire"]}"'
        elif link in self._level.skips:
            look = f'color="{COLOURS["value"]}"'
        else:  # the spine of the picture, so keep it straight
            look = f'color="{COLOURS["value"]}" penwidth=2 weight=4'
        return f'class="wire of-{link.tensor}" {look}'

    def _wire_label(self, link: Link) -> str:
        """A wire from inside a box, as from a layer's weights to a penalty, says what it carries."""
        symbol = "" if link.tensor is None else self._boxes[link.tensor].symbol
        return symbol if symbol and symbol != self._boxes[link.source.number].symbol else ""


def _name(place: Place) -> str:
    return f"{place.kind}{place.number}"


def _colours(fill: str, pen: str) -> str:
    return f'fillcolor="{COLOURS[f"{fill}-fill"]}" color="{COLOURS[pen]}"'
