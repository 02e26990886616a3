"""A graph as boxes and wires. Runs store this as JSON, so a field may be added but never changed."""

from dataclasses import dataclass, field, replace
from typing import Any, Literal, NamedTuple

Kind = Literal["input", "variable", "forward", "loss", "gradient", "update", "bookkeeping", "block"]

# One step's numbers. "values", "gradients" and "after" (the update) each map a box's symbol to a tensor,
# and "rates" maps it to the learning rate, where the update is plain descent.
# A small tensor is {"shape", "values"}, and a large one {"shape", "min", "max", "mean", "norm", "part"}.
# A number that is not finite is the string "nan", "inf" or "-inf".
# "redrawn" has the symbols of the steps whose random numbers are not those that training drew.
Numbers = dict[str, dict[str, Any]]


class Node(NamedTuple):
    """One of TensorFlow's ops, inside a box."""

    label: str
    shape: str
    nodes: tuple[int, ...]  # the ops of the same box that it reads
    boxes: tuple[int, ...]  # and the other boxes


class Skip(NamedTuple):
    """A wire past some rows of a block's outline."""

    start: int  # the first row that it passes
    end: int  # the row that adds it
    label: str = ""  # of any layers on it


@dataclass(frozen=True)
class Box:
    label: str
    kind: Kind
    symbol: str = ""  # of the tensor that it yields
    shape: str = ""
    lines: tuple[int, ...] = ()  # of a watched script: those that made it
    name: str = field(default="", compare=False)  # of a layer or a variable, in the code
    notes: tuple[str, ...] = ()  # a layer's settings, a function's definition, the rules of an update
    parent: int | None = None  # the box that opens to this one
    parameters: int = 0  # how many numbers are in the variables inside it
    outline: tuple[str, ...] = ()  # a block's layers
    skips: tuple[Skip, ...] = ()
    nodes: tuple[Node, ...] = field(default=(), compare=False)


@dataclass(frozen=True)
class Wire:
    source: int  # a position in `Diagram.boxes`
    target: int
    back: str = ""  # the chain rule: what the target adds to the gradient of the source


@dataclass(frozen=True)
class Diagram:
    boxes: tuple[Box, ...]
    wires: tuple[Wire, ...]  # never from or to a box that only holds others
    rules: tuple[tuple[str, str], ...] = ()  # each trained variable's symbol, and how it is updated
    residual_sign: int = 0  # 1 where the code computes ŷ − y, −1 where y − ŷ, and 0 where it does neither

    def children(self, parent: int | None) -> list[int]:
        return [index for index, box in enumerate(self.boxes) if box.parent == parent]

    def lineage(self, index: int) -> list[int]:
        """This box, then the one that it is in, and so on outwards."""
        parent = self.boxes[index].parent
        return [index] if parent is None else [index, *self.lineage(parent)]

    @staticmethod
    def from_json(stored: dict[str, Any]) -> "Diagram":
        boxes = tuple(map(_box, stored["boxes"]))
        rules = tuple((symbol, rule) for symbol, rule in stored["rules"])
        if any("parent" not in box for box in stored["boxes"]):
            return _from_format_1(boxes, stored["wires"], rules)
        wires = tuple(Wire(each["source"], each["target"], each["back"]) for each in stored["wires"])
        return Diagram(boxes, wires, rules, stored["residual_sign"])


def _box(stored: dict[str, Any]) -> Box:
    lists: dict[str, Any] = {key: tuple(each) for key, each in stored.items() if isinstance(each, list)}
    parts = stored | lists
    parts["skips"] = tuple(Skip(*each) for each in stored.get("skips", ()))
    parts["nodes"] = tuple(Node(*each[:2], *map(tuple, each[2:])) for each in stored.get("nodes", ()))
    return Box(**parts)


def _from_format_1(
    boxes: tuple[Box, ...], wires: list[dict[str, Any]], rules: tuple[tuple[str, str], ...]
) -> Diagram:
    """It has a wire for all that the backward pass and the update read, and no notes."""
    kinds = [box.kind for box in boxes]
    kept = [
        Wire(wire["source"], wire["target"])
        for wire in wires
        if not wire["faint"] and kinds[wire["target"]] != "gradient"
        if (kinds[wire["source"]], kinds[wire["target"]]) != ("variable", "update")
    ]
    if "loss" in kinds and "gradient" in kinds:
        kept.append(Wire(kinds.index("loss"), kinds.index("gradient")))
    notes = tuple(rule for _, rule in rules[:6])
    noted = tuple(replace(box, notes=notes) if box.kind == "update" else box for box in boxes)
    return Diagram(noted, tuple(kept), rules, -1 if any(box.label == "r = y − ŷ" for box in boxes) else 1)
