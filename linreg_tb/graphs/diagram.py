"""A graph as boxes and wires. Runs store this as JSON, so a field may be added but never changed."""

from dataclasses import asdict, dataclass
from typing import Any, Literal, Self

Kind = Literal["input", "variable", "forward", "loss", "gradient", "update", "bookkeeping"]

# One step's numbers. "values", "gradients" and "after" (the update) each map a box's symbol to a tensor,
# and "rates" maps it to the learning rate, where the update is plain descent.
# A small tensor is {"shape", "values"}, and a large one {"shape", "min", "max", "mean", "norm"}.
# A number that is not finite is the string "nan", "inf" or "-inf".
Numbers = dict[str, dict[str, Any]]


@dataclass(frozen=True)
class Box:
    label: str
    kind: Kind
    symbol: str = ""  # of the tensor that it yields
    shape: str = ""
    lines: tuple[int, ...] = ()  # of a watched script: those that made it


@dataclass(frozen=True)
class Wire:
    source: int  # a position in `Diagram.boxes`
    target: int
    shape: str = ""
    faint: bool = False  # its numbers affect nothing: only its shape is read, or its reader is never run


@dataclass(frozen=True)
class Diagram:
    boxes: tuple[Box, ...]
    wires: tuple[Wire, ...]
    rules: tuple[tuple[str, str], ...] = ()  # each trained variable's symbol, and how it is updated
    residual_sign: int = 0  # 1 where the code computes ŷ − y, −1 where y − ŷ, and 0 where it does neither

    def to_json(self) -> dict[str, Any]:
        return {
            "boxes": [asdict(box) for box in self.boxes],
            "wires": [asdict(wire) for wire in self.wires],
            "rules": [list(rule) for rule in self.rules],
            "residual_sign": self.residual_sign,
        }

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> Self:
        return cls(
            tuple(Box(**box | {"lines": tuple(box.get("lines", ()))}) for box in stored["boxes"]),
            tuple(Wire(**wire) for wire in stored["wires"]),
            tuple((symbol, rule) for symbol, rule in stored["rules"]),
            stored.get("residual_sign", 0),
        )
