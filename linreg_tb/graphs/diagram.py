"""A graph as boxes and wires. Runs store this as JSON, so a field may be added but never changed."""

import math
from dataclasses import asdict, dataclass
from typing import Any, Literal, Self

Kind = Literal["input", "variable", "forward", "loss", "gradient", "update", "bookkeeping"]

# One step's numbers, each under its box's symbol:
#   {"values": {symbol: tensor}, "gradients": {symbol: tensor}, "after": {symbol: tensor}, "rates": {symbol: lr}}
# A small tensor is {"shape", "values"}, and a large one {"shape", "min", "max", "mean", "norm"}.
# A number that is not finite is the string "nan", "inf" or "-inf".
Numbers = dict[str, dict[str, Any]]


@dataclass(frozen=True)
class Box:
    label: str
    kind: Kind
    symbol: str = ""  # of the tensor that it yields
    shape: str = ""


@dataclass(frozen=True)
class Wire:
    source: int  # a position in `Diagram.boxes`
    target: int
    shape: str = ""
    shape_only: bool = False  # the target reads how large the tensor is, and none of its numbers


@dataclass(frozen=True)
class Diagram:
    boxes: tuple[Box, ...]
    wires: tuple[Wire, ...]
    rules: tuple[tuple[str, str], ...] = ()  # each trained variable's symbol, and how it is updated

    def to_json(self) -> dict[str, Any]:
        return {
            "boxes": [asdict(box) for box in self.boxes],
            "wires": [asdict(wire) for wire in self.wires],
            "rules": [list(rule) for rule in self.rules],
        }

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> Self:
        return cls(
            tuple(Box(**box) for box in stored["boxes"]),
            tuple(Wire(**wire) for wire in stored["wires"]),
            tuple((symbol, rule) for symbol, rule in stored["rules"]),
        )


def shape_text(shape: tuple[int | None, ...] | None) -> str:
    if shape is None:
        return ""
    return "×".join("n" if size is None else str(size) for size in shape) or "scalar"


def number_text(number: float | str, digits: int) -> str:
    value = float(number)
    if not math.isfinite(value):
        return "NaN" if math.isnan(value) else "∞" if value > 0 else "−∞"
    if 10**digits <= abs(value) < 1e6:
        text = f"{value:.0f}"
    else:
        text = f"{value + 0.0:.{digits}g}".replace("e+0", "e").replace("e+", "e").replace("e-0", "e-")
    return text.replace("-", "−")


def subscript(number: int) -> str:
    return str(number).translate(str.maketrans("0123456789", "₀₁₂₃₄₅₆₇₈₉"))
