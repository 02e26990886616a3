"""What one picture shows: the outermost boxes, or the inside of one."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, NamedTuple

from linreg_tb.graphs.diagram import Diagram


class Place(NamedTuple):
    """A box, one of the opened box's ops, or a tag that names a tensor made outside the picture."""

    kind: Literal["box", "op", "tag"]
    number: int  # in `Diagram.boxes`, or in the opened box's `nodes`


class Link(NamedTuple):
    source: Place
    target: Place
    tensor: int | None = None  # the box whose result it carries


@dataclass(frozen=True)
class Level:
    opened: int | None
    places: list[Place]
    links: list[Link]

    @cached_property
    def skips(self) -> list[Link]:
        """The links whose source also reaches their target by a longer way."""
        sources = {place: {e.source for e in self.links if e.target == place} for place in self.places}
        earlier = dict(sources)
        for place in self.places:
            earlier[place] = sources[place].union(*(earlier[each] for each in sources[place]))
        return [e for e in self.links if any(e.source in earlier[other] for other in sources[e.target])]


def opens(diagram: Diagram) -> list[int]:
    """The boxes that have an inside, outermost first."""
    parents = {box.parent for box in diagram.boxes}
    found = [index for index, box in enumerate(diagram.boxes) if index in parents or box.nodes]
    found = [index for index in found if diagram.boxes[index].kind != "bookkeeping"]
    return sorted(found, key=lambda each: (diagram.boxes[each].kind != "block", len(diagram.lineage(each))))


def level(diagram: Diagram, opened: int | None = None) -> Level:
    members = [each for each in diagram.children(opened) if diagram.boxes[each].kind != "bookkeeping"]
    places = [Place("box", each) for each in members]
    if opened is not None and diagram.boxes[opened].kind != "block":
        links = _between_ops(diagram, opened)
        places += [Place("op", each) for each in range(len(diagram.boxes[opened].nodes))]
    else:
        links = _between_boxes(diagram, set(members))
    links = list(dict.fromkeys(links))
    tags = dict.fromkeys(link.source for link in links if link.source.kind == "tag")
    return Level(opened, [*tags, *places], links)


def _between_boxes(diagram: Diagram, members: set[int]) -> Iterable[Link]:
    def shown_as(index: int) -> int | None:
        return next((each for each in diagram.lineage(index) if each in members), None)

    for wire in diagram.wires:
        source, target = shown_as(wire.source), shown_as(wire.target)
        if target is not None and source != target:
            start = Place("tag", wire.source) if source is None else Place("box", source)
            yield Link(start, Place("box", target), wire.source)


def _between_ops(diagram: Diagram, opened: int) -> Iterable[Link]:
    for index, node in enumerate(diagram.boxes[opened].nodes):
        yield from (Link(Place("op", each), Place("op", index)) for each in node.nodes)
        for each in node.boxes:
            source = Place("box" if diagram.boxes[each].parent == opened else "tag", each)
            yield Link(source, Place("op", index), each)
