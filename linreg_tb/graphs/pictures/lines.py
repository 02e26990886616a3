"""The lines of text inside a box, for one step's numbers."""

import math
from collections.abc import Iterator
from typing import Any, Literal, NamedTuple

from linreg_tb.graphs.diagram import Box, Diagram, Numbers
from linreg_tb.graphs.text import number_text, shape_text, subscript

_MOST_VARIABLES = 6
_NUMBERS_A_LINE = 3


class Line(NamedTuple):
    slot: str  # the same line has the same slot at every step
    role: Literal["value", "gradient", "update"]
    lead: str  # what the numbers are, in a column of its own
    text: str


class Lines:
    def __init__(self, diagram: Diagram, *, tight: bool) -> None:
        """With `tight`, a variable's gradient is left to the box of gradients, which has it too."""
        self._tight = tight and any(box.kind == "gradient" for box in diagram.boxes)
        self._loss = next((box.symbol for box in diagram.boxes if box.kind == "loss"), "L")
        variables = [box for box in diagram.boxes if box.kind == "variable"]
        self._trained = [symbol for symbol, _ in diagram.rules] or [box.symbol for box in variables]
        self._is_network = any(box.parent is not None for box in diagram.boxes)
        self._listed = [] if self._is_network or len(self._trained) > _MOST_VARIABLES else self._trained

    def of(self, box: Box, numbers: Numbers) -> list[Line]:
        if not numbers:
            return []
        values, gradients = numbers["values"], numbers["gradients"]
        if box.kind == "update":
            return [line for each in self._listed if each in values for line in _update_lines(each, numbers)]
        if box.kind == "gradient" and self._listed:
            return [line for symbol in self._listed for line in self._gradient_lines(symbol, gradients)]
        if box.kind == "gradient":
            norms = [_norm(gradients[symbol]) for symbol in self._trained if symbol in gradients]
            length = number_text(math.hypot(*norms), 3)
            return [Line("norm", "gradient", f"◂ ‖∇{self._loss}‖", length)] if norms else []
        rows = enumerate(self._rows(values.get(box.symbol)))
        lines = [Line(f"value {row}", "value", "" if row else f"▸ {box.symbol}", text) for row, text in rows]
        # Nobody moves the data, and ∂L/∂L is 1.
        if box.kind not in ("input", "loss") and not (self._tight and box.symbol in self._listed):
            lines += self._gradient_lines(box.symbol, gradients)
        return lines

    def _gradient_lines(self, symbol: str, gradients: dict[str, Any]) -> Iterator[Line]:
        for row, text in enumerate(self._rows(gradients.get(symbol))):
            yield Line(
                f"gradient {symbol} {row}", "gradient", "" if row else f"◂ ∂{self._loss}/∂{symbol}", text
            )

    def _rows(self, tensor: dict[str, Any] | None) -> list[str]:
        if tensor is None:
            return []
        if "values" not in tensor:
            low, high, mean = (number_text(tensor[key], 3) for key in ("min", "max", "mean"))
            if abs(float(tensor["mean"])) < 1e-13 * abs(float(tensor["max"])):  # all that rounding left of 0
                mean = "0"
            return [f"{low} … {high}"] if self._is_network else [f"{low} … {high}", f"mean {mean}"]
        values, shape = tensor["values"], tensor["shape"]
        if len(values) == 1:
            return [number_text(values[0], 4)]
        width = shape[1] if len(shape) == 2 and 1 < shape[1] <= _NUMBERS_A_LINE else _NUMBERS_A_LINE
        texts = [number_text(each, 3) for each in values]
        rows = [", ".join(texts[start : start + width]) for start in range(0, len(texts), width)]
        return ("[" + ",\n".join(rows) + "]").split("\n")


def shape_of(box: Box, numbers: Numbers) -> str:
    """That of the step's own batch, where there are numbers."""
    tensor = numbers.get("values", {}).get(box.symbol)
    shape = shape_text(tuple(tensor["shape"])) if tensor else box.shape
    return "" if shape in ("", "scalar") else f"[{shape}]"


def _norm(tensor: dict[str, Any]) -> float:
    return math.hypot(*map(float, tensor["values"])) if "values" in tensor else float(tensor["norm"])


def _update_lines(symbol: str, numbers: Numbers) -> Iterator[Line]:
    before = numbers["values"][symbol]
    after, rate, gradient = (numbers[section].get(symbol) for section in ("after", "rates", "gradients"))
    if "values" not in before:
        change = f" → {number_text(after['norm'], 4)}" if after else ""
        yield Line(f"update {symbol}", "update", f"‖{symbol}‖", number_text(before["norm"], 4) + change)
        return
    for index, old in enumerate(before["values"]):
        name = symbol + (subscript(index + 1) if len(before["values"]) > 1 else "")
        text, new = number_text(old, 4), after and number_text(after["values"][index], 4)
        if rate is not None and gradient and new:
            slope = number_text(gradient["values"][index], 4)
            slope = f"({slope})" if slope.startswith("−") else slope
            name, text = f"{name} ←", f"{text} − {number_text(rate, 3)}·{slope} = {new}"
        elif new:
            text = f"{text} → {new}"
        yield Line(f"update {symbol} {index}", "update", name, text)
